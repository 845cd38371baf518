"""`run.json`: how an output was made, the version of its format, and its files' checksums."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stationwise._runtime import thread_map
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

RECORD_NAME = "run.json"
FORMAT_VERSION = 2
_FORMAT_1_INNER_FILES = re.compile(
    r"(daily|monthly)/(?i:simulated).*"
    r"|state/((monthly|annual|stations|breaks|history|correlation)\.parquet|errors\.npz)"
)
"""Format 1 listed folders, but not the files in them. A decoding's follow from its parts."""

Record = dict[str, Any]


def write_record(
    output: Path,
    known: Mapping[Path, str] = {},
    *,
    command: str,
    inputs: Sequence[Path | str],
    settings: Mapping[str, Any],
    log: ReadLog,
    **details: Any,
) -> None:
    """Write `run.json` into a finished folder, or `FILE.json` beside a file.

    The checksums of the files are taken, unless they are `known`.
    """
    path = output / RECORD_NAME if output.is_dir() else record_beside(output)
    names = _files_within(output) if output.is_dir() else [output.name]
    files = [path.parent / name for name in names]
    checksums = thread_map(lambda file: known.get(file) or checksum(file), files)
    record = {
        "format_version": FORMAT_VERSION,
        "version": version("stationwise"),
        "command": command,
        "inputs": inputs,
        "settings": dict(settings),
        "seed": settings.get("seed"),
        **log.to_json(),
        **details,
        "files": dict(zip(names, checksums, strict=True)),
    }
    record = json.loads(json.dumps(record, default=str))
    text = json.dumps(record | {"checksum": _own_checksum(record)}, indent=2, ensure_ascii=False)
    # A file's name may hold bytes that are no text. Escaped, they are valid JSON.
    write_whole(path, f"{text}\n".encode(errors="backslashreplace"))


def read_record(folder: Path) -> Record:
    """The record of an output folder, which must be undamaged and of a format that we read."""
    path = folder / RECORD_NAME
    record = record_at(path)
    if not record and not path.is_file():
        raise InputError(f"Not a stationwise output folder: it has no {RECORD_NAME}.", str(folder))
    if record and record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"Written by stationwise {record.get('version')} in format "
            f"{record['format_version']}, newer than {FORMAT_VERSION}. Upgrade to read it.",
            str(folder),
        )
    stated = record.pop("checksum", None)
    unchecked = stated is None and record.get("format_version") == 1 and "command" in record
    if not unchecked and stated != _own_checksum(record):
        raise damaged(path, record.get("command", "the command"))
    return record


def record_at(path: Path) -> Record:
    """The record in a file, with `files` as in today's format; empty if the file is none."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    if not (isinstance(record, dict) and isinstance(record.get("format_version"), int)):
        return {}
    if not isinstance(listed := record.get("files", []), dict):
        parts = {f"decoded/{part}.arrows" for part in record.get("parts", ())}
        parts |= {f"values.parquet/{part}.parquet" for part in record.get("parts", ())}
        inner = (
            name
            for name in _files_within(path.parent, listed)
            if name in parts or _FORMAT_1_INNER_FILES.fullmatch(name)
        )
        outer = (name for name in listed if not (path.parent / name).is_dir())
        record["files"] = dict.fromkeys(sorted({*inner, *outer} - {RECORD_NAME}))
    return record


def record_beside(file: Path) -> Path:
    """Where the record of an output file lies."""
    return file.with_name(f"{file.name}.json")


def written_by(path: Path) -> str | None:
    """The command whose output folder `path` is, if it is one."""
    return record_at(path / RECORD_NAME).get("command")


def _files_within(folder: Path, names: Iterable[str] | None = None) -> list[str]:
    """The relative paths of the files in a folder, or only in its subfolders of these `names`."""
    roots = [folder] if names is None else [folder / name for name in names]
    files = (path for root in roots for path in root.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def checksum(content: Path | bytes) -> str:
    """The SHA-256 of a file, or of bytes."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify(folder: Path, record: Record, names: Iterable[str]) -> None:
    """Refuse the first of these files that is missing, or not as the run wrote it."""
    for name in names:
        if not (folder / name).is_file() or is_changed(folder, record, name):
            raise damaged(folder / name, record["command"])


def damaged(path: Path, command: str) -> InputError:
    """The error for a stored file that cannot be trusted."""
    return InputError(
        f"Missing, damaged or changed since it was written. Restore it from a copy, or run "
        f"{command} again.",
        str(path),
    )


def write_whole(path: Path, content: bytes) -> None:
    """Write a file that is absent, rather than cut short, if the process is killed meanwhile."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def _own_checksum(record: Record) -> str:
    return checksum(json.dumps(record, sort_keys=True).encode())


def is_changed(folder: Path, record: Record, name: str) -> bool:
    """Whether a file has been edited or deleted since the run wrote it."""
    path, stated = folder / name, record["files"].get(name)
    return bool(stated) and not (path.is_file() and checksum(path) == stated)
