"""The Markov chain: its time steps, and the passes over them.

At each step the chain stays, or with a small hazard draws a new state from the prior. That
transition matrix is diagonal plus rank one, so a step costs O(states), not O(states²).
"""

import math

import numpy as np

from stationwise._runtime import kernel, vector_kernel
from stationwise.model.arrays import Bytes, Int32s, Integers, Mask, Singles

# Kernels index with unsigned numbers where they can, which spares a test for negative ones.

# Symbol 0 is a step without evidence. A table's row r has the symbol 2r + 2, or 2r + 3 for a value
# that equals the two before it.
NO_EVIDENCE = 0
# Scores are log-likelihoods in fixed point. The low byte is left free for the state's number, so
# that one vectorised maximum finds both the best score and its state.
STATE_BITS = 8
MOST_STATES = 1 << STATE_BITS
STATE_MASK = MOST_STATES - 1
SCORE_PER_NAT, LOWEST_SCORE = 1 << 20, -(1 << 30)

# The hazard is the chance of a change. We assume one change in thirty years, and one in twenty
# events, where an event is a gap of over twenty days or a change of the source flag.
HAZARD_PER_SECOND = 1 / (30 * 365.25 * 86400)
SHORTEST_GAP = 20 * 86400
HAZARD_AT_EVENT = 0.05
# A record with many events is expected to have only this many changes at all of them together.
CHANGES_AT_EVENTS = 1.0
# Even after decades without values a change costs something, and between values that are seconds
# apart the hazard must not vanish in single precision.
GREATEST_HAZARD, LEAST_HAZARD = 0.2, 1e-7


@kernel
def interleave(first: Integers, second: Integers) -> tuple[Integers, Int32s, Int32s]:
    """Merge two increasing series of times. Also gives the step at which each of their times is."""
    time = np.empty(len(first) + len(second), np.int64)
    steps = np.empty(len(time), np.int32)
    i = j = size = 0
    never = np.iinfo(np.int64).max
    while i < len(first) or j < len(second):
        one = first[np.uint32(i)] if i < len(first) else never
        other = second[np.uint32(j)] if j < len(second) else never
        time[np.uint32(size)] = min(one, other)
        if one <= other:
            steps[np.uint32(i)] = size
            i += 1
        if other <= one:
            steps[np.uint32(len(first) + j)] = size
            j += 1
        size += 1
    return time[:size], steps[: len(first)], steps[len(first) :]


@kernel
def write_symbols(rows: Int32s, steps: Int32s, informative: Mask, symbols: Int32s) -> None:
    """Each value's symbol. The third and later values of a run of equal ones have their own."""
    last = before = -1
    for i in range(len(rows)):
        row = rows[i]
        repeat = (row == last) & (row == before)
        symbols[np.uint32(steps[i])] = (2 * row + 2 + repeat) * informative[np.uint32(row)]
        before, last = last, row


@kernel
def gap_hazard(time: Integers) -> Singles:
    """The chance h of a change before each step, from the time that has passed."""
    hazard, gaps = np.empty(len(time), np.float32), 1
    for t in range(1, len(time)):
        gaps += time[t] - time[t - 1] > SHORTEST_GAP
    at_gap = min(HAZARD_AT_EVENT, CHANGES_AT_EVENTS / gaps)
    for t in range(1, len(time)):
        elapsed = time[t] - time[t - 1]
        chance = elapsed * HAZARD_PER_SECOND + at_gap * (elapsed > SHORTEST_GAP)
        hazard[t] = max(LEAST_HAZARD, min(chance, GREATEST_HAZARD))
    hazard[0] = 1
    return hazard


@kernel
def add_source_hazard(source: Bytes, steps: Int32s, hazard: Singles) -> None:
    """Raise the chance of a change wherever the source flag changes."""
    switches = 0
    for i in range(1, len(source)):
        switches += source[i] != source[i - 1]
    for i in range(1, len(source) if switches else 0):
        if source[i] != source[i - 1]:
            at_switch = min(HAZARD_AT_EVENT, CHANGES_AT_EVENTS / switches)
            hazard[steps[i]] = max(hazard[steps[i]], at_switch)


@kernel
def viterbi(
    symbols: Int32s, hazard: Singles, scores: Int32s, entry: Int32s, discount: float
) -> tuple[Bytes, Int32s]:
    """The likeliest paths, if each change costs `discount` less log-likelihood than it should.

    The best path up to each step ends in the state `winner`, which it entered at `began`. With
    these transitions no other back-pointers are needed. `entry` holds the states' log priors, with
    their numbers in the low byte.
    """
    winner, began = np.empty(len(symbols), np.uint8), np.empty(len(symbols), np.int32)
    # As parts of one array, these are known not to overlap, which is then not checked at each step.
    work = np.zeros(3 * MOST_STATES, np.int32)
    score, since, entering = work, work[MOST_STATES:], work[2 * MOST_STATES :]
    for k in range(len(entry)):
        score[k] = entering[k] = entry[k]
    # The best score at a step is that of staying or that of entering afresh. Each is known before
    # the step begins, so that it need not wait for the maximum over the step before.
    afresh = np.empty(len(scores), np.int32)
    for symbol in range(len(scores)):
        best = np.int32(LOWEST_SCORE)
        for k in range(len(entry)):
            best = max(best, np.int32(entry[k] + scores[symbol, k]))
        afresh[symbol] = best
    best, staying, chance, cost = np.int32(0), afresh[symbols[0]], np.float32(1), np.int32(0)
    for t in range(len(symbols)):
        if hazard[t] != chance:
            chance = hazard[t]
            penalty = max(1.0, -math.log(chance) - discount)
            cost = np.int32(int(penalty * SCORE_PER_NAT) & ~STATE_MASK)
        now, top = np.int32(t), np.int32(best & ~STATE_MASK)
        own, following = np.uint32(symbols[t]), np.uint32(symbols[min(t + 1, len(symbols) - 1)])
        best = max(np.int32(staying - top), np.int32(afresh[own] - cost))
        staying = np.int32(LOWEST_SCORE)
        for k in range(len(entry)):
            stay, jump = np.int32(score[k] - top), np.int32(entering[k] - cost)
            # `now` if jump > stay, written without a branch so that the loop vectorises.
            since[k] = max(since[k], np.int32(now & (np.int32(stay - jump) >> 31)))
            score[k] = reached = np.int32(max(stay, jump) + scores[own, k])
            staying = max(staying, np.int32(reached + scores[following, k]))
        winner[t], began[t] = best & STATE_MASK, since[np.uint8(best)]
    return winner, began


@kernel
def trace_back(
    symbols: Int32s, winner: Bytes, began: Int32s, scores: Int32s, entry: Int32s, margin: float
) -> tuple[Int32s, Int32s, Mask]:
    """Walk the best path backwards, one run of a state at a time.

    Returns the last step of each run, how often each state emits each symbol, and which states are
    plausible: within `margin` of the best log-likelihood on some run. A state that fits a run
    exactly as its own does is not, so a station that never freezes is `1F` and not `1F-trunc`.
    """
    ends, tally = np.empty(len(symbols), np.int32), np.zeros((len(entry), len(scores)), np.int32)
    times, seen = np.zeros(len(scores), np.int64), np.zeros(len(scores), np.int64)
    total, plausible = np.zeros(len(entry), np.int64), np.zeros(len(entry), np.bool_)
    stop, runs = len(symbols), 0
    while stop:
        own, ends[runs] = winner[stop - 1], stop - 1
        distinct = 0
        for t in range(np.uint32(began[stop - 1]), np.uint32(stop)):
            symbol = np.uint32(symbols[t])
            if not times[symbol]:
                seen[distinct], distinct = symbol, distinct + 1
            times[symbol] += 1
        for k in range(len(entry)):
            total[k] = entry[k]
        for i in range(distinct):
            number, times[seen[i]] = times[seen[i]], 0
            tally[own, seen[i]] += number
            for k in range(len(entry)):
                total[k] += number * scores[seen[i], k]
        for k in range(len(entry)):
            alike = total[k] - entry[k] == total[own] - entry[own] != 0
            close = total[k] >= total[own] - margin * SCORE_PER_NAT
            plausible[k] |= k == own or (close and not alike)
        stop, runs = began[stop - 1], runs + 1
    return ends[:runs], tally, plausible


def forward_backward(
    own: tuple[Int32s, Singles],
    partner: tuple[Int32s, Singles] | None,
    hazard: Singles,
    prior: Singles,
) -> Singles:
    """The posterior of each state (columns) at each step, under A = (1 - h) I + h 1 πᵀ.

    That is the transition equation of the manual, with the `hazard` h and the `prior` π.
    A series and any partner each come as their symbols and their emissions.
    """
    partner = partner or (np.full_like(own[0], NO_EVIDENCE), own[1])
    posterior = np.empty((len(hazard), len(prior)), np.float32)
    _both_passes(*own, *partner, hazard, prior, np.zeros_like(prior), posterior)
    return posterior


@vector_kernel
def _both_passes(
    symbols: Int32s, emissions: Singles, partner_symbols: Int32s, partner_emissions: Singles,
    hazard: Singles, prior: Singles, ahead: Singles, posterior: Singles,
) -> None:  # fmt: skip
    steps, states = posterior.shape
    total = one = np.float32(1)
    for t in range(steps):
        stay, jump = (one - hazard[t]) / total, hazard[t]
        first, second = np.uint32(symbols[t]), np.uint32(partner_symbols[t])
        total = np.float32(0)
        for k in range(states):
            emitted = emissions[first, k] * partner_emissions[second, k]
            posterior[t, k] = ahead[k] = reached = (ahead[k] * stay + jump * prior[k]) * emitted
            total += reached
    stay, jump = np.float32(0), one
    for t in range(steps - 1, -1, -1):
        first, second = np.uint32(symbols[t]), np.uint32(partner_symbols[t])
        total = afresh = np.float32(0)
        for k in range(states):
            later = ahead[k] * stay + jump
            posterior[t, k] = both = posterior[t, k] * later
            ahead[k] = emitted = later * emissions[first, k] * partner_emissions[second, k]
            total += both
            afresh += emitted * prior[k]
        for k in range(states):
            posterior[t, k] *= one / total
        stay, jump = (one - hazard[t]) / afresh, hazard[t]
