"""Files, folders and archives, as a stream of blocks of bytes. Nothing is unpacked to disk."""

import bz2
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any, SupportsInt, TypeVar

import numpy as np

from stationwise._runtime import ordered_map
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog

try:
    from isal.igzip import open as open_gzip
    from isal.isal_zlib import error as inflate_error
except ImportError:  # ISA-L unpacks faster, but has no wheel for Windows on ARM.
    from gzip import open as open_gzip  # type: ignore[assignment,unused-ignore]
    from zlib import error as inflate_error  # type: ignore[assignment,unused-ignore]

Result = TypeVar("Result")
Inputs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

BLOCK_BYTES = 32 << 20
"""Larger than any `.dly` file, and small enough for every thread to hold a few."""
LARGEST_WHOLE_FILE = 500 << 20
"""For text that cannot be read block by block. Decoding it makes three copies, and a table of
this size takes 3 to 7 GB to read."""
LARGEST_BINARY = 2000 << 20
"""For NetCDF and zip files, which are held once, and of which only parts are taken out."""
LARGEST_EXPANSION = 100
"""Station data shrink 5 to 20 times when they are packed. Only endless repeats shrink so much."""
DEEPEST_NESTING = 6
"""A .tar.gz of .zip files of .gz files has four layers. A file can be made to unpack to itself."""

_CACHED_BYTES = 1 << 18
"""So much text stays in the processor's cache."""

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": open_gzip,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_RUN_RECORD = "run.json"
"""Marks a folder of our own results, which is often written inside the folder of data."""
_RECORD_START = re.compile(rb'{\s*"format_version": \d+,\s*"version":')
_NETCDF = (b"CDF", b"\x89HDF")
_TAR_MAGIC = slice(257, 262)
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?!\.?/)|~\$|__MACOSX|Thumbs\.db$|desktop\.ini$)")
_DAMAGE: tuple[Any, ...] = (
    *(EOFError, OSError, RuntimeError, ValueError, OverflowError, lzma.LZMAError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, inflate_error),
)


@dataclass(frozen=True, repr=False)
class Source:
    """The bytes of one file, or a block of whole lines from a huge one."""

    name: str
    content: bytes
    first_line: int = 1
    whole: bool = True
    named: bool = False
    """The user gave this very file, not the folder or archive that holds it."""
    alone: bool = False
    """It is all the input there is."""
    done: float = 0.0
    """The share of the input's bytes that have been consumed."""
    companion: "Source | None" = None
    """A second file that is needed to read this one."""

    @property
    def file_name(self) -> str:
        """The name without its folders."""
        return os.path.basename(self.name)  # noqa: PTH119 - a Path takes ten times as long

    @property
    def stem(self) -> str:
        """The file's name without its folders and suffixes."""
        return re.sub(r"(\.[A-Za-z]\w{0,6})+$", "", self.file_name)

    def error(self, problem: str, line: SupportsInt | None = None) -> InputError:
        """An error at a line of this block, counted from 1."""
        return InputError(
            problem, self.name, None if line is None else int(line) + self.first_line - 1
        )


IN_MEMORY = Source("", b"", named=True, alone=True)
"""Stands for the file of data that came from none."""


def count_lines(content: bytes) -> int:
    """The number of line ends, found several times faster than by `bytes.count`."""
    text = np.frombuffer(content, np.uint8)
    chunks = (text[start : start + _CACHED_BYTES] for start in range(0, len(text), _CACHED_BYTES))
    return sum(int(np.count_nonzero(chunk == ord("\n"))) for chunk in chunks)


def input_paths(inputs: Inputs) -> list[Path]:
    """One path or several, each of which must exist."""
    given = (
        list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    )
    if wrong := [type(one) for one in given if not isinstance(one, str | os.PathLike)]:
        raise StationwiseError(f"Expected the paths of files or folders, not {wrong[0].__name__}.")
    paths = [Path(path).expanduser() for path in given]
    if not paths:
        raise StationwiseError("No input was given.")
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an over-long name
            raise InputError("No such file or folder.", str(path))
    return paths


def input_files(inputs: Inputs, log: ReadLog | None = None) -> list[Path]:
    """Every file that is given or lies in a given folder, once, except hidden ones and results."""
    found = (file for path in input_paths(inputs) for file in _files_in(path, log or ReadLog()))
    return list(dict.fromkeys(found))


def walk(inputs: Inputs, log: ReadLog, divisible: Callable[[bytes], bool]) -> Iterator[Source]:
    """Yield every file in `inputs`; in blocks if it is huge and its start is `divisible`.

    What cannot be opened or unpacked is recorded in `log`, and the walk goes on.
    """
    paths = input_paths(inputs)
    for path in paths:
        if (path / _RUN_RECORD).is_file() and (path / "flags.csv").is_file():
            raise InputError(
                "This is an output of check, whose flags are no observations. Open it with "
                "sw.load, or give it to a command that decodes, such as monthly.",
                str(path),
            )
    files = input_files(paths, log)
    sizes = [file.stat().st_size if file.is_file() else 0 for file in files]
    named, total, before = set(paths), max(sum(sizes), 1), 0
    for file, size in zip(files, sizes, strict=True):
        start = Source(str(file), b"", named=file in named, alone=len(files) == 1)
        with _skipping_damage(start, log), _open(file, size) as stream:
            for source in _Unpacker(log, divisible, size).unpack(start, stream):
                yield replace(source, done=(before + (size and stream.tell())) / total)
        before += size


def map_sources(
    read: Callable[[Source], Result], sources: Iterable[Source], jobs: int | None = None
) -> Iterator[Result]:
    """Read sources in order on several threads, but huge whole files one by one."""
    for large, run in groupby(sources, lambda one: one.whole and len(one.content) > BLOCK_BYTES):
        mapping = map if large else partial(ordered_map, jobs=jobs)
        yield from mapping(read, run)


def _files_in(path: Path, log: ReadLog) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        log.skip(InputError(f"Cannot be opened: {error.strerror}.", error.filename))

    if not path.is_dir():
        yield path
        return
    visited: set[Path] = set()
    for folder, folders, names in os.walk(path, onerror=unreadable, followlinks=True):
        real = Path(folder).resolve()
        if real in visited or (_RUN_RECORD in names and visited):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _HIDDEN.match(name))
        wanted = set(names) - _earlier_results(Path(folder), set(names))
        yield from (Path(folder, name) for name in sorted(wanted) if not _HIDDEN.match(name))


def _earlier_results(folder: Path, names: set[str]) -> set[str]:
    """Each FILE that has our record beside it as FILE.json, and that record."""
    found = set()
    for name in names:
        if (record := f"{name}.json") in names:
            with suppress(OSError), (folder / record).open("rb") as stream:
                if _RECORD_START.match(stream.read(100)):
                    found |= {name, record}
    return found


@contextmanager
def _skipping_damage(source: Source, log: ReadLog) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        log.skip(error)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            log.skip(source.error(f"Cannot be opened: {error.strerror}."))
        else:
            log.skip(source.error(f"Damaged or cut short ({error}). Download or pack it again."))


@dataclass(frozen=True)
class _Unpacker:
    log: ReadLog
    divisible: Callable[[bytes], bool]
    packed_bytes: int
    """The size of the outermost file, or 0 for a pipe."""
    depth: int = 0

    def unpack(self, source: Source, stream: Any) -> Iterator[Source]:
        if self.depth > DEEPEST_NESTING:
            raise source.error(f"Packed more than {DEEPEST_NESTING} times over. Unpack it first.")
        start = stream.peek(_TAR_MAGIC.stop)
        for magic, decompress in _DECOMPRESSORS.items():
            if start.startswith(magic):
                return self._deeper().unpack(source, decompress(stream))
        if start[_TAR_MAGIC] == b"ustar":
            return self._tar_members(source, stream)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._zip_members(source, stream)
        return self._blocks(source, stream)

    def _deeper(self) -> "_Unpacker":
        return replace(self, depth=self.depth + 1)

    def _tar_members(self, source: Source, stream: Any) -> Iterator[Source]:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            while member := archive.next():
                # TarFile remembers every member, which would grow with the archive.
                archive.members.clear()  # type: ignore[attr-defined]
                if member.isfile() and not _HIDDEN.search(member.name):
                    inner = Source(_member_name(source, member.name), b"")
                    with _skipping_damage(inner, self.log):
                        yield from self._deeper().unpack(inner, _open_member(archive, member))
        # TarFile stops quietly at a bad header, and before gzip has compared its checksum.
        padding = stream.read(BLOCK_BYTES)
        if not padding or padding.strip(b"\0"):
            raise tarfile.ReadError("the archive does not end as it should")

    def _zip_members(self, source: Source, stream: Any) -> Iterator[Source]:
        # A zip file's index is at its end, and seeking back in an outer archive is slow.
        if self.depth or not stream.seekable():
            stream = BytesIO(self._whole(source, stream))
        with zipfile.ZipFile(stream) as archive:
            if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                # A workbook's XML takes several times the bytes of the same table as text.
                unpacked = sum(member.file_size for member in archive.infolist())
                self._refuse_beyond(LARGEST_WHOLE_FILE, unpacked // 4, source)
                stream.seek(0)
                yield replace(source, content=self._whole(source, stream))
                return
            for member in archive.infolist():
                if not member.is_dir() and not _HIDDEN.search(member.filename):
                    inner = Source(_member_name(source, member.filename), b"")
                    with _skipping_damage(inner, self.log), archive.open(member) as content:
                        yield from self._deeper().unpack(inner, content)

    def _blocks(self, source: Source, stream: Any) -> Iterator[Source]:
        block = stream.read(BLOCK_BYTES)
        if len(block) < BLOCK_BYTES:
            yield replace(source, content=block)
        elif not self.divisible(block):
            yield replace(source, content=self._whole(source, stream, block))
        else:
            line = 1
            while block:
                block += stream.readline(BLOCK_BYTES)
                yield replace(source, content=block, first_line=line, whole=False, alone=False)
                line += count_lines(block)
                block = stream.read(BLOCK_BYTES)

    def _whole(self, source: Source, stream: Any, start: bytes = b"") -> bytes:
        largest = LARGEST_WHOLE_FILE if start and not start.startswith(_NETCDF) else LARGEST_BINARY
        content = BytesIO()
        content.write(start)
        while content.write(stream.read(BLOCK_BYTES)):
            self._refuse_beyond(largest, content.tell(), source)
        return content.getvalue()

    def _refuse_beyond(self, largest: int, size: int, source: Source) -> None:
        if size > largest:
            raise source.error(
                f"Larger than {largest >> 20:,} MB, the limit for a file in this format. "
                "Split it into several files, by station or by year, and give their folder."
            )
        if self.packed_bytes and size > max(LARGEST_EXPANSION * self.packed_bytes, BLOCK_BYTES):
            raise source.error(
                f"Unpacks to over {LARGEST_EXPANSION} times its size, which station data hardly "
                "ever do. If it is sound, unpack it first."
            )


class _InMemory(BytesIO):
    """Reading all of it copies nothing."""

    def peek(self, size: int) -> bytes:
        return self.getvalue()[:size]


def _open(file: Path, size: int) -> Any:
    """A small file is read at once, which spares reserving a whole block for it."""
    return _InMemory(file.read_bytes()) if 0 < size < _CACHED_BYTES else file.open("rb")


def _open_member(archive: Any, member: tarfile.TarInfo) -> Any:
    if member.size >= BLOCK_BYTES or member.issparse():
        return archive.extractfile(member)
    # The copies that `extractfile` makes would take as long as decompressing does.
    content = archive.fileobj.read(member.size)
    if len(content) < member.size:
        raise EOFError("it ends too soon")
    return _InMemory(content)


def _member_name(archive: Source, member: str) -> str:
    printable = member.encode(errors="replace").decode()
    return f"{archive.name}/{PurePosixPath(printable)}"
