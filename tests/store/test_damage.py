"""A stored result that has been damaged is named, and never loads as something else."""

import shutil

import numpy as np
import pytest

import stationwise as sw
from tests.daily_files import contents, simulated_station
from tests.store.test_format_1 import STORED


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    home = tmp_path_factory.mktemp("saved")
    sw.decode(simulated_station(0), out=home / "decode", report=False)
    sw.average(sw.load(STORED / "monthly"), out=home / "average", report=False)
    return home


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[int(position * len(content))] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("command", ["decode", "average"])
@pytest.mark.parametrize("damage", ["flipped", "cut short", "deleted"])
def test_damage_to_any_file_that_is_read(saved, tmp_path, command, damage):
    read = [n for n in contents(saved / command) if not n.endswith(".csv") and "values" not in n]
    assert len(read) >= 2
    for number, name in enumerate(read):
        folder = shutil.copytree(saved / command, tmp_path / str(number))
        if damage == "deleted":
            (folder / name).unlink()
        elif damage == "flipped":
            flip(folder / name, 0.6)
        else:
            (folder / name).write_bytes((folder / name).read_bytes()[:-9])
        with pytest.raises(sw.InputError, match=name.rpartition("/")[2]):
            sw.load(folder)


def test_a_changed_number_in_the_record(saved, tmp_path):
    record = shutil.copytree(saved / "decode", tmp_path / "copy") / "run.json"
    record.write_text(record.read_text().replace('"thinning": 1', '"thinning": 3'))
    with pytest.raises(sw.InputError, match=r"run\.json: Missing, damaged or changed"):
        sw.records(record.parent)


def test_format_1_has_no_checksums_but_gives_no_raw_exception(tmp_path):
    part = shutil.copytree(STORED / "decode", tmp_path / "copy") / "decoded" / "part-000000.arrows"
    whole = part.read_bytes()
    for end in np.linspace(0, len(whole) - 20, 12, dtype=int):
        part.write_bytes(whole[:end])
        with pytest.raises(sw.InputError, match="damaged"):
            sw.load(tmp_path / "copy")


def test_an_edited_table_does_not_stop_loading(saved, tmp_path):
    folder = shutil.copytree(saved / "decode", tmp_path / "copy")
    (folder / "review.csv").write_text("checked")
    assert len(sw.load(folder)) == 2
