"""Errors of each kind that keying and observing produce, planted in daily records."""

from dataclasses import replace

import numpy as np
import pandas as pd

SPACING = 500
"""Days between errors, which then make up about 2% of a record's values."""


def _spell(rng, day, shortest, longest):
    return np.arange(day, day + rng.integers(shortest, longest + 1))


def _changed(change, shortest=1, longest=1, where=lambda values: ~np.isnan(values), both=False):
    """An error that turns values into `change(values, rng)`, from some day `where` it can."""

    def plant(records, element, day, rng):
        possible = np.flatnonzero(where(records[element][day : day + 365]))
        if not len(possible):
            return {}
        days = _spell(rng, day + rng.choice(possible), shortest, longest)
        elements = ("TMAX", "TMIN") if both else (element,)
        return {one: (days, change(records[one][days], rng)) for one in elements}

    return plant


def _copied(length, back):
    def plant(records, element, day, rng):
        days = np.arange(day, day + length)
        return {element: (days, records[element][days - back])}

    return plant


def _shifted(records, element, day, rng):
    days = _spell(rng, day, 20, 60)
    return {element: (days, records[element][days + rng.choice([-1, 1])])}


def _swapped(records, element, day, rng):
    days = _spell(rng, day, 1, 5)
    return {"TMAX": (days, records["TMIN"][days]), "TMIN": (days, records["TMAX"][days])}


def _weekends(weeks):
    def plant(records, element, day, rng):
        # Day 2 of 1970 was a Saturday.
        saturday = day + (2 - records["first"] - day) % 7
        days = saturday + 7 * np.arange(weeks)[:, None] + np.arange(3)
        totals = records[element][days].sum(axis=1, keepdims=True) * [0, 0, 1]
        return {element: (days.ravel(), totals.ravel())}

    return plant


def _off_by(least, most, step=0.1):
    def change(values, rng):
        return values + rng.choice([-1, 1]) * step * np.round(rng.uniform(least, most) / step)

    return _changed(change)


TEMPERATURE = {
    "a spell in F": _changed(lambda x, _: x * 1.8 + 32, 5, 60, both=True),
    "a spell converted twice": _changed(lambda x, _: (x - 32) / 1.8, 5, 60, both=True),
    "ten times too large": _changed(lambda x, _: x * 10),
    "ten times too small": _changed(lambda x, _: x / 10),
    "a lost sign": _changed(lambda x, _: -x, where=lambda values: values <= -2.5),
    "TMAX and TMIN swapped": _swapped,
    "a repeated month": _copied(30, 31),
    "a repeated year": _copied(365, 365),
    "stuck for 7 to 30 days": _changed(lambda x, _: np.full_like(x, x[0]), 7, 30),
    "missing as zero": _changed(lambda x, _: 0 * x, 1, 3),
    "a spell a day early or late": _shifted,
    "off by 5 to 15 C": _off_by(5, 15),
    "off by 5 to 15 C, in whole F": _off_by(5, 15, 5 / 9),
}
RAIN = {
    "rain ten times too large": _changed(lambda x, _: x * 10, where=lambda values: values >= 5),
    "a spell of rain in inches": _changed(lambda x, _: x / 25.4, 60, 120),
    "a repeated month of rain": _copied(30, 31),
    "rain missing as zero": _changed(lambda x, _: 0 * x, 30, 90),
    "rain a day early or late": _shifted,
    "rain summed over one weekend": _weekends(1),
    "rain summed over a year's weekends": _weekends(52),
}


def plant(series, rng):
    """One station's series, in tenths of C and mm, with errors; and a row for each changed value.

    Of a sum over a weekend, only the day that holds the sum is listed.
    """
    day_of = {one.element: one.time.astype("M8[D]").astype(int) for one in series}
    first = min(days[0] for days in day_of.values())
    size = max(days[-1] for days in day_of.values()) - first + 1
    true = {element: np.full(size, np.nan) for element in ("TMAX", "TMIN", "PRCP")}
    for one in series:
        true[one.element][day_of[one.element] - first] = one.values
    spoilt, rows = {element: values.copy() for element, values in true.items()}, []
    for kinds, elements in ((TEMPERATURE, ["TMAX", "TMIN"]), (RAIN, ["PRCP"])):
        day = 400
        while day < size - 2 * SPACING:
            kind, element = str(rng.choice(list(kinds))), str(rng.choice(elements))
            # Years are long, so they are planted less often.
            if "year" in kind and rng.random() < 0.7:
                continue
            changes = kinds[kind](true | {"first": first}, element, day, rng)
            for name, (spell, changed) in changes.items():
                held = ~np.isnan(true[name][spell] + changed)
                days, values = spell[held], np.round(changed[held], 1)
                spoilt[name][days] = values
                listed = (values > 0) | ("summed" not in kind)
                time = (days + first).astype("M8[D]").astype("M8[s]")
                columns = {"time": time, "true": true[name][days], "planted": values}
                rows.append(pd.DataFrame(columns)[listed].assign(element=name, kind=kind))
            day += SPACING + int(rng.integers(365)) + 365 * ("year" in kind)
    changed = [
        replace(one, counts=one.grid.snap(spoilt[one.element][day_of[one.element] - first]))
        for one in series
    ]
    return changed, [table.assign(station=series[0].station) for table in rows]
