import gzip
import tarfile
import threading
from io import BytesIO

import pytest

from stationwise.io import sources as walking
from stationwise.io.joining import DISAGREEING, OTHER_UNIT, REPEATED
from stationwise.io.series import read_series, sources
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.store.record import write_record
from tests.io.writers import dly, inventory, simulated_days

RECORD = dly(simulated_days(0, 60))


def tar_of(*stations):
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for station in stations:
            member = tarfile.TarInfo(f"../{station}.dly")
            member.size = len(RECORD)
            archive.addfile(member, BytesIO(dly(simulated_days(0, 60), station)))
    return packed.getvalue()


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (bytes(range(256)), "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"Dear colleague,\nhere are the data.\n", "No rows of numbers"),
        (b"1," * 100_000, "is no row"),
        (gzip.compress(RECORD)[:-20], "Damaged or cut short"),
        (b"PK\x03\x04 and no more", "Damaged or cut short"),
        (b"PAR1 and no more", "damaged Parquet"),
        (b"CDF\x01 and no more", "NetCDF"),
        (b"\xd0\xcf\x11\xe0 and no more", "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_kind_of_file_is_named_as_such(content, problem, saved):
    with pytest.raises(InputError, match=rf"USW\.dly.*{problem}"):
        read_series(saved(content, "USW.dly"))


def test_missing_inputs(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_series(tmp_path / "absent.dly")
    with pytest.raises(StationwiseError, match="no data files"):
        read_series(tmp_path)
    with pytest.raises(StationwiseError, match="No input"):
        read_series([])


def test_a_folder_may_hold_more_than_data(saved, tmp_path):
    saved(RECORD, "all/a.dly")
    saved(inventory(["USW00094967"]), "ghcnd-stations.txt")
    saved("id,lat,lon,opened\nA,1.5,2.5,1950-01-01\n", "sites.csv")
    saved("Version 3.31, 2 files\n", "README.txt")
    for name in (".DS_Store", ".git/index", "~$book.xlsx", "out/run.json", "out/segments.csv"):
        saved(b"\0\0", name)
    found = read_series(tmp_path)
    assert len(found) == 2
    assert not found.log.problems


def test_linked_folders_are_read_once(saved, tmp_path):
    stored, given = saved(RECORD, "store/a.dly").parent, tmp_path / "given"
    given.mkdir()
    (given / "data").symlink_to(stored)
    (given / "loop").symlink_to(given)
    assert read_series(given).log.formats.total() == 1


def test_one_bad_file_among_many_is_listed(saved, tmp_path):
    saved(RECORD, "a.dly")
    bad = saved("<html>Service unavailable</html>", "b.dly")
    found = read_series(tmp_path)
    assert len(found) == 2
    assert [problem.file for problem in found.log.problems] == [str(bad)]


@pytest.mark.parametrize("damage", ["cut", "cut between members", "header", "checksum"])
def test_damage_to_an_archive_is_never_silent(damage, saved, tmp_path):
    whole = tar_of("USC00000001", "USC00000002")
    second = whole.index(b"../USC00000002")
    content = {
        "cut": whole[: second + 1000],
        "cut between members": whole[:second],
        "header": flipped(whole, second),
        "checksum": flipped(gzip.compress(whole + bytes(200_000)), -6),
    }[damage]
    found = read_series(saved(content, "in/all.tar"))
    assert found[0].station == "USC00000001"
    assert "Damaged or cut short" in found.log.problems[0].problem
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "all.tar"]


def test_limits(saved, monkeypatch):
    content = RECORD
    for _ in range(10):
        content = gzip.compress(content)
    with pytest.raises(InputError, match="Packed more than"):
        read_series(saved(content))
    monkeypatch.setattr(walking, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(walking, "LARGEST_WHOLE_FILE", 5000)
    with pytest.raises(InputError, match="the limit"):
        read_series(saved(gzip.compress(b"date,tmax\n" * 1000)))


def test_a_file_that_unpacks_beyond_reason_is_refused_before_it_is_held(saved, monkeypatch, cli):
    monkeypatch.setattr(walking, "BLOCK_BYTES", 1000)
    text = b"date,tmax (C)\n" + b"2020-01-01,1.5\n" * 100_000
    run = cli("inspect", saved(gzip.compress(text), "repeats.csv.gz"))
    assert (run.status, "unpack it first" in run.err) == (2, True)
    assert len(read_series(saved(text))[0]) == 1


def test_files_that_need_much_memory_are_read_one_at_a_time(monkeypatch):
    monkeypatch.setattr(walking, "BLOCK_BYTES", 50)
    files = [walking.Source("", bytes(size)) for size in (1, 2, 60, 70, 3, 4)]
    here = threading.get_ident()
    read = walking.map_sources(lambda x: (len(x.content), threading.get_ident() == here), files, 4)
    assert list(read) == [(1, False), (2, False), (60, True), (70, True), (3, False), (4, False)]


def test_progress_rises_to_one(saved, tmp_path):
    for name in "abc":
        saved(RECORD, name)
    assert [source.done for source in sources(tmp_path, ReadLog())] == [1 / 3, 2 / 3, 1]


def test_overlapping_files_are_joined_on_the_finer_grid(saved, tmp_path):
    header = "station,date,tmax (F)\n"
    saved(header + "A,2020-01-03,33\nA,2020-01-02,32\nA,2020-01-01,31\n", "a.csv")
    saved(header + "A,2020-01-02,32\nA,2020-01-03,34\nA,2020-01-04,35.5\nB,2020-01-04,1\n", "b.csv")
    saved("station,date,tmax (C)\nA,2021-01-01,3.5\n", "c.csv")
    found = read_series(tmp_path)
    assert found[0].values.tolist() == [31, 32, 35.5]
    assert found.log.left_out == {REPEATED: 1, DISAGREEING: 2, OTHER_UNIT: 1}


def test_an_earlier_result_beside_the_data_is_not_read(saved, tmp_path):
    for name in ("data.csv", "restored.csv"):
        saved("date,tmax (C)\n2020-01-01,1.5\n", name)
    saved('{"units": "C"}', "data.csv.json")
    write_record(
        tmp_path / "restored.csv", command="restore", inputs=[], settings={}, log=ReadLog()
    )
    assert [one.station for one in read_series(tmp_path)] == ["data"]
