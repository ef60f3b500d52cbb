"""What every fitting method is given, and the ways in which data can defeat one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infogeo.checks import listed
from infogeo.errors import DomainError, InputError
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.kernels import variances
from infogeo.inverse.prior import Prior
from infogeo.inverse.result import Fit
from infogeo.methods import Method
from infogeo.models.data.samples import Samples
from infogeo.models.ising import Ising
from infogeo.models.validation import Array

EMPTY = 1e-13  # A probability this small is rounding error.
SINGULAR = 1e12
NO_FINITE_FIT = (
    "Regularise it with penalty=1 (--penalty 1), or use fit(data) with no method, which chooses a prior."
)
OTHER_METHODS = "Try fit(data) with no method, which tests its answer against the data."
NAMED_PAIRS = 10
ASSUMED_COUNT, RESOLVED_COUNT = 1e4, 1e6


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked data and options.

    ``moments`` are ``Moments``, or ``Indicators`` for Potts data. They include the ``pseudocount``, and
    ``samples`` do not. A ``rough`` fit may stop once it is far inside the sampling error.
    """

    moments: Any
    pairs: Pairs
    samples: Samples | None = None
    pseudocount: float = 0.0
    penalty: float = 0.0
    l1: float = 0.0
    strict: bool = True
    rough: bool = False

    @property
    def prior(self) -> Prior:
        """The penalties for each sample."""
        total = Prior(self.penalty, self.l1)
        return total.scaled(1 / self.moments.count) if total else total

    @property
    def is_distribution(self) -> bool:
        """Whether the samples have weights that sum to one."""
        samples = self.samples
        return samples is not None and samples.weights is not None and abs(samples.count - 1) < 1e-3

    @cached_property
    def evidence(self) -> float | None:
        """The number of samples against which to weigh a prior, if it is known.

        It is their count, unless their weights are too small to be counts: then it is the effective number,
        and for weights that sum to one the lightest sample counts once.
        """
        if self.samples is None or self.samples.weights is None:
            return self.moments.count
        weights, total = self.samples.weights, self.samples.count
        if self.is_distribution:
            return float(min(total / weights[weights > 0].min(), 1e10))
        return float(max(self.moments.count, total**2 / (weights @ weights)))

    def ising(self, couplings: Array, fields: Array) -> Ising:
        """The model with one coupling for each pair."""
        return Ising(self.pairs.matrix(couplings), fields, names=self.moments.given_names)

    def failure(self, flags: Any, cause: str, remedy: str, outcome: str) -> dict[str, Any]:
        """The ``failed`` and ``message`` of a ``Fit`` for the flagged pairs, or if strict a ``DomainError``.

        ``cause`` has ``{}`` where the pairs go, and ``outcome`` says what ``strict=False`` gives them.
        """
        if not np.any(flags):
            return {}
        failed, names = self.pairs.where(flags), self.moments.names
        shown = ", ".join(f"({names[i]}, {names[j]})" for i, j in failed[:NAMED_PAIRS])
        more = ", …" if len(failed) > NAMED_PAIRS else ""
        cause = cause.format(f"{len(failed):,} pair{'s' * (len(failed) > 1)}: {shown}{more}")
        if self.strict:
            raise DomainError(f"{cause}. {remedy} With strict=False (--no-strict) those pairs are {outcome}.")
        return {"failed": failed, "message": f"{cause}. They are {outcome}. {remedy}"}

    def divergence(self, flags: Any, cause: str) -> dict[str, Any]:
        """The failure of a likelihood that has no maximum."""
        remedy = NO_FINITE_FIT
        if self.moments.count is None:
            remedy = "Use fit(data) with no method, or give Moments their count and pass penalty=1."
        return self.failure(flags, f"No finite fit exists: {cause}", remedy, "left where the search stopped")

    def empty_cells(self, flags: Any) -> dict[str, Any]:
        """The failure of a likelihood on pairs that never take one of their joint values."""
        return self.divergence(flags, "one combination of values never occurs for {}")

    def hidden_boundary(self, flags: Any) -> dict[str, Any]:
        """The failure of a likelihood that keeps growing although no pair has an empty cell."""
        cause = "the data never shows some patterns of three or more variables, which drives to infinity {}"
        return self.divergence(flags, cause)


def not_converged(model: Any, method: Method, iterations: int, remedy: str = NO_FINITE_FIT) -> Fit:
    """The result of an iteration that ran out of steps."""
    message = f"{method.label} did not converge in {iterations:,} steps. {remedy}"
    return Fit(model, method, converged=False, iterations=iterations, message=message)


def largest(direction: Array) -> Any:
    """Flags for the components that dominate a direction."""
    return np.abs(direction) >= 0.2 * np.abs(direction).max(initial=0)


def cell_probabilities(problem: Problem) -> Array:
    """The four joint probabilities of each pair of spins, as four rows. Negative ones are refused."""
    (first, second), moments = problem.pairs.ends, problem.moments
    m_i, m_j, covariance = moments.means[first], moments.means[second], moments.covariance[first, second]
    cells = np.empty((4, len(first)))
    for row, (a, b) in enumerate([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
        cells[row] = ((1 + a * m_i) * (1 + b * m_j) + a * b * covariance) / 4
    # Published moments are rounded, so an empty cell may come out a little below zero.
    negative = cells.min(axis=0, initial=0) < -1e-5
    if negative.any():
        names = moments.names
        found = listed(f"({names[i]}, {names[j]})" for i, j in problem.pairs.where(negative))
        raise InputError(
            f"No ±1 spins have these moments: they give a negative probability to a combination of {found}. "
            "Check that the covariance is of ±1 spins and is divided by the sample count."
        )
    return cells


def require_spin_variances(problem: Problem) -> None:
    """Refuse a covariance that is plainly not that of ±1 spins with these means."""
    moments = problem.moments
    given, implied = moments.covariance.diagonal(), variances(moments.means)
    wrong = np.flatnonzero(np.abs(given - implied) > 0.2 * implied + 1e-3)
    if len(wrong):
        found = listed(f"{moments.names[i]!r} has {given[i]:.3g} for {implied[i]:.3g}" for i in wrong)
        raise InputError(f"The variance of a ±1 spin is 1 − m², but {found}. Give the moments of ±1 spins.")


def inverse_covariance(covariance: Array) -> tuple[Array, Any]:
    """C⁻¹ or else the pseudo-inverse, and flags for the variables that are linear functions of others."""
    from scipy.linalg.lapack import dpotrf, dpotri

    factor, status = dpotrf(covariance.T, lower=True)
    if not status:
        inverse = dpotri(factor, lower=True, overwrite_c=True)[0]
        if (inverse.diagonal() * covariance.diagonal()).max() < SINGULAR:
            inverse = inverse + inverse.T
            inverse.flat[:: len(inverse) + 1] /= 2
            return inverse, np.zeros(len(inverse), dtype=bool)
    values, vectors = np.linalg.eigh(covariance)
    null = values <= max(values[0], 10 * values[-1] / SINGULAR)
    inverse = (vectors[:, ~null] / values[~null]) @ vectors[:, ~null].T
    return inverse, np.abs(vectors[:, null]).max(axis=1) > 1e-5


def singular(problem: Problem, dependent: Any) -> tuple[Any, dict[str, Any]]:
    """Flags for the pairs that a singular covariance leaves undetermined, and that failure."""
    if not dependent.any():
        return np.zeros(len(problem.pairs), dtype=bool), {}
    first, second = problem.pairs.ends
    flags = dependent[first] & dependent[second]
    flags = flags if flags.any() else dependent[first] | dependent[second]
    cause = (
        "The covariance has no inverse, since some variables repeat or determine each other, or there are "
        "too few samples. That leaves no estimate for {}"
    )
    remedy = "Pass pseudocount=1 (--pseudocount 1), or use fit(data) with no method."
    return flags, problem.failure(flags, cause, remedy, "left uncoupled")


def apparent_count(problem: Problem) -> float:
    """A stand-in for an unknown number of samples: the rarest combination of two spins occurred once."""
    cells = cell_probabilities(problem)
    rounding = max(1e-9, -10 * cells.min(initial=0))
    return float(1 / cells[cells > rounding].min(initial=0.25))


def tested_count(problem: Problem) -> float:
    """The number of samples by whose sampling error a model is judged.

    Weights and moments can claim more than chains could ever resolve, so their count has a ceiling.
    """
    count = problem.evidence or max(ASSUMED_COUNT, apparent_count(problem))
    return min(count, max(RESOLVED_COUNT, 0 if problem.samples is None else len(problem.samples)))
