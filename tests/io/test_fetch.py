"""Downloads, from a server that these tests start on loopback."""

import gzip
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import stationwise as sw
from stationwise.io import fetch
from stationwise.model.errors import StationwiseError
from tests.io import writers

RECORD = writers.dly(writers.simulated_days(0, 40))
PATH = f"/daily/all/{writers.STATION}.dly"


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Answers each path with its queued replies in turn, repeating the last."""
    state = SimpleNamespace(replies={}, requests=[], ranges=[], cache=tmp_path / "cache")
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            state.ranges.append(self.headers["Range"])
            queue = state.replies.get(self.path, [404])
            reply = queue.pop(0) if len(queue) > 1 else queue[0]
            if reply == "silence":
                finished.wait()
            elif isinstance(reply, tuple):
                self.send_response(reply[0])
                self.send_header("Retry-After", reply[1])
                self.end_headers()
            elif reply == "in parts":
                start = int((self.headers["Range"] or "bytes=0-")[len("bytes=") : -1])
                self.send_response(206 if start else 200)
                if start:
                    assert self.headers["If-Range"] == '"first"'
                    end = len(RECORD)
                    self.send_header("Content-Range", f"bytes {start}-{end - 1}/{end}")
                self.send_header("ETag", '"first"')
                self.send_header("Content-Length", len(RECORD) - start)
                self.end_headers()
                self.wfile.write(RECORD[start : start + 300])
            elif isinstance(reply, int):
                self.send_error(reply)
            else:
                self.send_response(200)
                self.send_header("Content-Length", len(RECORD if reply == "cut" else reply))
                self.end_headers()
                self.wfile.write(RECORD[:270] if reply == "cut" else reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        address = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(fetch, "NOAA", address)
        monkeypatch.setattr(fetch, "BACKOFF_SECONDS", 0)
        monkeypatch.setenv(fetch.BASE_URL_VARIABLE, address)
        monkeypatch.setenv(fetch.CACHE_VARIABLE, str(state.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield state
        finished.set()
        running.shutdown()


def test_the_cache_serves_until_it_is_refreshed(server):
    server.replies[PATH], shown = [RECORD, RECORD[:270]], []
    (path,) = sw.fetch_daily(writers.STATION.lower(), progress=lambda *now: shown.append(now))
    assert sw.fetch_daily([writers.STATION]) == [path]
    assert (path.read_bytes(), server.requests) == (RECORD, [PATH])
    assert shown[-1] == (path.name, len(RECORD), len(RECORD))
    assert sw.fetch_daily(writers.STATION, refresh=True)[0].read_bytes() == RECORD[:270]


def test_passing_faults_are_retried(server):
    server.replies[PATH] = [503, "cut", RECORD]
    assert sw.fetch_daily(writers.STATION)[0].read_bytes() == RECORD


def test_a_download_resumes_where_it_broke_off(server):
    server.replies[PATH] = ["in parts"]
    assert sw.fetch_daily(writers.STATION)[0].read_bytes() == RECORD
    assert server.ranges == [None, *(f"bytes={n}-" for n in range(300, len(RECORD), 300))]
    assert len(server.ranges) > fetch.ATTEMPTS


def test_the_server_says_how_long_to_wait(server, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    server.replies[PATH] = [(429, 7), (503, 20), RECORD, (503, 3600)]
    assert sw.fetch_daily(writers.STATION)[0].read_bytes() == RECORD
    with pytest.raises(StationwiseError, match="again in 60 minutes"):
        sw.fetch_daily(writers.STATION, refresh=True)
    assert waits == [7, 20]


def test_the_advice_on_the_cache_and_the_mirror_works(server, saved, tmp_path):
    server.replies["/ghcn/daily/ghcnd-stations.txt"] = [writers.inventory([writers.STATION])]
    with pytest.raises(StationwiseError, match="another folder with cache="):
        sw.fetch_stations(cache=saved("a file") / "cache")
    with pytest.raises(StationwiseError, match="Check base_url="):
        sw.fetch_stations(cache=tmp_path)
    assert sw.fetch_stations(cache=tmp_path, base_url=f"{fetch.NOAA}/ghcn/").parent == tmp_path


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("cut", "broke off"),
        ("silence", "no answer"),
        (500, "answered 500"),
        (403, "answered 403"),
        (404, "Check the station's id"),
        (b"<html>Maintenance</html>", "web page"),
        (RECORD[:400], "cut short"),
        (b"", "empty"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_broken_download_never_enters_the_cache(reply, problem, server, monkeypatch):
    server.replies[PATH] = [RECORD, reply]
    (path,) = sw.fetch_daily(writers.STATION)
    if reply == "silence":
        monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(StationwiseError, match=problem):
        sw.fetch_daily(writers.STATION, refresh=True)
    assert list(server.cache.iterdir()) == [path]
    assert path.read_bytes() == RECORD


def test_no_network_or_a_wrong_address():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(StationwiseError, match="Check the network"):
            sw.fetch_stations(base_url=f"http://127.0.0.1:{unanswered.getsockname()[1]}")
    with pytest.raises(StationwiseError, match="no web address"):
        sw.fetch_stations(base_url="mirror")


@pytest.mark.parametrize("wrong", ["Boston", "../../x/y/z", "USW000949677"])
def test_a_wrong_id_makes_no_request(wrong, server):
    with pytest.raises(StationwiseError, match="no GHCN-Daily id"):
        sw.fetch_daily([writers.STATION, wrong])
    assert not server.requests


def test_commands_print_paths(server, cli):
    monthly = gzip.compress(writers.ghcn_monthly(writers.simulated_months(0)))
    server.replies[PATH] = [RECORD]
    server.replies["/daily/ghcnd-stations.txt"] = [writers.inventory([writers.STATION])]
    server.replies["/v4/ghcnm.tavg.latest.qcu.tar.gz"] = [monthly]
    printed = [
        cli("fetch", *words).out
        for words in (["daily", writers.STATION], ["stations"], ["monthly", "--refresh"])
    ]
    assert sorted(printed) == sorted(f"{path}\n" for path in server.cache.iterdir())
    partly = cli("fetch", "daily", "USW00000000", writers.STATION)
    assert (partly.status, partly.out) == (1, printed[0])
    assert cli("fetch", "daily", "USW00000000").status == 2
