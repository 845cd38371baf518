import os
import subprocess
import sys

import pandas as pd
from numba.core import caching

import stationwise as sw
from stationwise import _runtime


def test_output_in_a_code_page_that_lacks_a_name(tmp_path):
    days = pd.date_range("2001-01-01", periods=40)
    table = pd.DataFrame({"station": "Łódź", "date": days, "tmax (C)": 1.5})
    table.to_csv(tmp_path / "in.csv", index=False)
    run = subprocess.run(
        [sys.executable, "-m", "stationwise", "inspect", tmp_path / "in.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert r"\u0141ód\u017a" in run.stdout.decode("cp1252")


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    def unwritable(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", unwritable)
    assert _runtime.kernel(lambda number: number + 1)(1) == 2


def test_a_run_that_did_not_finish_never_exits_with_1(cli, monkeypatch, tmp_path):
    for failure, status in (MemoryError, 2), (ZeroDivisionError, 3):

        def fail(*_, failure=failure, **__):
            raise failure

        monkeypatch.setattr(sw, "records", fail)
        assert cli("records", tmp_path, "--out", tmp_path / "x.csv").status == status
