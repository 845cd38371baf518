"""How likely each archived value is in each state, and how a state's parameters are learned."""

import math

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Singles
from stationwise.precision.posterior import DIGITS

# The planes of `Tables.preimages`: the likelihood under a flat prior, and the preimage's ends.
WIDTH, LOWER, UPPER = 0, 1, 2
# The density may change a flat likelihood by this factor at most, since it is rough in the tails.
DENSITY_LIMIT = 2.0
# The likelihood of a repeated off-lattice value is mild, since the first of the run has counted.
REPEATED_OFF_LATTICE = 0.3

# The prior rate of off-lattice values, and its weight in values: as if one had been seen in 500.
OFF_LATTICE_RATE, OFF_LATTICE_WEIGHT = 0.002, 500
# Below the least rate one typing error would start an era. Above the greatest, a protocol could
# explain away the values of another as errors.
LEAST_RATE, GREATEST_RATE = 2e-4, 0.04

# No digit's weight falls below this, or digit preference could imitate a coarser protocol.
RAREST_DIGIT = 0.06
# The mean weight of 0 and 5 stays above this. At 5/9, readings in 0.1C would look like 0.1F.
RAREST_ROUND_DIGITS = 0.8
# Digits must differ from the template by more than this chi-square (1%, 9 degrees of freedom).
SIGNIFICANT_DEVIANCE = 21.7
# In a narrow climate, digits near the mean are frequent whoever reads them. If some digit is
# expected in under this share of readings (a standard deviation under 2.7 steps), only the
# preference of even over odd digits is learned.
NARROW_SHARE = 0.05
# If some digit is expected in over this share (a deviation under one step), nothing is learned.
NARROWEST_SHARE = 0.4
# Expectation maximisation stops when the weights move by less than is reported of them.
MOST_ROUNDS, SETTLED = 60, 1e-3


@kernel
def emit(
    widths: Floats, density: Floats, digits: Bytes, preference: Floats, rates: Floats
) -> Singles:
    """The likelihood of each symbol (rows) in each state (columns), against the archive's step.

    This is the emission equation of the manual, e(v) = (1 - ε) w F(preimage) / F(cell) / Z
    + ε. The ratio of F is `widths`, w is `preference`, and ε is `rates`.
    """
    emissions = np.empty((2 * len(density) + 2, len(rates)), np.float32)
    for state in range(len(rates)):
        weights, rate = preference[state], rates[state]
        plain = preferred = 1e-9
        for row in range(len(density)):
            weight = (weights[digits[state, 0, row]] + weights[digits[state, 1, row]]) / 2
            plain += widths[state, row] * density[row]
            preferred += widths[state, row] * density[row] * weight
        emissions[0, state] = emissions[1, state] = 1
        for row in range(len(density)):
            weight = (weights[digits[state, 0, row]] + weights[digits[state, 1, row]]) / 2
            fit = widths[state, row] * weight * plain / preferred
            emissions[2 * row + 2, state] = (1 - rate) * fit + rate
            emissions[2 * row + 3, state] = 1 if fit else REPEATED_OFF_LATTICE
    return emissions


@kernel
def weigh_preimages(preimages: Floats, protocols: Integers, density: Floats) -> Floats:
    """F(preimage) / F(cell) in the emission equation, for these protocols (rows) and each count."""
    size = len(density)
    running, weighed = np.zeros(size + 1), np.zeros((len(protocols), size))
    for i in range(size):
        running[i + 1] = running[i] + density[i]
    for k, own in enumerate(protocols):
        for row in range(size):
            width = preimages[own, WIDTH, row]
            if width > 0:
                lower = max(0.0, row + preimages[own, LOWER, row])
                upper = min(size - 1e-9, row + preimages[own, UPPER, row])
                first, last = np.uint32(lower), np.uint32(upper)
                mass = running[last] + density[last] * (upper - last)
                mass -= running[first] + density[first] * (lower - first)
                mass /= (upper - lower) * density[row]
                weighed[k, row] = width * max(1 / DENSITY_LIMIT, min(mass, DENSITY_LIMIT))
    return weighed


@kernel
def learn(
    tally: Int32s, widths: Floats, density: Floats, digits: Bytes, group: Integers, template: Floats
) -> tuple[Floats, Floats]:
    """Each state's digit preference w and off-lattice rate ε, from the values of its `group`.

    `tally`, `widths` and `digits` have a row for each state, the last with the digits of a count's
    first and last reading.
    """
    preference, rates = np.zeros((len(group), DIGITS)), np.zeros(len(group))
    for state in range(len(group)):
        pairs, expected = np.zeros((DIGITS, DIGITS)), np.zeros(DIGITS)
        size, off_lattice, mass = 0.0, 0.0, 1e-9
        for member in range(len(group)):
            for row in range(len(density) if group[member] == group[state] else 0):
                a, b = digits[member, 0, row], digits[member, 1, row]
                if widths[member, row] == 0:
                    off_lattice += tally[member, row]
                    continue
                pairs[a, b] += tally[member, row]
                size += tally[member, row]
                half = widths[member, row] * density[row] / 2
                expected[a] += half
                expected[b] += half
                mass += 2 * half
        for a in range(DIGITS):
            expected[a] *= size / mass
        off_with_prior = off_lattice + OFF_LATTICE_RATE * OFF_LATTICE_WEIGHT
        rate = off_with_prior / (size + off_lattice + OFF_LATTICE_WEIGHT)
        rates[state] = max(LEAST_RATE, min(rate, GREATEST_RATE))
        _fit_preference(pairs, expected, template[state], preference[state])
    return preference, rates


@kernel
def _fit_preference(pairs: Floats, expected: Floats, template: Floats, weights: Floats) -> None:
    """Fill `weights` with written over expected digits, shrunk towards the template (James-Stein).

    `pairs` counts values by the digits of their first and last reading. Where these differ,
    expectation maximisation splits the value between them.
    """
    size, least, most = 1e-9, np.inf, 0.0
    for a in range(DIGITS):
        weights[a], size = template[a], size + expected[a]
        least, most = min(least, expected[a]), max(most, expected[a])
    if most > NARROWEST_SHARE * size:
        return
    cycle = 2 if least < NARROW_SHARE * size else DIGITS
    for _ in range(MOST_ROUNDS):
        written, movement = np.zeros(DIGITS), 0.0
        for a, b in np.ndindex(DIGITS, DIGITS):
            share = pairs[a, b] / (weights[a] + weights[b])
            written[a] += share * weights[a]
            written[b] += share * weights[b]
        for a in range(DIGITS):
            seen, due = 1.0, 1.0
            for b in range(a % cycle, DIGITS, cycle):
                seen, due = seen + written[b], due + expected[b] * template[b]
            fitted = template[a] * seen / due
            movement, weights[a] = movement + abs(fitted - weights[a]), fitted
        if movement < SETTLED:
            break

    deviance, due = 0.0, 1e-9
    for a in range(DIGITS):
        due += expected[a] * template[a]
        for b in range(DIGITS):
            if pairs[a, b]:
                ratio = (weights[a] + weights[b]) / (template[a] + template[b])
                deviance += 2 * pairs[a, b] * math.log(ratio)
    deviance += 2 * size * math.log(due / size)
    kept = 1 - SIGNIFICANT_DEVIANCE / max(deviance, SIGNIFICANT_DEVIANCE)
    for a in range(DIGITS):
        weights[a] = max(template[a] + kept * (weights[a] - template[a]), RAREST_DIGIT)

    if template[0] < RAREST_ROUND_DIGITS:
        weights[0], weights[5] = max(weights[0], template[0]), max(weights[5], template[5])
    else:
        lift = max(1.0, 2 * RAREST_ROUND_DIGITS / (weights[0] + weights[5]))
        weights[0], weights[5] = weights[0] * lift, weights[5] * lift
