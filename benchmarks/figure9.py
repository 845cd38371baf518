"""Figure 9 of Rhines et al. (2015): trends in the 95th percentile of rounded, simulated values.

python -m benchmarks.figure9

The restored values come from the decoder, which is not told the protocol.
"""

import numpy as np
from scipy.stats import ks_2samp

import stationwise as sw
from benchmarks.common import print_table
from stationwise.analysis.regression import fit_quantile

SERIES, YEARS, DAYS = 2000, 30, 90
DEVIATION, WARMING, QUANTILE = 10, 0.02, 0.95
PUBLISHED = {"true": 0.198, "1C": 0.180, "1C, jitter of 0.05": 0.183, "1C, restored": 0.198}

YEAR = np.repeat(np.arange(YEARS), DAYS)
TIME = (np.datetime64("1961") + YEAR).astype("datetime64[D]") + np.tile(np.arange(DAYS), YEARS)


def variants(rng):
    true = WARMING * YEAR + rng.normal(0, DEVIATION, len(YEAR))
    yield "true", true
    for name in ("1C", "1F"):
        series = sw.Series("SIMULATED", "TMAX", TIME, sw.Protocol(name).archive(true))
        (decoded,) = sw.decode(series, check=False, jobs=1)
        yield name, series.values
        yield f"{name}, jitter of 0.05", series.values + rng.uniform(-0.05, 0.05, len(true))
        yield f"{name}, restored", decoded.posterior().draw(rng)[0]


def main():
    rng, slopes = np.random.default_rng(0), {}
    for _ in range(SERIES):
        for name, values in variants(rng):
            line = fit_quantile(YEAR.astype(float), values, QUANTILE)
            slopes.setdefault(name, []).append(10 * line.slope)
    true = np.array(slopes["true"])

    def row(name, found):
        difference = found - true
        published = f"{PUBLISHED[name] - PUBLISHED['true']:+.3f}" if name in PUBLISHED else ""
        return (
            name,
            f"{found.mean():.3f}",
            f"{difference.mean():+.3f} ± {difference.std() / SERIES**0.5:.3f}",
            published,
            f"{np.mean(np.abs(found) < 0.05):.0%}",
            f"{ks_2samp(found, true).pvalue:.2g}",
        )

    print_table(
        [
            "Values",
            "Mean slope, C/decade",
            "Less the true",
            "Published",
            "Within 0.05 of zero",
            "KS p",
        ],
        [row(name, np.array(found)) for name, found in slopes.items()],
    )


if __name__ == "__main__":
    main()
