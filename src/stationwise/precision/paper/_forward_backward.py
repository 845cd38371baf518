"""The E-step of Baum-Welch (Rabiner 1989), on a series that is written as phrases.

The likelihood L is a product of one matrix for each value. The expected number of transitions from
state i to state j is A[i, j] times the derivative of log L by A[i, j]. The backward pass gives the
derivatives (`gradients`) by the phrases' matrices, and the product rule carries them down to the
matrices of single values.

A phrase's matrix has rows and columns only for the states that can emit the symbols at its two
ends, and is padded with zeros to a square. Most are therefore 2 by 2 or 3 by 3.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from stationwise._runtime import Function, kernel
from stationwise.model.arrays import Floats, Integers
from stationwise.precision.paper._phrases import Indices, Phrases

# Dividing the forward probabilities by their sum takes longer than a step does, so it waits until
# the sum is this small. That leaves over 200 orders of magnitude for the next phrase.
RESCALE_BELOW = 1e-80


Head = tuple[float, float, float]
"""The first three alphas or betas. Each step waits for them, and a tuple stays in registers."""

_inline: Callable[[Function], Function] = numba.njit(forceinline=True, fastmath={"contract", "nsz"})


class Trellis(NamedTuple):
    """A series as one model sees it, with the arrays that each iteration fills."""

    entries: Indices
    """For each entry of a single value's matrix: phrase, row, column, old state and new state."""
    emitted: Floats
    """For each of those entries, the chance that the new state emits the value's symbol."""
    pairs: Indices
    """For each longer phrase: its number, those of its halves, and their largest matrix size."""
    text: Indices
    """The phrases in order with their sizes, less those whose matrix is a single number."""
    scalars: Integers
    """The numbers of those, with how often each is used. Their order does not matter."""
    matrices: Floats
    gradients: Floats
    alphas: Floats
    betas: Floats
    """Those beyond the `Head` only."""
    scales: Floats
    """The factor by which the alphas were multiplied after each phrase."""


def trellis_of(phrases: Phrases, emission: Floats) -> Trellis:
    """Prepare a series for the model whose states are the columns of `emission`."""
    symbols, states = emission.shape
    # One more state and symbol stand before the series, so that Π is just another row of A.
    possible = np.zeros((symbols + 1, states + 1), bool)
    possible[:-1, :-1], possible[-1, -1] = emission > 0, True
    rank = possible.cumsum(axis=1) - 1
    singles = len(phrases.ends) - len(phrases.halves)
    before, after = phrases.ends[:singles].T
    phrase, old, new = np.nonzero(possible[before, :, None] & possible[after, None, :])
    entries = [phrase, rank[before[phrase], old], rank[after[phrase], new], old, new]

    size = np.maximum(*possible.sum(axis=1)[phrases.ends.T])
    pairs = [np.arange(singles, len(size)), *phrases.halves.T, np.maximum(*size[phrases.halves.T])]
    text = phrases.text[size.take(phrases.text) > 1]
    scalars = np.flatnonzero((size == 1) & (phrases.uses > 0))
    width = max(states, 3)
    matrices, gradients = np.zeros((2, len(size), width, width))
    alphas, betas = np.zeros((2, len(text) + 1, width))
    alphas[0, 0] = 1
    return Trellis(
        entries=np.column_stack(entries).astype(np.uint32),
        emitted=emission[after[phrase], new],
        pairs=np.column_stack(pairs).astype(np.uint32),
        text=np.column_stack([text, size.take(text).astype(np.uint32)]),
        scalars=np.column_stack([scalars, phrases.uses[scalars]]),
        matrices=matrices,
        gradients=gradients,
        alphas=alphas,
        betas=betas,
        scales=np.ones(len(text)),
    )


def _unrolled(step: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step into its caller once for each small matrix size, which unrolls its loops."""
    step = _inline(step)

    def by_size(size: int, *arguments: Any) -> Any:
        if size <= 2:
            return step(2, *arguments)
        if size == 3:
            return step(3, *arguments)
        if size == 4:
            return step(4, *arguments)
        return step(size, *arguments)

    return _inline(by_size)


@kernel
def expect(trellis: Trellis, transitions: Floats, counts: Floats) -> float:
    """The log-likelihood. Fills `counts` with the expected number of each transition."""
    _multiply_phrases(trellis, transitions)
    log_likelihood = _forward(trellis) + _scalar_phrases(trellis)
    _backward(trellis)
    _count_transitions(trellis, counts)
    return log_likelihood


@kernel
def _multiply_phrases(trellis: Trellis, transitions: Floats) -> None:
    """A single value's matrix is A[i, j] E[symbol, j]. A pair's is the product of its halves'."""
    entries, pairs, matrices = trellis.entries, trellis.pairs, trellis.matrices
    for n in range(len(entries)):
        chance = transitions[entries[n, 3], entries[n, 4]] * trellis.emitted[n]
        matrices[entries[n, 0], entries[n, 1], entries[n, 2]] = chance
    for n in range(len(pairs)):
        _product(pairs[n, 3], matrices, pairs[n, 0], pairs[n, 1], pairs[n, 2])


@_unrolled
def _product(size: int, matrices: Floats, whole: int, left: int, right: int) -> None:
    for i in range(size):
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += matrices[left, i, k] * matrices[right, k, j]
            matrices[whole, i, j] = total


@kernel
def _forward(trellis: Trellis) -> float:
    """Fill the forward probabilities `alphas`, and return the log-likelihood of the text."""
    text, matrices, alphas, scales = trellis.text, trellis.matrices, trellis.alphas, trellis.scales
    log_likelihood, head = 0.0, (1.0, 0.0, 0.0)
    for t in range(len(text)):
        head, total = _forward_step(text[t, 1], matrices, text[t, 0], head, alphas, t)
        scales[t] = 1
        if total < RESCALE_BELOW or t == len(text) - 1:
            log_likelihood += math.log(total)
            scales[t] = 1 / total
            head = _rescale(head, alphas, t + 1, scales[t])
    return log_likelihood


@_unrolled
def _forward_step(
    size: int, matrices: Floats, phrase: int, head: Head, alphas: Floats, t: int
) -> tuple[Head, float]:
    total = 0.0
    for j in range(size):
        alpha = 0.0
        for i in range(size):
            alpha += (head[i] if i < len(head) else alphas[t, i]) * matrices[phrase, i, j]
        alphas[t + 1, j] = alpha
        total += alpha
    return (alphas[t + 1, 0], alphas[t + 1, 1], alphas[t + 1, 2]), total


@_inline
def _rescale(head: Head, rows: Floats, t: int | np.uint32, scale: float) -> Head:
    for j in range(rows.shape[1]):
        rows[t, j] *= scale
    return head[0] * scale, head[1] * scale, head[2] * scale


@kernel
def _scalar_phrases(trellis: Trellis) -> float:
    """The log-likelihood of the phrases whose matrix is one number. Also sets their gradients."""
    scalars, log_likelihood = trellis.scalars, 0.0
    for n in range(len(scalars)):
        phrase, uses = scalars[n, 0], scalars[n, 1]
        log_likelihood += uses * math.log(trellis.matrices[phrase, 0, 0])
        trellis.gradients[phrase, 0, 0] = uses / trellis.matrices[phrase, 0, 0]
    return log_likelihood


@kernel
def _backward(trellis: Trellis) -> None:
    """Fill the backward probabilities `betas`, and add up the gradient of each phrase."""
    text, matrices, gradients = trellis.text, trellis.matrices, trellis.gradients
    alphas, betas, scales = trellis.alphas, trellis.betas, trellis.scales
    betas[-1], head = 1, (1.0, 1.0, 1.0)
    for back in range(len(text)):
        t = np.uint32(len(text) - 1 - back)
        if scales[t] != 1:
            head = _rescale(head, betas, t + 1, scales[t])
        head = _backward_step(text[t, 1], matrices, gradients, text[t, 0], head, alphas, betas, t)


@_unrolled
def _backward_step(
    size: int, matrices: Floats, gradients: Floats, phrase: int,
    head: Head, alphas: Floats, betas: Floats, t: int,
) -> Head:  # fmt: skip
    def beta(i: int) -> float:
        total, alpha = 0.0, alphas[t, i]
        for j in range(size):
            later = head[j] if j < len(head) else betas[t + 1, j]
            total += matrices[phrase, i, j] * later
            gradients[phrase, i, j] += alpha * later
        return total

    for i in range(len(head), size):
        betas[t, i] = beta(i)
    return beta(0), beta(1), beta(2) if size > 2 else 0.0


@kernel
def _count_transitions(trellis: Trellis, counts: Floats) -> None:
    """The expected counts, A d(log L)/dA, by the product rule. Leaves the gradients at zero."""
    entries, pairs = trellis.entries, trellis.pairs
    matrices, gradients = trellis.matrices, trellis.gradients
    for n in range(len(pairs) - 1, -1, -1):
        _product_rule(pairs[n, 3], matrices, gradients, pairs[n, 0], pairs[n, 1], pairs[n, 2])
    counts[:] = 0
    for n in range(len(entries)):
        entry = entries[n, 0], entries[n, 1], entries[n, 2]
        counts[entries[n, 3], entries[n, 4]] += matrices[entry] * gradients[entry]
        gradients[entry] = 0


@_unrolled
def _product_rule(
    size: int, matrices: Floats, gradients: Floats, whole: int, left: int, right: int
) -> None:
    for i in range(size):
        for j in range(size):
            by_left = by_right = 0.0
            for k in range(size):
                by_left += gradients[whole, i, k] * matrices[right, j, k]
                by_right += matrices[left, k, i] * gradients[whole, k, j]
            gradients[left, i, j] += by_left
            gradients[right, i, j] += by_right
    for i in range(size):
        for j in range(size):
            gradients[whole, i, j] = 0
