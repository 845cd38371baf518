"""How well the field predicts real stations that it has not seen, in mountains and on plains.

python -m benchmarks.accuracy_field [stations] [switzerland] [latitudes] [normals]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.common import DATA, MONTHLY_ARCHIVE, print_table
from benchmarks.known_truth import rms
from stationwise.api.average import average
from stationwise.api.region import make_region
from stationwise.averaging.climate import fit_climate
from stationwise.averaging.covariance import fit_covariance
from stationwise.averaging.panel import Segments
from stationwise.averaging.selection.scope import choose_scope
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.weights import equal_weights, residual_scale, robust_weights
from stationwise.geo.geography import elevation_at
from stationwise.io.network import read_network

FIRST, LAST = 1961, 2020
DEVELOPED_ON = {
    "Switzerland": "Switzerland",
    "Colorado": "-109,37,-102,41",
    "Kenya": "Kenya",
    "Poland": "Poland",
}
UNSEEN = {
    "Austria": "Austria",
    "Northern Rockies": "-117,43,-109,49",
    "Andes": "-80,-35,-64,5",
    "Tibet": "80,27,104,38",
    "Ethiopia": "Ethiopia",
    "Norway": "Norway",
    "Netherlands": "Netherlands",
    "Ukraine": "Ukraine",
    "Iowa": "-96.5,40.5,-90.5,43.5",
    "Mali": "Mali",
}
NORMALS_IN = {
    "Central Europe": "5,45,17,52",
    "Rockies": "-112,36,-103,43",
    "Western China": "95,22,110,40",
    "Great Plains": "-100,38,-88,45",
}
HIGH_M = 1400
FOLDS, REWEIGHTINGS, TOLERANCE = 5, 2, 4e-3
SUMMIT_M = 400
"""A summit stands this far above the mean of the land around it."""


def held_out(network, region):
    """Each station's weight, and the errors of predicting it while it has no weight.

    The errors are changes from one year to the next over sqrt(2), which steps hardly touch.
    """
    scope = choose_scope(network, Settings(region=region, start=FIRST, end=LAST), None)
    panel, segments = scope.panel, Segments.of(scope.panel.rows)
    solver, weights = MeshSolver(panel, fit_covariance(panel), region), equal_weights(panel)
    for _ in range(REWEIGHTINGS):
        scope.duplicates.share(weights.relative)
        fit = solver.solve(weights.relative, segments, TOLERANCE)
        weights = robust_weights(panel, fit, residual_scale(fit))
    scope.duplicates.share(weights.relative)
    inside = region.distance_km(panel.points) == 0
    fold = np.where(inside, scope.duplicates.original % FOLDS, -1)[panel.row_station]
    errors = np.full(panel.values.shape, np.nan)
    for number in range(FOLDS):
        factor = np.where(fold == number, 1e-6, 1).astype(np.float32)
        fit = solver.solve(weights.relative * factor, segments, TOLERANCE)
        np.copyto(errors, fit.loo_residual, where=(fold == number) & (fit.precision > 0))
    changes = np.diff(errors, prepend=np.nan) / np.sqrt(2)
    changes[:, panel.rows[:-1]] = np.nan
    return panel.stations.assign(
        weight=weights.station,
        size=panel.by_station(np.nan_to_num(np.abs(changes))).sum(axis=1),
        count=panel.by_station(np.isfinite(changes)).sum(axis=1),
    )[inside]


def summits(stations):
    around = elevation_at(stations["latitude"], stations["longitude"], 1.0)
    return stations[stations["elevation"] > around + SUMMIT_M]


def described(stations):
    if not stations["count"].sum():
        return 0, "", ""
    error = stations["size"].sum() / stations["count"].sum()
    return len(stations), f"{error:.3f}", f"{stations['weight'].median():.2f}"


def stations(network, regions=DEVELOPED_ON | UNSEEN):
    found = ((name, held_out(network, make_region(region))) for name, region in regions.items())
    print_table(
        ["Region", "Stations", "Mean error (C)", "Weight", "Summits", "Mean error (C)", "Weight"],
        ([name, *described(table), *described(summits(table))] for name, table in found),
    )


def switzerland(network):
    """MeteoSwiss's series is a check only: nothing is fitted to it."""
    result = average(network, region="Switzerland", baseline=(FIRST, LAST), field=False)
    published = pd.read_csv(DATA / "reference" / "meteoswiss_mean.txt", sep="\t", skiprows=15)
    published = published.set_index("time").loc[FIRST:LAST].iloc[:, :12].to_numpy()
    ours = result.monthly.query("@FIRST <= year <= @LAST")
    apart = ours["anomaly"].to_numpy().reshape(-1, 12) - (published - published.mean(axis=0))
    within = np.mean(np.abs(apart.ravel()) < ours["uncertainty"])
    weight = result.stations.set_index("name")["weight"].filter(like="SAENTIS").iloc[0]
    figures = rms(apart), rms(apart[:, 0]), rms(apart[:, 6]), rms(apart.mean(axis=1))
    level = ours["temperature"].mean() - published.mean()
    print_table(
        ["All months (C)", "January", "July", "Years", "Within the interval", "Level", "Säntis"],
        [[*(f"{x:.3f}" for x in figures), f"{within:.0%}", f"{level:+.2f}", f"{weight:.2f}"]],
    )


def latitudes(network):
    table = average(network, uncertainty=False, field=False).stations
    bands = pd.cut(table["latitude"], [-90, -50, -23, 0, 23, 35, 50, 65, 90])
    groups = [*table.groupby(bands, observed=True), ("Summits", summits(table))]
    print_table(
        ["Latitude", "Stations", "Median weight"],
        ([name, len(part), f"{part['weight'].median():.2f}"] for name, part in groups),
    )


def normals(network):
    """Plain 1961-1990 means of the stations that have 20 years of every month."""
    rows = []
    for name, edges in NORMALS_IN.items():
        region = make_region(edges)
        panel = choose_scope(network, Settings(region=region, start=1961, end=1990), None).panel
        long = (panel.counts.min(axis=1) >= 20) & panel.stations["elevation"].notna().to_numpy()
        table, means = panel.stations[long], panel.means[long]
        errors = fit_climate(table, means, np.ones(len(table)), region).loo_residual
        inside = region.distance_km(panel.points[long]) == 0
        rows.append([name])
        for part in (errors[inside], errors[inside & (table["elevation"] > HIGH_M)]):
            figures = [f"{rms(x):.2f}" if len(x) else "" for x in (part, part.mean(axis=1))]
            rows[-1] += [len(part), *figures]
    columns = ["RMS error of months (C)", "Of the year (C)"]
    print_table(["Normals", "Stations", *columns, f"Above {HIGH_M:,} m", *columns], rows)


def main():
    network = read_network(MONTHLY_ARCHIVE)
    parts = {part.__name__: part for part in (stations, switzerland, latitudes, normals)}
    for name in sys.argv[1:] or parts:
        parts[name](network)


if __name__ == "__main__":
    main()
