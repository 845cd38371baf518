"""Trends in quantiles, fitted to restored values (Rhines et al. 2015, section 4.2)."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from stationwise.analysis.persistence import CONFIDENCE
from stationwise.analysis.regression import fit_quantile, slope_interval
from stationwise.analysis.restore import Drawing
from stationwise.analysis.rows import require_dates, require_order, rows_of
from stationwise.analysis.seasons import Season
from stationwise.analysis.step import find_step
from stationwise.analysis.tilt import true_values
from stationwise.model.arrays import Floats
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.precision.result import DecodedSeries

YEARS_PER_DECADE = 10
# The sampling interval differs little from draw to draw, and costs twice as much as the slope.
DRAWS_WITH_INTERVAL = 8
STEPPED = "series with a step, which may pass for a trend: see the column step_year"
_ESTIMATES = ("naive", "trend", "lower", "upper")


def as_quantiles(given: float | Iterable[float]) -> tuple[float, ...]:
    """One or more levels strictly between 0 and 1, each once."""
    several = isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)
    levels = np.ravel(list(given) if several else given)  # type: ignore[arg-type]
    if not len(levels) or levels.dtype.kind not in "fiu" or not ((levels > 0) & (levels < 1)).all():
        raise StationwiseError(
            f"`--quantile` must lie between 0 and 1, such as 0.95, but got {levels.tolist()}."
        )
    return tuple(dict.fromkeys(levels.tolist()))


def quantile_trends(
    one: DecodedSeries,
    log: ReadLog,
    *,
    quantiles: tuple[float, ...],
    season: Season,
    drawing: Drawing,
) -> pa.Table:
    """For each quantile: the naive slope, and that of the restored values with its interval.

    Values are regressed on their season's year. Regressed on their date, they would show the
    seasonal cycle as a trend.
    """
    series = one.series
    require_dates(series, "Trends")
    require_order(one, "Trends")
    chosen, years = season.select(series, log)
    distinct = np.unique(years)

    estimates = np.full((len(quantiles), len(_ESTIMATES)), np.nan)
    if len(distinct) > 1:
        archived, posterior = series.values[chosen], true_values(one, chosen)
        random = drawing.generator(series)
        slopes = np.empty((len(quantiles), drawing.draws))
        bounds = np.empty((len(quantiles), min(drawing.draws, DRAWS_WITH_INTERVAL), 2))
        for draw in range(drawing.draws):
            restored = posterior.draw(random)[0]
            for row, quantile in enumerate(quantiles):
                line = fit_quantile(years, restored, quantile)
                slopes[row, draw] = line.slope
                if draw < DRAWS_WITH_INTERVAL:
                    bounds[row, draw] = slope_interval(years, restored, quantile, line)
        for row, quantile in enumerate(quantiles):
            naive = fit_quantile(years, archived, quantile).slope
            estimates[row] = naive, *_pooled(slopes[row], bounds[row])
    else:
        log.leave_out("series with under two seasons", 1, f"{series.station} {series.element}")

    # A step that homogenisation left in place is one that the neighbours share.
    homogenised = series.shift is not None
    step = None if homogenised else find_step(series, distinct.astype(np.int64))
    if step:
        log.kept[STEPPED] += 1

    def ends(year: Floats) -> pa.Array:
        return pa.array([int(year[0]) if len(year) else None] * len(quantiles), pa.int64())

    return rows_of(
        series,
        quantile=quantiles,
        **dict(zip(_ESTIMATES, YEARS_PER_DECADE * estimates.T, strict=True)),
        unit=series.grid.unit.name,
        years=[len(distinct)] * len(quantiles),
        n=[len(years)] * len(quantiles),
        first_year=ends(distinct[:1]),
        last_year=ends(distinct[-1:]),
        step_year=pa.array([step and step.year] * len(quantiles), pa.int64()),
        step_size=pa.array([step and step.size] * len(quantiles), pa.float64()),
    )


def _pooled(slopes: Floats, bounds: Floats) -> tuple[float, float, float]:
    """The mean slope, and each side's sampling error plus the draws' spread (Rubin's rules)."""
    from scipy.special import ndtri

    count = len(slopes)
    between = slopes.var(ddof=1) * (1 + 1 / count) if count > 1 else 0.0
    within = np.mean((bounds - slopes[: len(bounds), None]) ** 2, axis=0)
    below, above = np.sqrt(within + ndtri((1 + CONFIDENCE) / 2) ** 2 * between)
    return slopes.mean(), slopes.mean() - below, slopes.mean() + above
