"""Enumeration of spins by the Walsh–Hadamard transform, for interactions and moments of any order.

A set of spins is a bit mask, and so is a state: bit i is set where s_i = −1. The product of the spins
in a set is then (−1) to the number of shared bits, so one transform turns couplings into energies, and
another turns probabilities into all 2^N moments.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np

from infogeo.errors import TooLargeError
from infogeo.exact.answer import Answer
from infogeo.families.basis import SPIN_FUNCTIONS, grouped, transform
from infogeo.memory import require_memory
from infogeo.models.base import SpinModel
from infogeo.models.validation import Array, Indices
from infogeo.progress import track

MAX_SPINS = 32
BLOCK_BITS = 18  # A block of 2 MB stays in the cache through all the passes of a transform.
RADIX = 16  # The size of one block of the transform.


@cache
def hadamard_blocks(bits: int) -> tuple[Array, ...]:
    """The blocks whose transform is Σ_x values[x] (−1)^|x ∩ S|, for every mask S of so many bits."""
    return grouped([SPIN_FUNCTIONS[:, ::-1]] * bits, RADIX)


def masks(scopes: Iterable[Iterable[int]]) -> Indices:
    """The bit mask of each set of spins."""
    return np.array([sum(1 << int(spin) for spin in scope) for scope in scopes], dtype=np.int64)


def statistics(model: SpinModel, scopes: Iterable[Iterable[int]]) -> tuple[float, Array, Array]:
    """ln Z, and the means and covariance of products of spins: the Fisher matrix of those couplings.

    >>> from infogeo import BoltzmannMachine
    >>> statistics(BoltzmannMachine({(0, 1, 2): 0.5}), [(0, 1), (0, 1, 2)])[1].round(6) + 0
    array([0.      , 0.462117])
    """
    _require_few_spins(model)
    sets = np.append(masks(scopes), 0)
    require_memory(56 * len(sets) ** 2, f"The covariance of {len(sets) - 1:,} statistics")
    wanted = sets[:, None] ^ sets  # Since s_i² = 1, this is the mask of a product of two products.
    sums, total, scale = np.zeros(wanted.shape), 0.0, -math.inf
    for high, top, weights in _blocks(model):
        part, peak = transform(weights, hadamard_blocks(min(model.size, BLOCK_BITS))), max(scale, top)
        old, new = math.exp(scale - peak), math.exp(top - peak)
        sums = old * sums + new * _signs(wanted, high) * part[wanted % len(part)]
        total, scale = old * total + new * part[0], peak
    log_z, second = model.offset + scale + math.log(total), np.clip(sums / total, -1, 1)
    means = second[-1, :-1]
    return log_z, means, second[:-1, :-1] - np.outer(means, means)


def solve(model: SpinModel) -> Answer:
    """ln Z, the marginals and the covariance, all in one pass."""
    log_z, means, covariance = statistics(model, ([spin] for spin in range(model.size)))
    marginals = np.stack([1 - means, 1 + means], axis=1).ravel() / 2
    return Answer(log_z, marginals, partial(np.asarray, covariance), float(abs(_terms(model)[1]).sum()))


def draw(model: SpinModel, count: int, random: np.random.Generator) -> Indices:
    """Independent states, one in each row, with 0 for −1."""
    states, log_total = np.zeros(count, dtype=np.int64), -math.inf
    for high, top, weights in _blocks(model):
        log_weight = top + math.log(weights.sum())
        log_total = np.logaddexp(log_total, log_weight)
        moved = random.random(count) < math.exp(log_weight - log_total)
        states[moved] = high + random.choice(len(weights), moved.sum(), p=weights / weights.sum())
    return ~states[:, None] >> np.arange(model.size) & 1


def _blocks(model: SpinModel) -> Iterator[tuple[int, float, Array]]:
    """For each run of states: the first, the top log-weight, and the weights in that unit."""
    _require_few_spins(model)
    sets, couplings = _terms(model)
    bits = min(model.size, BLOCK_BITS)
    length = 1 << bits
    for high in track(range(0, 1 << model.size, length), "Enumerating"):
        low_couplings = np.bincount(sets % length, couplings * _signs(sets, high), length).astype(float)
        energies = transform(low_couplings, hadamard_blocks(bits))
        energies -= (top := float(energies.max()))
        with np.errstate(under="ignore"):
            np.exp(energies, out=energies)
        yield high, top, energies


def _require_few_spins(model: SpinModel) -> None:
    if model.size > MAX_SPINS:
        raise TooLargeError(
            f"Higher moments of {model.size:,} spins need a sum over 2^{model.size} states; "
            f"the limit is {MAX_SPINS} spins."
        )


def _terms(model: SpinModel) -> tuple[Indices, Array]:
    couplings = dict(model.interactions())
    sets = np.concatenate([1 << np.arange(model.size), masks(couplings)])
    return sets, np.concatenate([model.fields, list(couplings.values())])


def _signs(sets: Indices, states: Indices | int) -> Array:
    return 1.0 - 2.0 * (np.bitwise_count(sets & states) & 1)
