"""From the posterior of a chain with mixtures to eras, and to the protocol of each value."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask, Singles
from stationwise.model.series import Series
from stationwise.precision.result import CERTAIN, DecodedSeries, State
from stationwise.precision.robust import _emissions
from stationwise.precision.robust.eras import label_eras
from stationwise.precision.robust.fit import Fit
from stationwise.precision.robust.mixtures import Mixture, candidates_for
from stationwise.precision.robust.preference import reported_preference

# Preimages whose ends differ by less than this many counts are the same.
SAME_END = 1e-6


def attribute(
    series: Series,
    fit: Fit,
    steps: Int32s,
    rows: Int32s,
    single: Integers,
    mixtures: list[Mixture],
    posterior: Singles,
) -> DecodedSeries | None:
    """One series' result, unless no era is mixed.

    The columns of `posterior` are the `single` states of the fit, and then the `mixtures`.
    """
    # Each column's states, as pairs of a position in the catalogue and a digit preference.
    plain = candidates_for(fit.states).state
    members = [
        [(int(fit.states.protocol[state]), reported_preference(fit, state, fit.preference[state]))]
        for state in single
    ]
    members += [
        [
            (int(number), reported_preference(fit, plain[number], weights))
            for number, weights in zip(
                m.protocols[m.followed], m.preference[m.followed], strict=True
            )
        ]
        for m in mixtures
    ]
    listed = list(dict.fromkeys(state for column in members for state in column))
    followed = sorted({number for number, _ in listed})
    states = tuple(State(followed.index(number), digits) for number, digits in listed)
    protocol_of = np.array([state.protocol for state in states], np.uint8)
    places = [[listed.index(state) for state in column] for column in members]

    # A mixture's era is labelled as if its set of protocols were one more protocol.
    sets = [frozenset(protocol_of[own].tolist()) for own in places]
    kinds, labels = list(dict.fromkeys(sets)), np.zeros((3, len(series)), np.uint8)
    columns = tuple(State(kinds.index(each)) for each in sets)
    eras = label_eras(posterior, steps, np.arange(len(sets), dtype=np.uint8), columns, labels)
    if all(len(kinds[era.protocol]) == 1 for era in eras):
        return None

    chance = np.zeros((len(series), len(states)), np.float32)
    for column, own in enumerate(places):
        given = 1 if len(own) == 1 else _split(mixtures[column - len(single)], fit, rows)
        chance[:, own] += posterior[steps, column, None] * given
    preimages = fit.tables.preimages[followed]
    result = []
    for era in eras:
        within, allowed = slice(era.start, era.stop), sorted(kinds[era.protocol])
        own_labels, eligible = np.zeros((3, era.size), np.uint8), np.isin(protocol_of, allowed)
        _choose(chance[within], rows[within], protocol_of, eligible, preimages, own_labels)
        labels[:, within] = own_labels
        held = np.bincount(protocol_of, chance[within].sum(axis=0, dtype=float))[allowed]
        shares = sorted(
            zip(allowed, (held / held.sum()).round(4).tolist(), strict=True),
            key=lambda pair: -pair[1],
        )
        result.append(
            era._replace(protocol=shares[0][0], mixture=tuple(shares) * (len(shares) > 1))
        )
    protocols = tuple(fit.states.protocols[number] for number in followed)
    return DecodedSeries(series, protocols, states, tuple(result), *labels)


def _split(mixture: Mixture, fit: Fit, rows: Int32s) -> Floats:
    """The chance of each of a mixture's protocols (columns) at each value, by Bayes' rule.

    A value that none can give, or that says nothing, has the shares of its class.
    """
    terms = mixture.terms(rows, np.arange(len(rows)))[:, mixture.followed]
    silent = ~terms.any(axis=1) | ~fit.tables.informative[rows]
    terms[silent] = mixture.shares[mixture.cue.classes[silent]][:, mixture.followed]
    return np.asarray(terms / terms.sum(axis=1, keepdims=True))


@kernel
def _choose(
    chance: Singles, rows: Int32s, protocol: Bytes, eligible: Mask, preimages: Floats, labels: Bytes
) -> None:
    """Fill `labels` with each value's likeliest `eligible` state, its rival and its confidence.

    Protocols that give a value the same preimage are no rivals, and their chances add up.
    """
    pooled = np.zeros(len(protocol))
    for i in range(len(rows)):
        lower = preimages[:, _emissions.LOWER, rows[i]]
        upper = preimages[:, _emissions.UPPER, rows[i]]
        top = rival = -1
        for k in range(len(protocol)):
            pooled[k] = 0
            for other in range(len(protocol)):
                a, b = protocol[k], protocol[other]
                if abs(lower[a] - lower[b]) + abs(upper[a] - upper[b]) < SAME_END:
                    pooled[k] += chance[i, other]
            if eligible[k] and (
                top < 0 or (pooled[k], chance[i, k]) > (pooled[top], chance[i, top])
            ):
                top = k
        confidence = int(pooled[top] * CERTAIN + 0.5)
        for k in range(len(protocol) if confidence < CERTAIN else 0):
            a, b = protocol[k], protocol[top]
            differs = abs(lower[a] - lower[b]) + abs(upper[a] - upper[b]) >= SAME_END
            if differs and (rival < 0 or chance[i, k] > chance[i, rival]):
                rival = k
        labels[0, i], labels[1, i], labels[2, i] = top, rival if rival >= 0 else top, confidence
