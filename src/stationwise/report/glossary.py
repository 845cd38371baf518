"""What the words on a page mean. A page may reach a reader who has no manual."""

from collections.abc import Iterable

from stationwise.precision.protocol import Protocol
from stationwise.precision.rounding import DEFAULT_RULE

_ELEMENTS = {
    "Element": "What was measured: TMAX is the day's highest temperature, TMIN its lowest, TAVG "
    "its mean, and PRCP its precipitation.",
}
_BREAK = {
    "Break": "A step in a station's record that its neighbours lack, as after a move or a change "
    "of instrument. The years before it are adjusted to the latest level.",
}
_ANOMALY = {
    "Anomaly": "A temperature less its usual value for the place and the time of year.",
    "±": "Half the width of the 95% interval: 1.2 ± 0.1 lies between 1.1 and 1.3.",
}
_PROTOCOL = {
    "Protocol": "The step and unit in which an observer read the instrument, with any peculiarity "
    "of the way from there to the archive.",
    "Practice": "The step and unit alone. 1F and 1F-trunc are two protocols, but one practice.",
}

DECODING = {
    **_ELEMENTS,
    "Series": "The values of one element at one station.",
    **_PROTOCOL,
    "Era": "A period in which a series keeps one protocol.",
    "Correction": "It moves each value to the centre of the range of true values that it stands "
    "for. The archive's own rounding leaves many values slightly off that centre.",
    "Diversity": "The chance that two values of a series were read by different practices.",
    "Mean precision": "The mean width of the range that a value stands for.",
    "Unexplained, strays": "Values that their era's protocol cannot give. They are left as "
    "archived.",
    "Unexplained change": "A change to a coarser step, while the archive's flag for the source of "
    "the values stays the same.",
    "Digit preference": "An observer's habit of writing some last digits, such as 0 and 5, too "
    "often.",
    "Airport fault": "The protocol 1F-trunc, which is common at airports in the United States.",
}
MONTHLY = {
    **_ELEMENTS,
    **_PROTOCOL,
    "Candidate break": "A change of practice, at which the instrument may have changed too. The "
    "average tests it against the station's neighbours.",
}
INDICES = {
    **_ELEMENTS,
    "As archived": "The index of the values as they stand in the archive.",
    "Free of rounding": "The index to be expected of the true values, each of which may lie "
    "anywhere in the range that its rounded reading stands for.",
    "Base period": "The years from which the percentiles are taken.",
}
HOMOGENISING = {
    **_ELEMENTS,
    **_ANOMALY,
    **_BREAK,
    "Outlier": "A value too far from what the neighbours give, which is replaced.",
    "Filled": "A missing value that is estimated from the neighbours.",
    "Normal": "The mean of one calendar month over the years named.",
}
AVERAGING = {
    **_ANOMALY,
    "Baseline": "The years from whose mean the anomalies are counted.",
    "Rank": "A year's place among all complete years of the series, where 1 is the warmest.",
    "Chance warmest": "The probability that a year was truly the warmest, given the errors of all "
    "the years.",
    "DJF, MAM, JJA, SON": "The seasons, by the initials of their months. December to February "
    "counts to the year of its January.",
    "Normal": "The mean temperature of one calendar month over the years named.",
    "Coverage": "The share of the region's weather variance that the stations explain, which is "
    "near 100% for a dense network. It is the column coverage of monthly.csv.",
    **_BREAK,
    "Unadjusted": "The same average from the records as observed, with their breaks left in.",
    "Weight": "How far a station is trusted, by how well it follows its neighbours. A perfect "
    "station has 1, and a typical one about a half.",
}

_UNITS = {
    "C": "degrees Celsius",
    "F": "degrees Fahrenheit",
    "K": "kelvins",
    "Re": "degrees Réaumur, each of which is 1.25 °C",
    "in": "inches",
    "inHg": "inches of mercury",
    "mmHg": "millimetres of mercury",
    "kt": "knots",
    "deg": "degrees of direction",
}
_RULES = {
    "halfdown": "with halves rounded down",
    "halfeven": "with halves rounded to the even digit",
    "halfaway": "with halves rounded away from zero",
    "floor": "always rounded down",
    "ceil": "always rounded up",
    "chop": "with the further digits cut off",
    "trunc": "with a faulty rounding that makes values below zero one step of the archive too high",
    "parity": "in the radiosonde code, whose last digit is even from zero up and odd below",
}


def protocol_terms(names: Iterable[str]) -> dict[str, str]:
    """Each protocol's meaning, in the order of their names."""
    return {name: protocol_meaning(name) for name in sorted(names)}


def protocol_meaning(name: str) -> str:
    """Such as "Read in whole degrees Fahrenheit." for 1F."""
    if " & " in name:
        parts = (f"{part}: {protocol_meaning(part)}" for part in name.split(" & "))
        return f"Interleaved values, as from several sources. {' '.join(parts)}"
    protocol = Protocol(name)
    clauses = [f"Read in {_steps(float(protocol.step), protocol.unit.name)}"]
    if protocol.shift:
        clauses.append(f"offset by {float(protocol.shift):g}")
    if protocol.rounding != DEFAULT_RULE:
        clauses.append(_RULES[protocol.rounding])
    clauses += [f"then rounded to {_steps(float(x.step), x.unit.name)}" for x in protocol.via]
    if protocol.archiving != DEFAULT_RULE:
        clauses.append(f"and archived {_RULES[protocol.archiving]}")
    return f"{', '.join(clauses)}."


def _steps(step: float, unit: str) -> str:
    if step == 1 and unit in _UNITS:
        return f"whole {_UNITS[unit]}"
    return f"steps of {step:g} {_UNITS.get(unit, unit)}"
