"""The fit that needs no choices: the most accurate affordable method, with a prior that keeps it finite."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from infogeo.inverse import families, pseudolikelihood
from infogeo.inverse.dispatch import constant_variables, run
from infogeo.inverse.indicators import Indicators
from infogeo.inverse.kernels import free_fields
from infogeo.inverse.problem import Problem, apparent_count
from infogeo.inverse.result import Fit
from infogeo.inverse.runaway import tamed
from infogeo.methods import Exact, Method, Neighbourhood, Plefka, Pseudolikelihood
from infogeo.models.cells import listed
from infogeo.models.ising import Ising

EXACT_BITS = 20
EXACT_PARAMETERS = 1000
LOCAL_FIELD_VARIANCE = 4.0


def fit_default(problem: Problem, penalty: float | None) -> Fit:
    """Choose the method, and the penalty too if it is ``None``."""
    constant = constant_variables(problem.moments)
    if not constant.any():
        return _chosen(problem, penalty)
    if isinstance(problem.moments, Indicators):
        result, treatment = _chosen(problem, penalty), "have a single state"
    else:
        result = _around_constants(problem, penalty, constant)
        treatment = "are left uncoupled, with the field that half a count each way gives"
    names = listed((repr(problem.moments.names[i]) for i in np.flatnonzero(constant)), 20)
    return replace(result, notes=(*result.notes, f"Constant columns {treatment}: {names}."))


def _chosen(problem: Problem, penalty: float | None) -> Fit:
    method = _method(problem)
    result = _regularised(problem, method, penalty)
    local = isinstance(result.model, Ising) and not isinstance(method, Exact)
    return tamed(result, problem.moments) if local and result.converged else result


def _regularised(problem: Problem, method: Method, penalty: float | None) -> Fit:
    if penalty is not None or isinstance(method, Plefka):
        return run(problem, method)
    if problem.evidence is not None:
        return _penalised(problem, method, problem.evidence)
    # Moments with no count may be exact, and then any prior would only bias them.
    result = run(replace(problem, strict=False), method)
    if result.converged:
        return result
    count = apparent_count(problem)
    result = _penalised(replace(problem, moments=problem.moments.with_count(count)), method, count)
    note = f"No finite fit exists without a penalty. It is weighed as if there were {count:,.0f} samples."
    return replace(result, notes=(*result.notes, note), _errors=None)


def _method(problem: Problem) -> Method:
    potts, (first, second) = isinstance(problem.moments, Indicators), problem.pairs.ends
    states = problem.moments.states if potts else np.full(problem.pairs.size, 2)
    parameters = int((states - 1).sum() + (states[first] - 1) @ (states[second] - 1))
    small = np.log2(states).sum() <= EXACT_BITS and parameters <= EXACT_PARAMETERS
    if small and families.is_small(states.tolist(), parameters):
        return Exact()
    if potts:
        return Plefka(1) if problem.pseudocount else Pseudolikelihood()
    if problem.samples is None or problem.pairs.size > pseudolikelihood.MAX_WIDTH:
        return Neighbourhood()
    return Pseudolikelihood()


def _penalised(problem: Problem, method: Method, count: float) -> Fit:
    """The fit under a prior that gives a coupling at most unit variance, and keeps local fields moderate."""
    degree = 2 * len(problem.pairs) / problem.pairs.size
    penalty = max(1.0, degree / LOCAL_FIELD_VARIANCE) * problem.moments.count / count
    return run(replace(problem, penalty=penalty), method)


def _around_constants(problem: Problem, penalty: float | None, constant: np.ndarray) -> Fit:
    """Fit the other spins, and give each constant one the field of a half count against it."""
    moments, kept, size = problem.moments, np.flatnonzero(~constant), problem.pairs.size
    count = problem.evidence or apparent_count(problem)
    couplings, fields = np.zeros((size, size)), free_fields(moments.means * count / (count + 1))
    result = Fit(None, Exact())
    if len(kept):
        samples = problem.samples and replace(problem.samples, values=problem.samples.values[:, kept])
        rest = replace(
            problem, moments=moments.select(kept), pairs=problem.pairs.among(kept), samples=samples
        )
        result = _chosen(rest, penalty)
        couplings[np.ix_(kept, kept)], fields[kept] = result.model.couplings, result.model.fields
    return replace(
        result,
        model=Ising(couplings, fields, names=moments.given_names),
        failed=tuple((int(kept[i]), int(kept[j])) for i, j in result.failed),
        entropy=None,
        log_z=None,
        _errors=None,
    )
