import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import stationwise as sw
from tests.daily_files import contents


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(archive, tmp_path):
    sw.decode_archive(archive, out=tmp_path / "local", report=False)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        victims, killed_at = list(client.run(os.getpid).values())[:1], []

        def kill_one(stage, done, total):
            if stage == "Decoding" and done and victims:
                os.kill(victims.pop(), signal.SIGKILL)
                killed_at.append(done / total)

        sw.decode_archive(
            archive,
            out=tmp_path / "cluster",
            report=False,
            scheduler=cluster.scheduler_address,
            progress=kill_one,
        )
        there = {"scheduler": cluster.scheduler_address}
        for analysis in (sw.restore, sw.records, sw.quantile_trend):
            pd.testing.assert_frame_equal(analysis(tmp_path / "local", **there), analysis(archive))
        pd.testing.assert_frame_equal(
            sw.indices(archive, **there).indices, sw.indices(archive).indices
        )
        hot = sw.count_days(sw.read_series(archive), above="20C", **there)
        pd.testing.assert_frame_equal(hot, sw.count_days(archive, above="20C"))
    assert 0 < killed_at[0] < 0.5
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_an_address_that_is_none_is_refused(archive, tmp_path):
    with pytest.raises(sw.StationwiseError, match="Check scheduler="):
        sw.decode_archive(archive, out=tmp_path / "out", scheduler="nonsense://127.0.0.1:1")
    assert [path.name for path in tmp_path.iterdir()] == ["daily"]
