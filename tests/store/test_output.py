import errno

import pandas as pd
import pyarrow as pa
import pytest

from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.store.output import output_file, output_folder
from stationwise.store.record import FORMAT_VERSION, read_record, write_record, write_whole
from stationwise.store.tables import read_csv, write_csv, write_csv_tables
from tests.daily_files import contents


def write_run(out, files, inputs=(), failure=None):
    with output_folder(out, "test", inputs) as output:
        for name, text in files.items():
            write_whole(output.path / name, text.encode())
        if failure:
            raise failure
        output.publish({}, ReadLog())


def test_a_new_run_replaces_the_old_one_and_keeps_the_users_files(tmp_path):
    write_run(tmp_path, {"a.csv": "old", "stale.csv": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    write_run(tmp_path, {"a.csv": "new"})
    assert sorted(contents(tmp_path)) == ["a.csv", "notes.txt", "run.json"]
    assert (tmp_path / "a.csv").read_text() == "new"


def test_a_file_that_we_did_not_write_is_never_replaced(tmp_path):
    (tmp_path / "stations.csv").write_text("mine")
    with pytest.raises(StationwiseError, match="did not write"):
        write_run(tmp_path, {"stations.csv": "ours"})
    assert contents(tmp_path) == {"stations.csv": b"mine"}


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    write_run(tmp_path, {"a.csv": "old"})
    before, full = contents(tmp_path), OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(StationwiseError, match="No space left"):
        write_run(tmp_path, {"a.csv": "new"}, failure=full)
    assert contents(tmp_path) == before


def test_an_input_is_never_overwritten(tmp_path):
    write_run(tmp_path, {"a.csv": "old"})
    with pytest.raises(StationwiseError, match="overwrite the input"):
        write_run(tmp_path, {"b.csv": "new"}, inputs=[tmp_path / "a.csv"])
    with (
        pytest.raises(StationwiseError, match="overwrite the input"),
        output_file(tmp_path / "a.csv", "test", [tmp_path / "a.csv"]),
    ):
        pass


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text(f'{{"format_version": {FORMAT_VERSION + 1}}}')
    with pytest.raises(StationwiseError, match="Upgrade"):
        read_record(tmp_path)


def test_text_is_no_formula_and_comes_back_unchanged(tmp_path):
    table = pd.DataFrame({"station": ["=1+1", "'=2", "'tis", "-x", "Oslo"], "anomaly": -0.5})
    write_csv(table, tmp_path / "t.csv")
    saved = pd.read_csv(tmp_path / "t.csv")
    assert list(saved["station"]) == ["'=1+1", "''=2", "'tis", "'-x", "Oslo"]
    assert (
        read_csv(tmp_path / "t.csv", {"station": "str", "anomaly": "float64"}, "").to_dict()
        == table.to_dict()
    )


def write_file(out, inputs=()):
    with output_file(out, "test", inputs) as output:
        output.path.write_text("ours")
        output.publish({}, ReadLog())


def test_a_file_within_an_input_folder_is_replaced_only_if_we_wrote_it(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(StationwiseError, match="overwrite the input"):
        write_file(tmp_path / "mine.csv", [tmp_path])
    assert contents(tmp_path) == {"mine.csv": b"mine"}
    for _ in range(2):
        write_file(tmp_path / "result.csv", [tmp_path])


def test_a_record_never_replaces_the_users_json(tmp_path):
    (tmp_path / "a.csv.json").write_text("{}")
    with pytest.raises(StationwiseError, match="did not write"):
        write_file(tmp_path / "a.csv")
    assert contents(tmp_path) == {"a.csv.json": b"{}"}


def test_another_commands_result_is_never_replaced(tmp_path):
    (tmp_path / "a.csv").write_text("decoded")
    write_record(tmp_path, command="decode", inputs=[], settings={}, log=ReadLog())
    before = contents(tmp_path)
    with pytest.raises(StationwiseError, match="result of decode"):
        write_run(tmp_path, {"b.csv": "new"})
    assert contents(tmp_path) == before


def test_the_users_files_inside_our_folders_stay(tmp_path):
    write_run(tmp_path, {"parts/1": "old", "parts/2": "old", "gone/1": "old", "shared/1": "old"})
    for folder in ("parts", "shared"):
        (tmp_path / folder / "mine").write_text("mine")
    write_run(tmp_path, {"parts/1": "new"})
    write_run(tmp_path, {"parts/1": "new", "shared/1": "new"})
    assert sorted(contents(tmp_path)) == [
        "parts/1",
        "parts/mine",
        "run.json",
        "shared/1",
        "shared/mine",
    ]
    assert not (tmp_path / "gone").exists()


def test_each_edit_of_a_table_is_kept_and_named(tmp_path, caplog):
    for edit in ("first", "second"):
        write_run(tmp_path, {"review.csv": "ours"})
        (tmp_path / "review.csv").write_text(edit)
    write_run(tmp_path, {"review.csv": "ours"})
    kept = {name: text for name, text in contents(tmp_path).items() if name != "run.json"}
    assert kept == {
        "review.csv": b"ours",
        "review.kept.csv": b"first",
        "review.kept-2.csv": b"second",
    }
    assert "kept as review.kept-2.csv" in caplog.text


def test_an_output_file_never_destroys_one_of_the_users(tmp_path):
    (tmp_path / "hot.csv").write_text("mine")
    for _ in range(2):
        write_file(tmp_path / "hot.csv")
    assert sorted(contents(tmp_path)) == ["hot.csv", "hot.csv.json", "hot.kept.csv"]
    assert (tmp_path / "hot.kept.csv").read_text() == "mine"


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    write_run(tmp_path / "out", {"a.csv": "old"})
    record = tmp_path / "out" / "run.json"
    record.write_text(record.read_text().replace('"files": {', '"files": {"../mine.txt": null,'))
    write_run(tmp_path / "out", {"a.csv": "new"})
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_an_edit_within_our_folders_is_kept_outside_them(tmp_path):
    write_run(tmp_path, {"parts/1.parquet": "ours"})
    (tmp_path / "parts" / "1.parquet").write_text("edited")
    write_run(tmp_path, {"parts/1.parquet": "ours"})
    assert sorted(contents(tmp_path)) == ["1.kept.parquet", "parts/1.parquet", "run.json"]
    assert (tmp_path / "1.kept.parquet").read_text() == "edited"


@pytest.mark.parametrize("out", ["link", "absent/../real"])
def test_the_way_to_a_new_folder_may_be_indirect(tmp_path, out):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    for text in ("old", "new"):
        write_run(tmp_path / out, {"a.csv": text})
        assert (tmp_path / "real" / "a.csv").read_text() == text


def test_empty_tables_add_nothing_to_a_csv_file(tmp_path):
    rows = pa.table({"station": ["A"], "value": [1.5]})
    write_csv_tables([rows[:0], rows, rows[:0], rows], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"station,value\nA,1.5\nA,1.5\n"


def test_folders_within_folders_reach_an_output_that_exists(tmp_path):
    for text in ("old", "new"):
        write_run(tmp_path, {"days/decoded/1": text})
    assert (tmp_path / "days/decoded/1").read_text() == "new"
