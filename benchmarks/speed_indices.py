"""All 27 indices of an 80-year station, beside xclim's for the archived values alone."""

import warnings

import xclim.compute as xc
from xclim.core.calendar import percentile_doy

import stationwise as sw
from benchmarks.common import DATA, print_table, time_call

SYDNEY = DATA / "formats" / "networks" / "sydney_observatory_hill_1936-2015.txt"


def xclim_indices(data, first, last):
    """ETCCDI's names, and a function that computes each with xclim."""
    tasmax, tasmin, pr = data["tasmax"], data["tasmin"], data["pr"].assign_attrs(units="mm/d")
    base, mean = slice(str(first), str(last)), ((tasmax + tasmin) / 2).assign_attrs(units="degC")

    def daily(values, per):
        return percentile_doy(values.sel(time=base), window=5, per=per).sel(percentiles=per)

    def very_wet(level):
        wet = pr.sel(time=base).where(pr >= 1)
        return (
            pr.where(pr > wet.quantile(level, method="median_unbiased")).resample(time="YS").sum()
        )

    return {
        "FD": lambda: xc.frost_days(tasmin),
        "SU": lambda: xc.tx_days_above(tasmax, thresh="25 degC"),
        "ID": lambda: xc.ice_days(tasmax),
        "TR": lambda: xc.tn_days_above(tasmin, thresh="20 degC"),
        "GSL": lambda: xc.growing_season_length(mean, mid_date="01-01", freq="YS-JUL"),
        "TXx": lambda: xc.tx_max(tasmax),
        "TNx": lambda: xc.tn_max(tasmin),
        "TXn": lambda: xc.tx_min(tasmax),
        "TNn": lambda: xc.tn_min(tasmin),
        "TN10p": lambda: xc.tn10p(tasmin, daily(tasmin, 10), bootstrap=True),
        "TX10p": lambda: xc.tx10p(tasmax, daily(tasmax, 10), bootstrap=True),
        "TN90p": lambda: xc.tn90p(tasmin, daily(tasmin, 90), bootstrap=True),
        "TX90p": lambda: xc.tx90p(tasmax, daily(tasmax, 90), bootstrap=True),
        "WSDI": lambda: xc.warm_spell_duration_index(tasmax, daily(tasmax, 90)),
        "CSDI": lambda: xc.cold_spell_duration_index(tasmin, daily(tasmin, 10)),
        "DTR": lambda: xc.daily_temperature_range(tasmin, tasmax),
        "Rx1day": lambda: xc.max_1day_precipitation_amount(pr),
        "Rx5day": lambda: xc.max_n_day_precipitation_amount(pr, window=5),
        "SDII": lambda: xc.daily_pr_intensity(pr, thresh="1 mm/d"),
        "R10mm": lambda: xc.wetdays(pr, thresh="10 mm/d"),
        "R20mm": lambda: xc.wetdays(pr, thresh="20 mm/d"),
        "Rnnmm": lambda: xc.wetdays(pr, thresh="1 mm/d"),
        "CDD": lambda: xc.maximum_consecutive_dry_days(pr),
        "CWD": lambda: xc.maximum_consecutive_wet_days(pr),
        "R95pTOT": lambda: very_wet(0.95),
        "R99pTOT": lambda: very_wet(0.99),
        "PRCPTOT": lambda: xc.prcptot(pr, thresh="1 mm/d"),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    series = sw.read_series(SYDNEY, element=["TMAX", "TMIN", "PRCP"])
    decoding, theirs = sw.decode(series), xclim_indices(series.to_xarray(), 1961, 1990)
    calls = {
        "xclim, naive only": (lambda: [compute().to_numpy() for compute in theirs.values()], 2),
        "stationwise, from a decoding": (lambda: sw.indices(decoding), 10),
        "stationwise, with the decoding": (lambda: sw.indices(series), 10),
        "stationwise, from the file": (lambda: sw.indices(SYDNEY), 10),
    }
    costs = {name: time_call(*call).core_seconds for name, call in calls.items()}
    baseline = costs["xclim, naive only"]
    rows = [(name, f"{cost:.3f}", f"{baseline / cost:.0f}") for name, cost in costs.items()]
    print_table(["All 27 indices", "Core seconds", "Times as fast"], rows)
