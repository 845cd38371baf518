"""Both main jobs on a small simulated archive, with the truth beside the result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.api.average import average
from stationwise.api.decode import decode_archive
from stationwise.geo.region import all_land
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress, no_progress
from stationwise.model.public import public
from stationwise.precision.result import DecodedSeries
from stationwise.simulate.demo import daily_positions, daily_records, monthly_world
from stationwise.simulate.national import national_archive
from stationwise.simulate.records import Record
from stationwise.store.ghcn_text import dly_text, inventory_text, monthly_text
from stationwise.store.output import output_folder
from stationwise.store.record import write_whole
from stationwise.store.tables import write_csv

SEED = 0


@dataclass(frozen=True, eq=False)
class Demo:
    """Results beside the simulated truth."""

    decoding: pd.DataFrame
    """station, element, true_eras, decoded_eras, right (the share of values)."""
    average: pd.DataFrame
    """year, truth, anomaly, uncertainty."""


@public
def demo(out: str | Path = "out/demo", *, progress: Progress = no_progress) -> Demo:
    """Simulate files in NOAA's layouts, then decode and average them.

    Parameters
    ----------
    out : path, default "out/demo"
        The folder that gets `simulated`, `decode`, `average` and `truth`. The tables in
        `simulated/national` are for trying the other functions.
    progress : callable, optional
        Called with a stage's name, the amount done and the total.

    Returns
    -------
    Demo
        The tables `decoding` and `average`, with the simulated truth beside each result.

    Examples
    --------
    >>> bool(demo().decoding["right"].min() > 0.99)
    True
    """
    out = Path(out).expanduser()
    progress("Simulating", 0, None)
    records, (world, sample) = daily_records(SEED), monthly_world(SEED)
    with output_folder(out / "simulated", "demo") as output:
        for station, both in records.items():
            write_whole(
                output.path / "daily" / f"{station}.dly", dly_text(one.series for one in both)
            )
        write_csv(daily_positions(), output.path / "stations.csv")
        write_whole(output.path / "monthly" / "simulated.dat", monthly_text(sample.network))
        write_whole(
            output.path / "monthly" / "simulated.inv", inventory_text(sample.network.stations)
        )
        (output.path / "national").mkdir()
        for name, table in vars(national_archive(SEED)).items():
            write_csv(table, output.path / "national" / f"{name}.csv")
        output.publish({"seed": SEED}, ReadLog())

    daily, positions = out / "simulated" / "daily", out / "simulated" / "stations.csv"
    archive = decode_archive(daily, stations=positions, out=out / "decode", progress=progress)
    result = average(out / "simulated" / "monthly", out=out / "average", progress=progress)

    simulated = [record for both in records.values() for record in both]
    truth = world.truth(all_land(), result.baseline).groupby("year")["anomaly"].mean()
    annual = result.annual.join(truth.rename("truth"), on="year")
    compared = Demo(
        pd.DataFrame(map(_compare, simulated, archive)),
        annual[["year", "truth", "anomaly", "uncertainty"]],
    )
    with output_folder(out / "truth", "demo") as output:
        for name, table in vars(compared).items():
            write_csv(table, output.path / f"{name}.csv", float_format="%.4f")
        output.publish({"seed": SEED}, ReadLog())
    return compared


def _compare(record: Record, decoded: DecodedSeries) -> dict[str, object]:
    series = decoded.series
    names = [decoded.protocols[era.protocol].name for era in decoded.eras]
    found = np.repeat(names, [era.stop - era.start for era in decoded.eras])

    def history(protocols: NDArray[np.str_]) -> str:
        changes = np.flatnonzero(protocols[1:] != protocols[:-1]) + 1
        later = [
            f"{protocols[at]} from {series.time[at].astype('datetime64[M]')}" for at in changes
        ]
        return ", ".join([protocols[0], *later])

    return {
        "station": series.station,
        "element": series.element,
        "true_eras": history(record.protocol_names),
        "decoded_eras": history(found),
        "right": np.mean(found == record.protocol_names),
    }
