"""What an average shows, in words."""

from stationwise.averaging.result import Average
from stationwise.report import words

_TREND_YEARS, _FEWEST_TREND_YEARS, _RECENT_YEARS = 50, 10, 10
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


def finding(average: Average) -> str:
    """The latest years against the baseline, and the recent trend."""
    years, period = average.annual["year"], trend_period(average)
    if years.empty:
        months = words.counted(len(average.monthly), "month")
        told = f"The series has {months} and no complete year, so no annual mean."
    else:
        recent = years[years > years.max() - (_RECENT_YEARS if period else 1)]
        first, last = recent.min(), recent.max()
        mean = average.mean(first, last)
        sides = ("wider", "narrower") if average.element == "DTR" else ("warmer", "colder")
        told = (
            f"{words.span(first, last)} was {words.measured(abs(mean.value), mean.uncertainty)} °C "
            f"{sides[mean.value < 0]} than {words.span(*average.baseline)}."
        )
    if period:
        trend = average.trend(*period)
        slope = words.measured(trend.value, trend.uncertainty, "+")
        told += f" The trend over {words.span(*period)} is {slope} °C per decade."
    return told
