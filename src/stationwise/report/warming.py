"""What an average shows, in words."""

from stationwise.averaging.result import Average
from stationwise.averaging.series import RECENT_YEARS
from stationwise.averaging.uncertainty.ensemble import Estimate
from stationwise.model.errors import StationwiseError
from stationwise.report import words

_TREND_YEARS, _FEWEST_TREND_YEARS = 50, 10
_WIDE_INTERVAL = 0.6
"""Degrees: about twice what a country with a good early network has."""
_LEAST_TOLD = 0.1
"""Degrees: adjustments that move the warming by more, and beyond its interval, are named."""
_ELEMENTS = {
    "TAVG": "Mean temperature",
    "TMAX": "Mean daily maximum temperature",
    "TMIN": "Mean daily minimum temperature",
    "DTR": "Mean daily temperature range",
}


def subject(average: Average) -> str:
    """The element and the region."""
    return f"{_ELEMENTS.get(average.element, average.element)} of {average.region}"


def title(average: Average) -> str:
    """The subject and the years."""
    return f"{subject(average)}, {words.span(*average.monthly['year'].iloc[[0, -1]])}"


def trend_period(average: Average) -> tuple[int, int] | None:
    """The last fifty years, or as many as there are if they are enough for a trend.

    The years are complete ones, unless none is, as in a network of summers.
    """
    years = (average.annual if len(average.annual) else average.monthly)["year"].drop_duplicates()
    recent = years[years > years.max() - _TREND_YEARS].tolist()
    return (recent[0], recent[-1]) if len(recent) >= _FEWEST_TREND_YEARS else None


def station_count(average: Average) -> str:
    """Such as "45 stations inside and 2,079 around", or "12 stations" if all are inside."""
    inside, total = average.stations["inside"], len(average.stations)
    if inside.isna().any() or (own := int(inside.sum())) == total:
        return words.counted(total, "station")
    return f"{words.counted(own, 'station')} inside and {total - own:,} around"


def latest_year(average: Average) -> str:
    """The last complete year's value and rank."""
    if average.annual.empty:
        months = words.counted(len(average.monthly), "month")
        return f"The series has {months} and no complete year, so no annual mean."
    return _ranked(average, int(average.annual["year"].iloc[-1]))


def skipped_years(average: Average) -> str:
    """Why the years after the last complete one have no mean, unless they are just unfinished."""
    if average.annual.empty:
        return ""
    first, last = average.annual["year"].iloc[-1] + 1, average.monthly["year"].iloc[-1] - 1
    if first > last:
        return ""
    lacking = 12 * (last - first + 1) - average.monthly["year"].between(first, last).sum()
    months = words.counted(int(lacking), "month")
    return (
        f"There is no annual mean for {words.span(first, last)}: no station reported in {months}."
    )


def year_so_far(average: Average) -> str:
    """The same of an unfinished last year, or nothing if there is none."""
    last = int(average.monthly["year"].iloc[-1])
    unfinished = len(average.annual) and average.annual["year"].iloc[-1] < last
    return _ranked(average, last) if unfinished else ""


def since_preindustrial(average: Average) -> str:
    """The last ten years against 1850-1900, or nothing if the series has too little of either."""
    try:
        warming = average.warming()
    except StationwiseError:
        return ""
    told = f"{words.span(*warming.period)} was {_against(average, warming, warming.reference)}."
    years = average.annual.set_index("year")
    adjusted = years["anomaly"] - years["unadjusted"]
    spans = warming.period, warming.reference
    late, early = (adjusted.loc[first:last].mean() for first, last in spans)
    if abs(late - early) > max(warming.uncertainty, _LEAST_TOLD):
        told += f" The adjustments for breaks contribute {words.decimal(late - early, 2, '+')} °C."
    if warming.uncertainty > _WIDE_INTERVAL:
        told += " That interval is wide because few stations link those early years to the present."
    return told


def recent_years(average: Average) -> str:
    """The last ten years against 1850-1900, or against the baseline if the series starts later."""
    if (told := since_preindustrial(average)) or len(average.annual) < RECENT_YEARS:
        return told
    last = int(average.annual["year"].iloc[-1])
    period = last - RECENT_YEARS + 1, last
    return (
        f"{words.span(*period)} was {_against(average, average.mean(*period), average.baseline)}."
    )


def recent_trend(average: Average) -> str:
    """The trend of `trend_period`, or nothing if there is none."""
    if not (period := trend_period(average)):
        return ""
    trend = average.trend(*period)
    slope = words.measured(trend.value, trend.uncertainty, "+")
    return f"The trend over {words.span(*period)} is {slope} °C per decade."


def sentences(average: Average) -> list[str]:
    """What an analyst is asked, with last year's value and rank first."""
    parts = latest_year, skipped_years, year_so_far, recent_years, recent_trend
    return [sentence for part in parts if (sentence := part(average))]


def finding(average: Average) -> str:
    """Those sentences as one paragraph."""
    return " ".join(sentences(average))


def _ranked(average: Average, year: int) -> str:
    rank = average.rank(year)
    when, place = f"{year}" + " so far" * (len(rank.months) < 12), str(rank)
    if average.element == "DTR":
        place = place.replace("warmest", "widest").replace("coldest", "narrowest")
    return f"{when} was {_against(average, rank.anomaly, average.baseline)}, the {place}."


def _against(average: Average, change: Estimate, reference: tuple[int, int]) -> str:
    sides = ("wider", "narrower") if average.element == "DTR" else ("warmer", "colder")
    size = words.measured(abs(change.value), change.uncertainty)
    return f"{size} °C {sides[change.value < 0]} than {words.span(*reference)}"
