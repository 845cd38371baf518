"""NOAA's archives, downloaded into a cache."""

import os
import re
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import platformdirs
import requests
import urllib3

from stationwise.io.options import ReadOptions
from stationwise.io.series import read_source, sources
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress, no_progress

NOAA = "https://www.ncei.noaa.gov/pub/data/ghcn"
BASE_URL_VARIABLE, CACHE_VARIABLE = "STATIONWISE_BASE_URL", "STATIONWISE_CACHE"
ATTEMPTS = 3
"""Enough to outlast a passing fault, and few enough to report a lasting one in two minutes."""
TIMEOUT_SECONDS = 30.0
"""Of silence from the server, however long the download takes."""
BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300
"""A server that asks for a longer pause is down, and the user should hear of it."""
_CHUNK_BYTES = 1 << 18
_STATION_ID = re.compile(r"[A-Z]{2}[0-9A-Z][\w-]{8}", re.ASCII)
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


class NotPublishedError(StationwiseError):
    """The server has no such file."""


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        seconds = super().parse_retry_after(retry_after)
        if seconds > LONGEST_WAIT_SECONDS:
            raise StationwiseError(f"The server asks to try again in {seconds / 60:.0f} minutes.")
        return seconds


def station_id(text: str) -> str:
    """An id as NOAA's file names spell it."""
    given = text.strip().removeprefix("GHCND:").removesuffix(".dly")
    # Some volunteers' ids have small letters after the network's code.
    station = given if given[:3] == given[:3].upper() else given.upper()
    if not _STATION_ID.fullmatch(station):
        raise StationwiseError(
            f"{text!r} is no GHCN-Daily id, which has 11 characters like USW00094967. "
            "`stationwise fetch stations` gets the list."
        )
    return station


def fetch(
    path: str,
    cache: str | os.PathLike[str] | None = None,
    refresh: bool | None = False,
    base_url: str | None = None,
    progress: Progress | None = None,
) -> Path:
    """The cached copy of a file in NOAA's `ghcn` folder, which is downloaded if need be."""
    url = f"{(base_url or os.environ.get(BASE_URL_VARIABLE) or NOAA).rstrip('/')}/{path}"
    folder = cache or os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("stationwise")
    target = Path(folder).expanduser() / Path(path).name
    try:
        if refresh or not target.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
                partial = Path(scratch, target.name)
                with partial.open("wb") as file:
                    _download(url, file, progress or no_progress)
                if problem := _damage(partial):
                    raise StationwiseError(f"Cannot download {url}: {problem.rstrip('.')}.")
                partial.replace(target)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _explained(error, url) from None
    except OSError as error:
        raise StationwiseError(
            f"Cannot write to {target.parent}: {error.strerror}. Free some space, or choose "
            "another folder with `--cache DIR`."
        ) from error
    return target


def _download(url: str, file: BinaryIO, progress: Progress) -> None:
    """urllib3 repeats a request that fails. An answer that breaks off is resumed by its range."""
    retry = _Retry(
        ATTEMPTS - 1,
        redirect=False,
        status_forcelist=_WORTH_RETRYING,
        backoff_factor=BACKOFF_SECONDS,
        raise_on_status=False,
    )
    headers: dict[str, str] = {}
    furthest = stalls = 0
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        while True:
            with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as answer:
                answer.raise_for_status()
                try:
                    return _receive(answer, file, progress)
                except urllib3.exceptions.HTTPError:
                    stalls = stalls + 1 if file.tell() <= furthest else 1
                    furthest = max(furthest, file.tell())
                    if stalls == ATTEMPTS:
                        raise
            # If the file has changed meanwhile, If-Range makes the server send all of it.
            headers = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
            if version := answer.headers.get("Last-Modified") or answer.headers.get("ETag"):
                headers["If-Range"] = version


def _receive(answer: requests.Response, file: BinaryIO, progress: Progress) -> None:
    resumed = re.match(r"bytes (\d+)-", answer.headers.get("Content-Range", ""))
    start = min(int(resumed[1]), file.tell()) if resumed else 0
    file.truncate(file.seek(start))
    left = answer.raw.length_remaining
    # Unlike `iter_content`, this hands over the last bytes before a break.
    while chunk := answer.raw.read1(_CHUNK_BYTES, decode_content=True):
        file.write(chunk)
        progress(Path(file.name).name, start + answer.raw.tell(), left and start + left)


def _explained(error: Exception, url: str) -> StationwiseError:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            advice = "the station's id" if url.endswith(".dly") else "`--base-url`"
            return NotPublishedError(f"There is no {url}. Check {advice}.")
        problem = f"the server answered {error.response.status_code} {error.response.reason}"
    elif isinstance(error, requests.exceptions.InvalidHeader):
        problem = f"the server's answer makes no sense ({error})"
    elif isinstance(error, ValueError):
        return StationwiseError(f"{url} is no web address. Check `--base-url`.")
    elif "timed out" in str(error):
        problem = f"no answer came for {TIMEOUT_SECONDS:g} s"
    else:
        problem = "the connection failed or broke off. Check the network"
    return StationwiseError(f"Cannot download {url}: {problem}.")


def _damage(path: Path) -> str:
    """What is wrong with a download. NOAA publishes no checksums, so it is read through."""
    log = ReadLog()
    for source in sources(path, log):
        log.merge(read_source(source, ReadOptions(everything=True))[1])
    if log.problems:
        return f"what arrived cannot be read. {log.problems[0].problem}"
    return "" if log.formats else "what arrived is empty"
