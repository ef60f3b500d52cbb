"""The one entry to the inverse problem."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from infogeo import methods
from infogeo.errors import ConvergenceError, InputError
from infogeo.inverse.dispatch import FITTERS, constant_variables, run
from infogeo.inverse.indicators import Indicators
from infogeo.inverse.kernels import variances
from infogeo.inverse.pairs import Pairs
from infogeo.inverse.problem import Problem
from infogeo.inverse.result import Fit
from infogeo.methods import Method
from infogeo.models.cells import listed
from infogeo.models.graphs import by_edge
from infogeo.models.moments import Moments
from infogeo.models.samples import as_samples
from infogeo.models.validation import real_number

WIDEST = 20  # Variables for each sample, from which on a table is more likely the other way up.
LOCAL_LIKELIHOODS = (methods.Pseudolikelihood, methods.Neighbourhood)
LIKELIHOODS = (methods.Exact, *LOCAL_LIKELIHOODS)


def fit(
    data: Any,
    method: Method | None = None,
    edges: Any = None,
    *,
    pseudocount: float = 0.0,
    penalty: float | None = None,
    strict: bool = True,
    **reading: Any,
) -> Fit:
    """The couplings and fields of the pairwise model behind some data.

    Parameters
    ----------
    data
        Samples as rows, in any form that ``as_samples`` takes, or ``Moments``.
    method
        ``Exact()``, ``Pseudolikelihood()``, ``Neighbourhood()``, ``Plefka(order)``, ``Bethe()``, ``TRW()``,
        ``IndependentPair()``, ``SessakMonasson()`` or ``CorrelationSeries(order)``. The default is the most
        accurate one that is affordable, with a weak penalty. The result says which.
    edges
        The pairs that may be coupled: a list of them, an adjacency matrix or data frame, a networkx graph
        or a model. The default is all pairs.
    pseudocount
        A count added to each cell of every pair's 2×2 table, by mixing in uniformly random samples.
    penalty
        Subtracts penalty · Σ J²/2 from the total log-likelihood, for the first three methods.
    strict
        If false, a failure is marked in the result's ``failed`` or ``converged`` instead of raised.
    **reading
        ``weights``, ``names``, ``columns``, ``exclude``, ``transpose``, ``missing``, ``missing_values`` and
        ``site``, as in ``as_samples``. ``site="potts"`` fits a Potts model.

    Raises
    ------
    DomainError
        If a formula has no real value, or no finite fit exists.

    Examples
    --------
    >>> from infogeo import Bethe
    >>> pair = fit([[1, 1], [1, 0], [0, 1], [0, 0]], Bethe(), weights=[4, 1, 1, 4])
    >>> print(pair.model.couplings[0, 1].round(6))
    0.693147
    """
    if method is not None and type(method) not in FITTERS:
        raise InputError(f"method must be a method such as Bethe() or Plefka(2), not {method!r}.")
    if isinstance(method, methods.TRW):
        method = replace(method, rho=by_edge(method.rho, "rho"))
    samples, moments = _read(data, reading)
    problem = _regularised(moments, Pairs.of(edges, moments.names), method, pseudocount, penalty)
    problem = replace(problem, samples=samples, strict=strict)
    if method is None:
        from infogeo.inverse.default import fit_default

        result = fit_default(problem, penalty)
    else:
        _require_varying(problem)
        result = run(problem, method)
        if isinstance(method, LOCAL_LIKELIHOODS) and isinstance(moments, Moments):
            from infogeo.inverse.runaway import with_warning

            result = with_warning(result, problem.moments)
    if strict and not result.converged:
        raise ConvergenceError(f"{result.message} Pass strict=False to get the best result so far.")
    if samples is None:
        return replace(result, moments=moments, notes=_diagonal_note(moments) + result.notes)
    return replace(result, moments=moments, notes=samples.notes + result.notes, levels=samples.levels)


def _read(data: Any, reading: dict[str, Any]) -> tuple[Any, Any]:
    if not isinstance(data, Moments):
        samples = as_samples(data, **reading)
        count, size = samples.values.shape
        if size >= max(100, WIDEST * count) and reading.get("transpose") is None:
            raise InputError(
                f"The data has {size:,} variables in {count} samples, which looks like variables as rows. "
                "If so pass transpose=True (--transpose), and if not, transpose=False (--no-transpose)."
            )
        return samples, Moments.from_samples(samples) if samples.levels is None else Indicators.of(samples)
    given = [name for name, value in reading.items() if value is not None]
    if given:
        raise InputError(f"{given[0]}= applies to samples, not to Moments. See Moments.from_samples.")
    return None, data


def _regularised(
    moments: Any, pairs: Pairs, method: Method | None, pseudocount: Any, penalty: Any
) -> Problem:
    pseudocount, penalty = real_number(pseudocount, "pseudocount"), real_number(penalty or 0, "penalty")
    if min(pseudocount, penalty) < 0:
        raise InputError("pseudocount and penalty cannot be negative.")
    if penalty and method is not None and not isinstance(method, LIKELIHOODS):
        raise InputError(f"{method.label} has no likelihood to penalise. Regularise it with pseudocount=.")
    if penalty and moments.count is None:
        raise InputError("A penalty needs the number of samples: Moments(means, covariance, count).")
    moments = moments.with_pseudocount(pseudocount) if pseudocount else moments
    return Problem(moments, pairs, pseudocount=pseudocount, penalty=penalty)


def _require_varying(problem: Problem) -> None:
    constant = [problem.moments.names[i] for i in np.flatnonzero(constant_variables(problem.moments))]
    if constant:
        smoothing = "pass pseudocount=0.5 (--pseudocount), " * isinstance(problem.moments, Moments)
        raise InputError(
            f"Constant columns have no finite fit: {listed(map(repr, constant))}. Leave them out with "
            f"exclude= (--exclude), {smoothing}or use fit(data) with no method, which leaves them uncoupled."
        )


def _diagonal_note(moments: Moments) -> tuple[str, ...]:
    gap = np.abs(moments.covariance.diagonal() - variances(moments.means)).max()
    if gap < 1e-6:
        return ()
    return (
        f"The variances differ from 1 − m² by up to {gap:.2g}. That is usual for linear response; "
        "a sample covariance should be divided by the count, as np.cov(..., bias=True) does.",
    )
