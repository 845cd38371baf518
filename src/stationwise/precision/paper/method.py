"""The paper's method from end to end: a series in, its decoding out."""

from collections.abc import Sequence

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.series import Series
from stationwise.precision.catalogue import paper_candidates, variable_of
from stationwise.precision.emission import consistency_subsets
from stationwise.precision.paper import _paths
from stationwise.precision.paper.selection import select
from stationwise.precision.protocol import Protocol, own_protocol
from stationwise.precision.result import DecodedSeries, Selection
from stationwise.precision.settings import Settings

# Every subset is fitted, so each further candidate doubles the work.
MOST_CANDIDATES = 10
# What the 95% interval of a transition (section 3) leaves out on each side.
TAIL = 0.025


def decode_paper(series: Series, settings: Settings) -> DecodedSeries:
    """Decode one series as Rhines et al. (2015) do in section 2."""
    candidates = paper_candidates(series.element, series.grid, settings.protocols)
    if len(candidates) > MOST_CANDIDATES:
        raise StationwiseError(
            f"The paper's method fits every subset of at most {MOST_CANDIDATES} candidates, but "
            f"{series.element} has {len(candidates)}: {', '.join(p.name for p in candidates)}. "
            "Give fewer with `--protocol`, or use `--method robust`."
        )
    subsets = consistency_subsets(candidates, series.grid, series.counts)
    evidence = variable_of(series.element, series.grid).informative(series.values)
    used = np.flatnonzero(evidence)[:: settings.thinning]
    if not len(used):
        return DecodedSeries.from_path(series, [own_protocol(series.grid)])

    symbols = subsets.symbols[used]
    allowed = ~(forbidden_transitions(candidates) & settings.forbid_transitions)
    model, path, criterion, score = select(symbols, subsets.emission, allowed, settings.seed)
    protocols = [candidates[state] for state in model.subset]
    names, transitions = tuple(map(str, protocols)), tuple(map(tuple, model.transitions.tolist()))
    selection = Selection(names, criterion, score, model.log_likelihood, transitions)
    if len(protocols) == 1:
        return DecodedSeries.from_path(series, protocols, selection=selection)

    emission = subsets.emission.take(model.subset, axis=1)
    chances = _paths.posterior(symbols, model.initial, model.transitions, emission)
    changes = np.flatnonzero(path[1:] != path[:-1]) + 1
    intervals = _paths.change_intervals(path, chances, changes, TAIL)
    if len(used) < len(series):
        possible = (emission > 0)[subsets.symbols] | ~evidence[:, None]
        source = _nearest_decoded(used, path, changes, possible)
        path, chances = path[source], chances[source]
        intervals = np.column_stack([used[intervals[:, 0] - 1] + 1, used[intervals[:, 1]]])
    return DecodedSeries.from_path(series, protocols, path, chances, intervals.tolist(), selection)


def forbidden_transitions(candidates: Sequence[Protocol]) -> Mask:
    """Section 2.4: marks the direct moves, either way, between 0.1F and a Celsius protocol."""
    ban = np.outer([p.spec == "0.1F" for p in candidates], [p.unit.name == "C" for p in candidates])
    return np.asarray(ban | ban.T)


def jensen_shannon(q: Floats, p: Floats) -> float:
    """Eq. 12, in bits: the Jensen-Shannon divergence of two columns of the emission matrix."""
    halves = (x[x > 0] @ np.log2(2 * x[x > 0] / (q + p)[x > 0]) / 2 for x in (q, p))
    return float(sum(halves))


def _nearest_decoded(used: Integers, path: Bytes, changes: Integers, possible: Mask) -> Integers:
    """For every value, the position among the `used` ones of that whose state it takes.

    A skipped value takes the state of the last decoded one. Just before a change it takes the new
    state instead, from the first value that the old state cannot give.
    """
    source = np.repeat(np.arange(len(used)), np.diff([0, *used[1:], len(possible)]))
    for change in changes:
        start, stop = used[change - 1] + 1, used[change]
        ruled_out = ~possible[start:stop, path[change - 1]]
        source[start:stop] += np.logical_or.accumulate(ruled_out)
    return source
