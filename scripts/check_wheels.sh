#!/usr/bin/env bash
# Usage: check_wheels.sh UV
# Asks a resolver whether the README's install needs no compiler on other people's laptops.
set -euo pipefail
uv=$1

check() { # PLATFORM MACOS PYTHON...
    for python in "${@:3}"; do
        echo "$1 ${2:+macOS $2 }Python $python"
        MACOSX_DEPLOYMENT_TARGET=${2:-14.0} "$uv" pip compile --quiet pyproject.toml \
            --only-binary :all: --prerelease disallow \
            --python-platform "$1" --python-version "$python" >/dev/null
    done
}

for macos in 14.0 15.0; do
    check aarch64-apple-darwin $macos 3.11 3.12 3.13 3.14
    # Numba's last release for Intel Macs is older than Python 3.14.
    check x86_64-apple-darwin $macos 3.11 3.12 3.13
done
# Arrow has no wheel for Windows on ARM, where the x64 build of Python serves.
check x86_64-pc-windows-msvc "" 3.11 3.12 3.13 3.14
check x86_64-manylinux_2_28 "" 3.11 3.12 3.13 3.14
check aarch64-manylinux_2_28 "" 3.11 3.12 3.13 3.14
