"""Plain enumeration in mpmath: slow, short enough to read, and free of overflow and rounding."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from numbers import Rational

import mpmath

from infogeo.errors import InputError, TooLargeError
from infogeo.models.base import Model, SpinModel

MAX_STATES = 2**18
_THREAD = threading.local()


@dataclass(frozen=True)
class Precise:
    """An exact answer in mpmath numbers, laid out as in ``Solution``. ``covariance`` is an mpmath matrix."""

    log_z: mpmath.mpf
    means: list[mpmath.mpf]
    covariance: mpmath.matrix

    def __repr__(self) -> str:
        return f"Precise(log_z={mpmath.nstr(self.log_z, 20)})"


def context(digits: int) -> mpmath.MPContext:
    """An mpmath context for this thread alone. The global one is shared, so its precision is never set."""
    contexts = vars(_THREAD)
    if str(digits) not in contexts:
        contexts[str(digits)] = mpmath.MPContext()
    # mpmath raises the precision inside its functions, and an interruption may leave it so.
    contexts[str(digits)].dps = digits
    return contexts[str(digits)]


def solve_precisely(model: Model, digits: int = 50) -> Precise:
    """Sum over every state of any model, working to ``digits`` digits.

    >>> from infogeo import Ising
    >>> solve_precisely(Ising({(0, 1): 1000.0}))
    Precise(log_z=1000.6931471805599453)
    """
    mp, sizes = context(digits), model.states.tolist()
    states = _states([range(size) for size in sizes])
    factors = list(model.factors())
    energies = [
        mp.fsum([model.offset, *(table[tuple(x[i] for i in scope)] for scope, table in factors)])
        for x in states
    ]
    if isinstance(model, SpinModel):
        return _average(mp, energies, [[2 * state - 1 for state in x] for x in states])
    labels = [(i, state) for i, size in enumerate(sizes) for state in range(size)]
    return _average(mp, energies, [[int(x[i] == state) for i, state in labels] for x in states])


def solve_spins(
    couplings: Mapping[tuple[int, ...], object], fields: Iterable[object], digits: int = 50
) -> Precise:
    """The same for ±1 spins whose parameters are not floats.

    ``couplings`` is ``{(i, j, ...): J}``. It and ``fields`` may hold Fractions or mpmath numbers.
    """
    mp = context(digits)
    singles = [((i,), _number(mp, field)) for i, field in enumerate(fields)]
    states = _states([(-1, 1)] * len(singles))
    terms = singles + [(scope, _number(mp, weight)) for scope, weight in couplings.items()]
    energies = [mp.fdot((w, math.prod(s[i] for i in scope)) for scope, w in terms) for s in states]
    return _average(mp, energies, states)


def _number(mp: mpmath.MPContext, value: object) -> mpmath.mpf:
    if isinstance(value, Rational):
        return mp.mpf(int(value.numerator)) / int(value.denominator)
    return mp.mpf(value)


def _states(values: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    bits = sum(math.log2(len(site)) for site in values)
    if bits > math.log2(MAX_STATES):
        raise TooLargeError(
            f"Enumeration in mpmath would visit 2^{bits:.0f} states; its limit is {MAX_STATES:,}. "
            "Use solve(model, Exact())."
        )
    return list(product(*values))


def _average(
    mp: mpmath.MPContext, energies: list[mpmath.mpf], statistics: Sequence[Sequence[int]]
) -> Precise:
    """The answer in mpmath's ordinary numbers, which keep all their digits and can be pickled."""
    weights = [mp.exp(energy) for energy in energies]
    total = mp.fsum(weights)
    if not total:
        raise InputError("The model forbids every state, so it has no distribution.")
    columns = list(zip(*statistics, strict=True))
    means = [mp.fdot(weights, column) / total for column in columns]
    covariance = mpmath.zeros(len(columns))
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        moment = mp.fdot(weights, map(int.__mul__, columns[i], columns[j])) / total
        covariance[i, j] = covariance[j, i] = moment - means[i] * means[j]
    return Precise(mpmath.mpmathify(mp.log(total)), list(map(mpmath.mpmathify, means)), covariance)
