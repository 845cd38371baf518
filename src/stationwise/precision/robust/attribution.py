"""From the posterior of a chain with mixtures to eras, and to the protocol of each value."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask, Singles
from stationwise.model.series import Series
from stationwise.precision.result import CERTAIN, DecodedSeries, State
from stationwise.precision.robust import _emissions
from stationwise.precision.robust.eras import NEGLIGIBLE, label_eras
from stationwise.precision.robust.mixed_chain import MixedChain
from stationwise.precision.robust.mixtures import Mixture, candidates_for
from stationwise.precision.robust.preference import reported_preference

# Preimages whose ends differ by less than this many counts are the same.
SAME_END = 1e-6


def attribute(series: Series, chain: MixedChain) -> DecodedSeries | None:
    """One series' result, unless no era is mixed."""
    fit, steps, posterior = chain.fit, chain.steps, chain.posterior()
    # Each column's states, as pairs of a position in the catalogue and a digit preference.
    plain = candidates_for(fit.states).state
    members = [
        [(int(fit.states.protocol[state]), reported_preference(fit, state, fit.preference[state]))]
        for state in chain.single
    ]
    members += [
        [
            (int(number), reported_preference(fit, plain[number], weights))
            for number, weights in zip(
                m.protocols[m.followed], m.preference[m.followed], strict=True
            )
        ]
        for m in chain.mixtures
    ]
    listed = list(dict.fromkeys(state for column in members for state in column))
    followed = sorted({number for number, _ in listed})
    states = tuple(State(followed.index(number), digits) for number, digits in listed)
    protocol_of = np.array([state.protocol for state in states], np.uint8)
    places = [[listed.index(state) for state in column] for column in members]

    # A mixture's era is labelled as if its set of protocols were one more protocol.
    kinds, labels = list(dict.fromkeys(chain.kinds)), np.zeros((3, len(series)), np.uint8)
    columns = tuple(State(kinds.index(each)) for each in chain.kinds)
    eras = label_eras(posterior, steps, np.arange(len(columns), dtype=np.uint8), columns, labels)
    if all(len(kinds[era.protocol]) == 1 for era in eras):
        return None

    # The chance of each state of each column, given the column and the symbol.
    given = [np.ones((len(chain.examples), len(chain.single)))]
    given += [_split(mixture, chain) for mixture in chain.mixtures]
    pairs = np.array([(column, state) for column, own in enumerate(places) for state in own])
    chances = posterior, chain.symbols, np.hstack(given), pairs
    alike = _same_preimages(fit.tables.preimages[followed])
    result = []
    for era in eras:
        eligible = np.array([number in kinds[era.protocol] for number in followed])
        within = steps, chain.rows, era.start, era.stop
        held = _choose(*chances, *within, protocol_of, eligible, alike, labels)
        allowed = np.flatnonzero(eligible)
        share = (held[allowed] / held[allowed].sum()).round(4)
        order = np.argsort(-share, kind="stable")
        shares = tuple(zip(allowed[order].tolist(), share[order].tolist(), strict=True))
        result.append(era._replace(protocol=shares[0][0], mixture=shares if shares[1:] else ()))
    protocols = tuple(fit.states.protocols[number] for number in followed)
    return DecodedSeries(series, protocols, states, tuple(result), *labels)


def _split(mixture: Mixture, chain: MixedChain) -> Floats:
    """The chance of each of a mixture's protocols (columns) at each symbol, by Bayes' rule.

    A value that none can give, or that says nothing, has the shares of its class.
    """
    rows, where = chain.rows, chain.examples
    terms = mixture.terms(rows, where)[:, mixture.followed]
    silent = ~terms.any(axis=1) | ~chain.fit.tables.informative[rows[where]]
    terms[silent] = mixture.shares[mixture.cue.classify(where[silent])][:, mixture.followed]
    return np.asarray(terms / terms.sum(axis=1, keepdims=True))


@kernel
def _same_preimages(preimages: Floats) -> Bytes:
    """For each row and protocol (columns), the first protocol that has the same preimage."""
    lower, upper = preimages[:, _emissions.LOWER].T, preimages[:, _emissions.UPPER].T
    alike = np.empty(lower.shape, np.uint8)
    for row, own in np.ndindex(alike.shape):
        for other in range(own + 1):
            alike[row, own] = other
            gap = abs(lower[row, own] - lower[row, other]) + abs(
                upper[row, own] - upper[row, other]
            )
            if gap < SAME_END:
                break
    return alike


@kernel
def _choose(
    posterior: Singles, symbols: Int32s, given: Floats, pairs: Integers, steps: Int32s,
    rows: Int32s, start: int, stop: int, protocol: Bytes, eligible: Mask, alike: Bytes,
    labels: Bytes,
) -> Floats:  # fmt: skip
    """Label the values `start:stop` with their likeliest `eligible` state, rival and confidence.

    Protocols that give a value the same preimage are no rivals, and their chances add up. Returns
    the expected number of each protocol's values, which is rough where only one is eligible.
    """
    chance, pooled = np.zeros(len(protocol), np.float32), np.zeros(len(eligible))
    held, mixed, lead = np.zeros(len(eligible)), eligible.sum() > 1, 0
    for i in range(start, stop):
        t, row = np.uint32(steps[i]), np.uint32(rows[i])
        symbol = np.uint32(symbols[t] - 1)
        column, top = pairs[lead, 0], pairs[lead, 1]
        # Most values of a plain era are surely in the state of the one before.
        sure = posterior[t, column] * given[symbol, lead] > 1 - NEGLIGIBLE
        if sure and not mixed and eligible[protocol[top]]:
            labels[0, i], labels[1, i], labels[2, i] = top, top, CERTAIN
            held[protocol[top]] += 1
            continue
        chance[:], pooled[:], strongest = 0, 0, 0.0
        for pair in range(len(pairs)):
            part = posterior[t, np.uint32(pairs[pair, 0])] * given[symbol, pair]
            chance[np.uint32(pairs[pair, 1])] += part
            if part > strongest:
                lead, strongest = pair, part
        for k in range(len(protocol)):
            pooled[alike[row, protocol[k]]] += chance[k]
            held[protocol[k]] += chance[k]
        top, rival, best = 0, -1, (-1.0, np.float32(0))
        for k in range(len(protocol)):
            claim = pooled[alike[row, protocol[k]]], chance[k]
            if eligible[protocol[k]] and claim > best:
                top, best = k, claim
        confidence = int(best[0] * CERTAIN + 0.5)
        for k in range(len(protocol) if confidence < CERTAIN else 0):
            differs = alike[row, protocol[k]] != alike[row, protocol[top]]
            if differs and (rival < 0 or chance[k] > chance[rival]):
                rival = k
        labels[0, i], labels[1, i], labels[2, i] = top, rival if rival >= 0 else top, confidence
    return held
