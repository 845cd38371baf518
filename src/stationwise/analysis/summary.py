"""What a decoded archive looks like as a whole (Rhines et al. 2015, section 4.1).

A summary holds sums only, so those of any batches add up to that of the archive.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from stationwise.analysis.review import Finding, findings, review_table
from stationwise.model.arrays import Floats, Integers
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
        for one in filter(len, decoded):
            element, used = one.series.element, one.tally.nonzero()[0]
            _add(summary.totals, {(element, one.series.grid.unit.name): _totals(one, used)})
            _add(summary.digits, {element: _last_digits(one, used)})
            _count_protocols(one, summary.protocols)
            summary.findings += findings(one)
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


def _totals(one: DecodedSeries, used: Integers) -> Floats:
    lookup, tally = one.lookup, one.tally[used]
    shift = np.abs(lookup.corrected[used] - lookup.archived[used])
    return np.array([1, len(one), one.misaligned, (tally * shift).sum(), one.unexplained])


def _last_digits(one: DecodedSeries, used: Integers) -> Floats:
    """Figure 1a. A corrected value is spread over the archive's cells that its preimage covers."""
    lookup, step = one.lookup, float(one.series.grid.step)
    least, most = one.variable.bounds
    archived = lookup.archived[used]
    used = used[(archived > least) & (archived < most)]
    tally = one.tally[used]
    digit = np.rint(np.abs(lookup.archived[used]) / step).astype(np.intp) % DIGITS
    lower, upper = lookup.lower[used] / step, lookup.upper[used] / step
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
    first, last = time[[0, -1]].astype("datetime64[Y]")
    starts = np.searchsorted(time, np.arange(first, last + 2).astype(time.dtype))
    first_year = int(first.astype(int)) + 1970
    for era in one.eras:
        within = np.minimum(np.maximum(starts, era.start), era.stop)
        for number in era.shares:
            name, before = one.protocols[number].name, within
            if era.mixture:
                own = np.flatnonzero(one.protocol_at(slice(era.start, era.stop)) == number)
                before = own.searchsorted(within - era.start)
            sizes = before[1:] - before[:-1]
            for year in sizes.nonzero()[0].tolist():
                key = element, name, first_year + year if one.series.dated else None
                counts[key] += int(sizes[year])


def _shares(counts: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    table = counts.groupby([*within, "protocol"], as_index=False)["n"].sum()
    return table.assign(share=table["n"] / table.groupby(within)["n"].transform("sum"))
