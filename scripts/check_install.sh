#!/usr/bin/env bash
# Usage: check_install.sh PYTHON REQUIREMENT
# Installs into a new environment, and runs both main jobs outside the checkout.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv "$scratch/env"
"$scratch/env/bin/pip" install --quiet --only-binary :all: "$2"

cd "$scratch"
env/bin/stationwise demo --out demo
env/bin/stationwise average demo/simulated/monthly --region France --out france
test -s demo/decode/report.html -a -s france/report.html -a -s france/field.nc
