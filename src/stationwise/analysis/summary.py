"""What a decoded archive looks like as a whole (Rhines et al. 2015, section 4.1).

A summary holds sums only, so those of any batches add up to that of the archive.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from stationwise.analysis.review import Finding, findings, review_table
from stationwise.model.arrays import Floats, Times
from stationwise.model.grid import Grid
from stationwise.precision.catalogue import variable_of
from stationwise.precision.posterior import DIGITS
from stationwise.precision.result import DecodedSeries

_TOTALS = ("series", "n", "misaligned", "mean_correction", "unexplained")


@dataclass(eq=False)
class Summary:
    """Sums over decoded series. `tables` makes them into what users see."""

    totals: dict[tuple[str, str], Floats] = field(default_factory=dict)
    """By element and unit: the sums behind `_TOTALS`."""
    digits: dict[str, Floats] = field(default_factory=dict)
    """By element: values by last digit, as archived and then as corrected."""
    protocols: Counter[tuple[str, str, int | None]] = field(default_factory=Counter)
    """Values by element, protocol and year. Undated values have no year."""
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def of(cls, decoded: Iterable[DecodedSeries]) -> Self:
        """Summarise some series."""
        summary = cls()
        alike: dict[tuple[str, Grid], list[Floats]] = defaultdict(list)
        for one in filter(len, decoded):
            element, grid = one.series.element, one.series.grid
            alike[element, grid].append(_used_rows(one))
            counts = np.array([1, len(one), one.misaligned, 0, one.unexplained], float)
            _add(summary.totals, {(element, grid.unit.name): counts})
            _count_protocols(one, summary.protocols)
            summary.findings += findings(one)
        for (element, grid), parts in alike.items():
            rows = np.concatenate(parts, axis=1)
            tally, archived, corrected, _, _ = rows
            moved = (tally * np.abs(corrected - archived)).sum()
            summary.totals[element, grid.unit.name][_TOTALS.index("mean_correction")] += moved
            least, most = variable_of(element, grid).bounds
            inside = rows.compress((archived > least) & (archived < most), axis=1)
            _add(summary.digits, {element: _last_digits(inside, float(grid.step))})
        return summary

    def merge(self, other: "Summary") -> None:
        """Add another summary to this one."""
        _add(self.totals, other.totals)
        _add(self.digits, other.digits)
        self.protocols.update(other.protocols)
        self.findings += other.findings

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, by the stem of their file's name."""
        counts = pd.DataFrame(
            [(*key, n) for key, n in self.protocols.items()],
            columns=["element", "protocol", "year", "n"],
        ).astype({"year": "Int64", "n": np.int64})
        overall = _shares(counts, ["element"]).sort_values(
            ["element", "n"], ascending=[True, False]
        )
        return {
            "overview": self._overview(),
            "protocols": overall.reset_index(drop=True),
            "protocols_by_year": _shares(counts, ["element", "year"]),
            "digits": self._digit_shares(),
            "review": review_table(self.findings),
        }

    def _overview(self) -> pd.DataFrame:
        rows = [
            (*key, int(series), int(n), *np.divide(sums, n))
            for key, (series, n, *sums) in sorted(self.totals.items())
        ]
        return pd.DataFrame(rows, columns=["element", "unit", *_TOTALS])

    def _digit_shares(self) -> pd.DataFrame:
        rows = [
            (element, digit, *shares)
            for element, counts in sorted(self.digits.items())
            if counts.any()
            for digit, shares in enumerate(counts.T / counts[0].sum())
        ]
        return pd.DataFrame(rows, columns=["element", "digit", "archived", "corrected"])

    def to_json(self) -> dict[str, Any]:
        """The sums as plain data."""
        return {
            "totals": [(*key, sums.tolist()) for key, sums in self.totals.items()],
            "digits": {element: counts.tolist() for element, counts in self.digits.items()},
            "protocols": [(*key, n) for key, n in self.protocols.items()],
            "findings": self.findings,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            {(element, unit): np.array(sums) for element, unit, sums in stored["totals"]},
            {element: np.array(counts) for element, counts in stored["digits"].items()},
            Counter({(element, name, year): n for element, name, year, n in stored["protocols"]}),
            [Finding(*finding) for finding in stored["findings"]],
        )


def _add(sums: dict[Any, Floats], more: dict[Any, Floats]) -> None:
    for key, amounts in more.items():
        sums[key] = sums.get(key, 0) + amounts


def _used_rows(one: DecodedSeries) -> Floats:
    """The tally, archived value, corrected value and preimage of each row that has values."""
    lookup = one.lookup
    columns = np.array([one.tally, lookup.archived, lookup.corrected, lookup.lower, lookup.upper])
    return columns.take(one.tally.nonzero()[0], axis=1)


def _last_digits(rows: Floats, step: float) -> Floats:
    """Figure 1a. A corrected value is spread over the archive's cells that its preimage covers."""
    tally, (archived, _, lower, upper) = rows[0], rows[1:] / step
    digit = np.rint(np.abs(archived)).astype(np.intp) % DIGITS
    density = tally / (upper - lower)
    spread = _length_by_digit(np.concatenate([upper, lower]), np.concatenate([density, -density]))
    return np.stack([np.bincount(digit, tally, DIGITS), spread])


def _length_by_digit(ends: Floats, weights: Floats) -> Floats:
    """For each last digit, how much of the way from zero to `ends` rounds to that digit.

    The lengths are weighted and summed, and are negative below zero. The result for an interval is
    therefore that for its upper end less that for its lower end.
    """
    weights, reach = weights * np.sign(ends), np.abs(ends) + 0.5
    cell = reach.astype(np.intp)
    laps, digit = cell // DIGITS, cell % DIGITS
    stopped = np.bincount(digit, weights, DIGITS)
    passed = (weights * laps).sum() + stopped.sum() - stopped.cumsum()
    length: Floats = passed + np.bincount(digit, weights * (reach - cell), DIGITS)
    # Only half of zero's cell lies on either side of zero.
    length[0] -= stopped.sum() / 2
    return length


def _count_protocols(one: DecodedSeries, counts: Counter[tuple[str, str, int | None]]) -> None:
    element, time = one.series.element, one.series.time
    first, last = time.take([0, -1]).astype("datetime64[Y]").view(np.int64).tolist()
    starts = time.searchsorted(_new_years(first, last))
    for era in one.eras:
        within = np.minimum(np.maximum(starts, era.start), era.stop)
        for number in era.shares:
            name, before = one.protocols[number].name, within
            if era.mixture:
                own = np.flatnonzero(one.protocol_at(slice(era.start, era.stop)) == number)
                before = own.searchsorted(within - era.start)
            for year, (start, stop) in enumerate(pairwise(before.tolist()), 1970 + first):
                if stop > start:
                    counts[element, name, year if one.series.dated else None] += stop - start


@lru_cache(maxsize=1024)
def _new_years(first: int, last: int) -> Times:
    """The start of each of these years, counted from 1970, and of the next."""
    return np.arange(first, last + 2).astype("datetime64[Y]").astype("datetime64[s]")


def _shares(counts: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    table = counts.groupby([*within, "protocol"], as_index=False)["n"].sum()
    return table.assign(share=table["n"] / table.groupby(within)["n"].transform("sum"))
