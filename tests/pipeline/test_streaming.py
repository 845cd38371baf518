import errno
import os
import signal
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest

import stationwise as sw
from stationwise.api._pipeline import pipeline_for
from stationwise.io import series as reading
from stationwise.pipeline import batches, sources
from stationwise.store import output
from tests.daily_files import contents, simulated_station


def decode(inputs, out, **options):
    return sw.decode_archive(inputs, out=out, report=False, **options)


def interrupt(stage, after):
    def progress(name, done, total):
        if name == stage and done >= after * (total or 0):
            raise KeyboardInterrupt

    return progress


def test_streaming_gives_what_decoding_in_memory_gives(archive, tmp_path):
    streamed = decode(archive, tmp_path / "out")
    whole = sw.decode(sw.read_series(archive))
    assert len(list((tmp_path / "out" / "decoded").iterdir())) > 3
    pd.testing.assert_frame_equal(streamed.values, whole.values)
    assert type(streamed) is type(whole)
    pd.testing.assert_frame_equal(streamed.segments, whole.segments, check_dtype=False)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out" / "values.parquet"),
        whole.values,
        check_dtype=False,
        check_categorical=False,
    )


def test_the_number_of_threads_changes_no_byte(archive, tmp_path):
    decode(archive, tmp_path / "one", jobs=1)
    decode(archive, tmp_path / "three", jobs=3)
    assert contents(tmp_path / "one") == contents(tmp_path / "three")


def test_stations_spread_over_yearly_files_are_joined(archive, tmp_path):
    rows = pd.concat(
        pd.DataFrame({"id": s.station, "date": s.time, "element": s.element, "value": s.counts})
        for number in range(12)
        for s in simulated_station(number)
    )
    rows = rows.sort_values("date", ignore_index=True).assign(m="", q="", s="", hour="")
    (tmp_path / "by_year").mkdir()
    for year, table in rows.groupby(rows["date"].dt.year):
        path = tmp_path / "by_year" / f"{year}.csv.gz"
        table.to_csv(path, header=False, index=False, date_format="%Y%m%d")
    by_year = decode(tmp_path / "by_year", tmp_path / "a")
    pd.testing.assert_frame_equal(by_year.segments, decode(archive, tmp_path / "b").segments)


@pytest.mark.parametrize(
    ("stage", "after"), [("Reading", 0.9), ("Decoding", 0.5), ("Writing tables", 0)]
)
def test_an_interrupted_run_resumes_to_the_same_bytes(archive, tmp_path, monkeypatch, stage, after):
    (archive / "SIM00000001b.dly").write_text("<html>Not found</html>")
    reads, read_source = [], reading.read_source
    decode(archive, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        decode(archive, tmp_path / "out", jobs=1, progress=interrupt(stage, after))
    assert not (tmp_path / "out").exists()

    monkeypatch.setattr(
        reading, "read_source", lambda *a, **k: reads.append(a) or read_source(*a, **k)
    )
    seen = []
    decode(archive, tmp_path / "out", progress=lambda name, *_: seen.append(name))
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert len(reads) < 13
    assert ("Decoding (resumed)" in seen) == (stage != "Reading")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["daily", "out", "whole"]


@pytest.mark.parametrize("change", ["input", "setting"])
def test_old_parts_never_serve_a_changed_run(archive, tmp_path, change):
    with pytest.raises(KeyboardInterrupt):
        decode(archive, tmp_path / "out", progress=interrupt("Decoding", 0.5))
    options = {"element": "TMIN"} if change == "setting" else {}
    if change == "input":
        first = archive / "SIM00000000.dly"
        first.write_bytes(first.read_bytes().replace(b"SIM00000000", b"SIM0000000X"))
    decode(archive, tmp_path / "out", **options)
    decode(archive, tmp_path / "fresh", **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failure_at_the_very_end_costs_no_part(archive, tmp_path, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    decode(archive, tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(output, "write_record", fail)
        with pytest.raises((KeyboardInterrupt, sw.StationwiseError)):
            decode(archive, tmp_path / "out")
    monkeypatch.setattr(batches, "decode_station", None)
    decode(archive, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_file_in_the_way_is_named_before_any_work(archive, tmp_path):
    (tmp_path / "stations.csv").write_text("mine")
    with pytest.raises(sw.StationwiseError, match="did not write"):
        decode(archive, tmp_path, progress=interrupt("Reading", 0))


PLACES = pd.DataFrame({"station": [f"SIM{n:08d}" for n in range(12)], "lat": 50, "lon": 8})


@pytest.mark.parametrize(
    ("function", "name", "options"),
    [
        (sw.count_days, "hot.csv", {"above": "20C"}),
        (sw.records, "records.parquet", {}),
        (sw.indices, "indices", {"monthly": True, "report": False}),
        (sw.restore, "restored.csv", {"draws": 7}),
        (sw.monthly_means, "means", {"stations": PLACES, "report": False}),
    ],
)
def test_every_step_resumes_and_leaves_nothing_behind(archive, tmp_path, function, name, options):
    function(archive, out=tmp_path / "whole" / name, **options)
    out = tmp_path / "resumed" / name
    with pytest.raises(KeyboardInterrupt):
        function(archive, out=out, progress=interrupt("Decoding", 0.5), **options)
    assert not out.exists()
    seen = set()
    function(archive, out=out, progress=lambda stage, *_: seen.add(stage), **options)
    assert seen == {"Decoding" if function is sw.restore else "Decoding (resumed)"}
    assert contents(out.parent) == contents(tmp_path / "whole")


def test_a_damaged_checkpoint_is_made_again(archive, tmp_path):
    decode(archive, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        decode(archive, tmp_path / "out", progress=interrupt("Decoding", 0.5))
    part = next(tmp_path.glob(".out.unfinished/*/output/decoded/part-000001.arrows"))
    part.write_bytes(part.read_bytes()[:-1] + b"x")
    decode(archive, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def die_while_publishing(archive, out, moves):
    replace = Path.replace

    def move(path, target):
        nonlocal moves
        moves -= ".unfinished" not in str(target)
        if moves < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(path, target)

    Path.replace = move
    decode(archive, out, jobs=1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("moves", [0, 3, 19])
def test_a_kill_while_files_move_into_place_blocks_nothing(archive, tmp_path, monkeypatch, moves):
    out = tmp_path / "out"
    decode(archive, tmp_path / "whole")
    decode(archive, out, element="TMIN")
    (out / "notes.txt").write_text("mine")
    process = get_context("fork").Process(target=die_while_publishing, args=(archive, out, moves))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    monkeypatch.setattr(batches, "decode_station", None)
    decode(archive, out)
    assert contents(out) == contents(tmp_path / "whole") | {"notes.txt": b"mine"}


def test_a_second_run_on_one_output_is_refused_and_harms_nothing(archive, tmp_path):
    refusals = []

    def run_again(*_):
        with pytest.raises(sw.StationwiseError, match="Another run is writing") as refusal:
            decode(archive, tmp_path / "out", element="TMIN")
        refusals.append(refusal)

    decode(archive, tmp_path / "out", progress=run_again)
    decode(archive, tmp_path / "whole")
    assert refusals
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_series_in_memory_keep_their_order_across_batches():
    stations = [simulated_station(number) for number in (7, 3, 9, 1, 5, 8)]
    for given in (
        [one for both in stations for one in both],
        [*sum(zip(*stations, strict=True), ())],
    ):
        assert [one.series for one in sw.decode(given)] == given


def test_a_result_left_on_disk_is_streamed_from_there(archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = decode(archive.glob("*.dly"), "out")
    monkeypatch.chdir(archive)
    assert len(result.values) == result.series["n"].sum()
    monkeypatch.setattr(sources, "from_memory", None)
    pd.testing.assert_frame_equal(sw.records(result), sw.records(archive))


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{")])
def test_a_result_without_its_record_is_not_taken_for_raw_files(archive, tmp_path, harm):
    harm(decode(archive, tmp_path / "out").folder / "run.json")
    with pytest.raises(sw.InputError, match=r"run\.json"):
        sw.records(tmp_path / "out")


def test_positions_typed_into_a_result_are_used(archive, tmp_path):
    path = decode(archive, tmp_path / "out").folder / "stations.csv"
    pd.read_csv(path).assign(latitude=45, longitude=7).to_csv(path, index=False)
    assert list(sw.monthly_means(tmp_path / "out").stations["latitude"]) == [45] * 12


def test_positions_in_memory_serve_a_folder_with_a_report(tmp_path):
    series = simulated_station(0)
    place = pd.DataFrame({"station": [series[0].station], "latitude": 45.0, "longitude": 7.0})
    sw.decode(series, stations=place, out=tmp_path / "out")
    assert list(sw.load(tmp_path / "out").stations["latitude"]) == [45]


def count_raw(series, part):
    part.totals = {"values": sum(map(len, series))}


def count_eras(decoding, part):
    part.totals = {"eras": len(decoding.segments)}


def test_new_steps_resume_in_each_of_their_passes(archive, tmp_path, monkeypatch):
    def run(**options):
        pipeline = pipeline_for(archive, None, options)
        fingerprint = pipeline.fingerprint("test")
        with output.output_folder(tmp_path / "out", "test", fingerprint=fingerprint) as out:
            with monkeypatch.context() as undecoded:
                undecoded.setattr(batches, "decode_station", None)
                raw = list(pipeline.raw_parts(count_raw, "Counting", out))
            eras = sum(part.totals["eras"] for part in pipeline.parts(count_eras, out))
        return sum(part.totals["values"] for part in raw), eras, pipeline.log

    whole, stages = sw.decode(archive), set()
    with pytest.raises(KeyboardInterrupt):
        run(progress=interrupt("Decoding", 0.5))
    resumed = run(progress=lambda stage, *_: stages.add(stage))
    assert resumed == (len(whole.values), len(whole.segments), whole.log)
    assert stages == {"Counting (resumed)", "Decoding (resumed)"}


def test_several_results_left_on_disk_are_one_input(archive, tmp_path):
    files = sorted(archive.glob("*.dly"))[:2]
    results = [decode(file, tmp_path / file.stem) for file in files]
    pd.testing.assert_frame_equal(sw.records(results), sw.records(files))
