"""One decoded series, as plain data."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask
from stationwise.model.grid import Grid
from stationwise.model.series import Series
from stationwise.precision.catalogue import Variable, variable_of
from stationwise.precision.density import smoothed_density
from stationwise.precision.posterior import DIGITS, Posterior, mixture
from stationwise.precision.preimage import Preimages, Span
from stationwise.precision.protocol import Protocol, own_protocol

Selector = slice | NDArray[np.integer] | Mask

UNEXPLAINED = "unexplained"
# A probability is stored in one byte, as a number of 250ths. Nearly all are 1, and compress well.
CERTAIN = 250
# A correction below this share of the archive's step is the noise of floating point.
NEGLIGIBLE_SHIFT = 1e-6
# A protocol with less than this share of a mixed era is no part of the station's practice.
MINOR_SHARE = 0.1
PER_VALUE_ARRAYS = ("state", "rival", "confidence")


class State(NamedTuple):
    """A protocol, and the observer's digit preference in following it."""

    protocol: int
    """A position in `DecodedSeries.protocols`."""
    preference: tuple[float, ...] | None = None
    """How often each last digit of the reading is written, against 1 for no preference."""


class Era(NamedTuple):
    """The values `start:stop`, which follow one protocol or one mixture of them."""

    protocol: int
    """A position in `DecodedSeries.protocols`; in a mixture, that of the commonest."""
    start: int
    stop: int
    earliest: int
    latest: int
    """The 95% interval of `start`, both ends included."""
    mixture: tuple[tuple[int, float], ...] = ()
    """The protocols that interleave, each with its expected share, the commonest first."""

    @property
    def shares(self) -> dict[int, float]:
        """The share of each of the era's protocols, whether it has one or several."""
        return dict(self.mixture) or {self.protocol: 1.0}

    @property
    def size(self) -> int:
        """How many values the era has."""
        return self.stop - self.start


@dataclass(frozen=True)
class Selection:
    """The model that the paper's method chose."""

    selected: tuple[str, ...]
    criterion: str
    """BIC or mBIC."""
    score: float
    log_likelihood: float
    transitions: tuple[tuple[float, ...], ...]
    """From (rows) and to (columns) the selected protocols."""


@dataclass(frozen=True, eq=False)
class Lookup:
    """A row for each protocol and archived count. Values are in the archive's unit."""

    protocol: Bytes
    """The value's protocol, as a position in `DecodedSeries.protocols`."""
    off_lattice: Mask
    """The protocol cannot give this count, which is left as archived."""
    archived: Floats
    reading: Floats
    """In the protocol's unit; NaN for an off-lattice value, and where the data allow several."""
    corrected: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False, repr=False)
class DecodedSeries:
    """A series with the protocol behind each value.

    Any column of `lookup`, indexed by `row`, gives that column for every value.
    """

    series: Series
    protocols: tuple[Protocol, ...]
    """Those of the eras, and those that are next likeliest somewhere."""
    states: tuple[State, ...]
    eras: tuple[Era, ...]
    state: Bytes
    """For each value, a position in `states`."""
    rival: Bytes
    """The likeliest state of another protocol, or `state` itself where there is no doubt."""
    confidence: Bytes
    """The probability of the decoded protocol, in `CERTAIN`ths."""
    note: str = ""
    """Says so if the series is derived, or too short to tell."""
    selection: Selection | None = None
    unanchored: tuple[int, ...] = ()
    """Positions in `protocols` of lattices whose step the data fix, but not their origin."""

    @classmethod
    def from_path(
        cls,
        series: Series,
        protocols: Sequence[Protocol],
        path: NDArray[np.integer] | int = 0,
        posterior: NDArray[np.floating] | None = None,
        intervals: Sequence[tuple[int, int]] | None = None,
        selection: Selection | None = None,
    ) -> Self:
        """Assemble a result from each value's position in `protocols`, by default the first.

        `posterior` is values by protocols. `intervals` has, for each change in `path`, the
        earliest and latest position of the new era's first value. Without them all is certain.
        """
        state = rival = np.full(len(series), path, np.uint8)
        confidence = np.full(len(series), CERTAIN, np.uint8)
        if posterior is not None:
            own = np.take_along_axis(posterior, state[:, None], axis=1)[:, 0]
            confidence = np.rint(own * CERTAIN).astype(np.uint8)
            doubted = np.flatnonzero(confidence < CERTAIN)
            others = np.where(state[doubted, None] == range(len(protocols)), -1, posterior[doubted])
            rival = state.copy()
            rival[doubted] = others.argmax(axis=1)
        changes = (np.flatnonzero(state[1:] != state[:-1]) + 1).tolist()
        spans = [(0, 0), *(zip(changes, changes, strict=True) if intervals is None else intervals)]
        bounds = zip(pairwise([0, *changes, len(state)]), spans, strict=True)
        eras = tuple(
            Era(int(state[a]), a, b, int(first), int(last))
            for (a, b), (first, last) in bounds
            if b > a
        )
        states = tuple(map(State, range(len(protocols))))
        return cls(series, tuple(protocols), states, eras, state, rival, confidence, "", selection)

    @property
    def variable(self) -> Variable:
        """The kind of measurement."""
        return variable_of(self.series.element, self.series.grid)

    @cached_property
    def _span(self) -> Span:
        return Span.covering(self.series.grid, self.series.counts)

    @cached_property
    def _tables(self) -> list[Preimages]:
        return [self._span.preimages(protocol) for protocol in self.protocols]

    @cached_property
    def lookup(self) -> Lookup:
        """The small table that `row` points into."""
        span, variable = self._span, self.variable
        if span.pages:
            rows = span.within_pages
            paged = (_paged_columns(p, variable, span.grid, *span.pages) for p in self.protocols)
            parts = [columns[:, rows] for columns in paged]
        else:
            parts = [_columns(protocol, variable, span) for protocol in self.protocols]
        likelihood, archived, reading, *preimage = np.concatenate(parts, axis=1)
        for number in self.unanchored:
            reading[number * len(span) : (number + 1) * len(span)] = np.nan
        protocol = np.arange(len(parts), dtype=np.uint8).repeat(len(span))
        return Lookup(protocol, likelihood == 0, archived, reading, *preimage)

    @cached_property
    def _rows_and_tally(self) -> tuple[Int32s, Integers]:
        rows, size = self._span.rows(self.series.counts), len(self._span)
        offsets = np.array([state.protocol * size for state in self.states], np.int32)
        tally = np.zeros(len(self.protocols) * size, np.int64)
        _add_offsets(rows, self.state, offsets, tally)
        return rows, tally

    @property
    def row(self) -> Int32s:
        """Each value's row of `lookup`."""
        return self._rows_and_tally[0]

    @property
    def tally(self) -> Integers:
        """How many values each row of `lookup` has."""
        return self._rows_and_tally[1]

    @property
    def off_lattice(self) -> Mask:
        """Marks the values that no protocol of their era can explain."""
        return self.lookup.off_lattice.take(self.row)

    @cached_property
    def unexplained(self) -> int:
        """How many values are off the lattice of their era's protocol."""
        return int(self.tally @ self.lookup.off_lattice)

    @cached_property
    def misaligned(self) -> int:
        """How many values the correction moves."""
        shift = abs(self.lookup.corrected - self.lookup.archived)
        return int(self.tally @ (shift > NEGLIGIBLE_SHIFT * float(self.series.grid.step)))

    @property
    def corrected(self) -> Floats:
        """The centre of each value's preimage, with any shift from homogenisation."""
        centre, shift = self.lookup.corrected.take(self.row), self.series.shift
        return centre if shift is None else centre + shift

    @property
    def probability(self) -> Floats:
        """The probability of each value's decoded protocol."""
        return self.confidence / CERTAIN

    @property
    def changes(self) -> tuple[Era, ...]:
        """The eras that begin with a new unit or step, and not merely a new rounding rule."""
        practice = [
            {self.protocols[p].practice for p, share in era.shares.items() if share >= MINOR_SHARE}
            for era in self.eras
        ]
        return tuple(era for i, era in enumerate(self.eras) if i and practice[i] != practice[i - 1])

    @property
    def followed(self) -> list[int]:
        """The positions in `protocols` of those that the eras follow, in order of appearance."""
        return list(dict.fromkeys(number for era in self.eras for number in era.shares))

    def name_of(self, era: Era) -> str:
        """The name of an era's protocol, or of its mixture: `1F & 1C`."""
        return " & ".join(self.protocols[number].name for number in era.shares)

    def protocol_at(self, where: Selector = slice(None)) -> Bytes:
        """Each value's own protocol, as a position in `protocols`."""
        return np.array([state.protocol for state in self.states], np.uint8)[self.state[where]]

    def share_read_above(self, threshold: Fraction, *, inclusive: bool) -> Floats:
        """For each row of `lookup`, the share of its possible readings above `threshold`.

        The threshold is in the archive's unit, and the comparison is exact. An off-lattice
        value counts as read on the archive's grid.
        """
        grid = self.series.grid

        def share(protocol: Protocol, table: Preimages) -> Floats:
            least = protocol.conversion(grid.unit).least_above(threshold, inclusive=inclusive)
            above = (table.last + 1 - float(least)) / np.maximum(table.degeneracy, 1)
            return np.asarray(above.clip(0, 1))

        as_archived = share(own_protocol(grid), self._span.preimages(own_protocol(grid)))
        pairs = zip(self.protocols, self._tables, strict=True)
        shares = [np.where(t.likelihood > 0, share(p, t), as_archived) for p, t in pairs]
        return np.concatenate(shares)

    def posterior(self, where: Selector = slice(None)) -> Posterior:
        """The posterior distribution of the true values at `where`.

        It includes the uncertainty of the protocol, and the chance that a preferred digit stands
        for its neighbours. A dry day or a calm is exactly zero, and a trace lies just above it.
        Saturated air is exactly 100%.
        """
        series, states = self.series, len(self.states)
        trace = 0 if series.trace is None else series.trace[where]
        shape = (2, states, states, CERTAIN + 1, len(self._span))
        columns = trace, self.state[where], self.rival[where], self.confidence[where]
        keys = np.ravel_multi_index((*columns, self._span.rows(series.counts[where])), shape)
        # Hashing finds the few distinct keys several times faster than sorting would.
        index, distinct = pd.factorize(keys, sort=True, size_hint=len(self._span))
        traced, state, rival, confidence, row = np.unravel_index(distinct, shape)
        own, other = self._mixtures(state, row), self._mixtures(rival, row)
        own[2] *= confidence[:, None] / CERTAIN
        other[2] *= 1 - confidence[:, None] / CERTAIN
        both = np.concatenate([own, other], axis=2)
        # Each row's heaviest intervals come first, so that the empty columns can be dropped.
        filled = np.count_nonzero(both[2], axis=1).max(initial=1)
        order = np.argsort(-both[2], axis=1, kind="stable")[None, :, :filled]
        lower, upper, weight = np.take_along_axis(both, order, axis=2)
        least, most = self.variable.bounds
        if math.isfinite(least):
            archived = series.grid.values(self._span.counts[row])[:, None]
            ceiling = np.where((archived == least) & (traced[:, None] == 0), least, most)
            floor = np.where(archived == most, most, least)
            inside = (least <= archived) & (archived <= most)
            lower, upper = (np.where(inside, x.clip(floor, ceiling), x) for x in (lower, upper))
        posterior = Posterior(index, lower, upper, weight, self.variable.period)
        return posterior if series.shift is None else posterior.shifted(series.shift[where])

    def _mixtures(self, state: Integers, row: Integers) -> Floats:
        """Lower ends, upper ends and weights, for pairs of a state and a row of the span."""
        parts = {k: self._mixture(self.states[k], row[state == k]) for k in np.unique(state)}
        stacked = np.zeros((3, len(row), max((x.shape[2] for x in parts.values()), default=1)))
        for chosen, part in parts.items():
            stacked[:, state == chosen, : part.shape[2]] = part
        return stacked

    def _mixture(self, state: State, row: Integers) -> Floats:
        table = self._tables[state.protocol][row]
        if state.preference is None:
            return np.stack([table.lower, table.upper, np.ones(len(row))])[..., None]
        grid = self.series.grid
        step = self.protocols[state.protocol].step_in(grid.unit)
        informative = self.variable.informative(grid.values(self._span.counts[row]))
        as_written = (table.likelihood == 0) | ~informative
        return mixture(table, step, state.preference, self._density, as_written)

    def _density(self, values: Floats) -> Floats:
        """The density of true values at `values`; flat if they are too scattered to estimate it."""
        if not self._span.pages:
            return np.ones_like(values)
        return np.asarray(np.interp(values, *self._density_curve))

    @cached_property
    def _density_curve(self) -> tuple[Floats, Floats]:
        grid, span = self.series.grid, self._span
        archived, cell = grid.values(span.counts), float(grid.step)
        histogram = self.tally.reshape(-1, len(span)).sum(axis=0, dtype=float)
        histogram *= self.variable.informative(archived)
        coarsest = max(self.protocols[number].step_in(grid.unit) for number in self.followed) / cell
        # Where nothing was observed, the density goes on falling for ten steps.
        margin = min(round(DIGITS * coarsest), len(span)) if self.variable.unbounded else 0
        places = archived[0] + cell * np.arange(-margin, len(span) + margin)
        return places, smoothed_density(np.pad(histogram, margin), coarsest)

    def to_json(self) -> dict[str, Any]:
        """Everything but the series and the `PER_VALUE_ARRAYS`, as plain data."""
        return {
            "protocols": [protocol.spec for protocol in self.protocols],
            "states": self.states,
            "eras": self.eras,
            "note": self.note,
            "selection": asdict(self.selection) if self.selection else None,
            "unanchored": self.unanchored,
        }

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], series: Series, state: Bytes, rival: Bytes, confidence: Bytes
    ) -> Self:
        """The inverse of `to_json`."""
        selection = stored["selection"]
        if selection:
            rows = tuple(map(tuple, selection["transitions"]))
            selected = tuple(selection["selected"])
            selection = Selection(**{**selection, "selected": selected, "transitions": rows})
        protocols = tuple(map(Protocol, stored["protocols"]))
        states = tuple(
            State(number, digits and tuple(digits)) for number, digits in stored["states"]
        )
        listed = (Era(*era) for era in stored["eras"])
        eras = tuple(
            era._replace(mixture=tuple(era.shares.items()) if era.mixture else ()) for era in listed
        )
        # Format 1 has no such entry.
        rest = stored["note"], selection, tuple(stored.get("unanchored", ()))
        return cls(series, protocols, states, eras, state, rival, confidence, *rest)

    def __len__(self) -> int:
        return len(self.series)

    def __repr__(self) -> str:
        history = ", ".join(map(self.name_of, self.eras))
        return f"<DecodedSeries {self.series.station} {self.series.element}: {history}>"


def _columns(protocol: Protocol, variable: Variable, span: Span) -> Floats:
    """A protocol's likelihood, and then its numbers in the order of `Lookup`, for each count."""
    table, archived = span.preimages(protocol), span.grid.values(span.counts)
    corrected, lower, upper = table.corrected, table.lower, table.upper
    least, most = variable.bounds
    if math.isfinite(least):
        corrected = np.where((archived == least) | (archived == most), archived, corrected)
        lower = np.where(archived >= least, np.maximum(lower, least), lower)
        upper = np.where(archived <= most, np.minimum(upper, most), upper)
    return np.stack([table.likelihood, archived, table.reading, corrected, lower, upper])


@lru_cache(maxsize=256)
def _paged_columns(
    protocol: Protocol, variable: Variable, grid: Grid, low: int, high: int
) -> Floats:
    return _columns(protocol, variable, Span.of_pages(grid, low, high))


@kernel
def _add_offsets(rows: Int32s, state: Bytes, offsets: Int32s, tally: Integers) -> None:
    """Move each row to its state's part of the lookup table, and count the values in each row."""
    for i in range(len(rows)):
        rows[i] += offsets[state[i]]
        tally[np.uint32(rows[i])] += 1
