"""The fit that needs no choices: a model that has the data's moments, under a prior that keeps it finite."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from infogeo.checks import listed
from infogeo.families import basis as families
from infogeo.inverse.dispatch import constant_variables, run
from infogeo.inverse.indicators import Indicators
from infogeo.inverse.kernels import free_fields
from infogeo.inverse.likelihood import pseudolikelihood
from infogeo.inverse.prior import default_l1
from infogeo.inverse.problem import EMPTY, Problem, apparent_count, cell_probabilities, tested_count
from infogeo.inverse.result import Fit
from infogeo.methods import Exact, Method, MonteCarlo, Neighbourhood, Plefka, Pseudolikelihood
from infogeo.models.ising import Ising

# As far as an exact fit takes a few seconds.
EXACT_SPINS, EXACT_POTTS_BITS, EXACT_POTTS_PARAMETERS = 26, 20, 1000


def fit_default(problem: Problem, method: MonteCarlo | None, choose_prior: bool) -> Fit:
    """Maximum likelihood: exact where that is quick, and else tested and refined by sampling."""
    constant = constant_variables(problem.moments)
    if not constant.any():
        return _chosen(problem, method, choose_prior)
    if isinstance(problem.moments, Indicators):
        result, treatment = _chosen(problem, method, choose_prior), "have a single state"
    else:
        result = _around_constants(problem, choose_prior, constant)
        treatment = "are left uncoupled, with the field that half a count each way gives"
    names = listed((repr(problem.moments.names[i]) for i in np.flatnonzero(constant)), 20)
    return replace(result, notes=(*result.notes, f"Constant columns {treatment}: {names}."))


def _chosen(problem: Problem, method: MonteCarlo | None, choose_prior: bool) -> Fit:
    if method is None and _is_small(problem):
        return _exact(problem) if choose_prior else run(problem, Exact())
    from infogeo.inverse.default.refine import tested
    from infogeo.inverse.sampled.chains import require_room

    require_room(len(problem.moments.means))
    weighed = _with_prior(problem, problem.evidence or tested_count(problem)) if choose_prior else problem
    if not weighed.prior and problem.samples is None:
        failure = problem.empty_cells(cell_probabilities(problem).min(axis=0) < EMPTY)
        if failure:
            return replace(run(problem, Neighbourhood()), converged=False, **failure)
    # A prior would only bias a fit of exact moments that needs no refining.
    start = problem if problem.evidence is None else weighed
    cheap = run(replace(start, strict=start.strict and not start.prior, rough=True), _cheap_method(problem))
    if cheap.failed and not weighed.prior:
        return cheap
    result = tested(weighed, cheap, method, counted=problem.evidence is not None)
    if not isinstance(result.method, MonteCarlo):
        return result
    return replace(result, pseudocount=weighed.pseudocount, penalty=weighed.penalty, l1=weighed.l1)


def _exact(problem: Problem) -> Fit:
    """Moments with no count, and weights that sum to one, may be exact. They get a prior only at need."""
    if problem.evidence is not None and not problem.is_distribution:
        return run(_with_prior(problem, problem.evidence), Exact())
    result = run(replace(problem, strict=False), Exact())
    if result.converged:
        return result
    count = problem.evidence or apparent_count(problem)
    result = run(_with_prior(problem, count), Exact())
    note = f"No finite fit exists without a prior. It is weighed as if there were {count:,.0f} samples."
    return replace(result, notes=(*result.notes, note), _errors=None)


def _is_small(problem: Problem) -> bool:
    if not isinstance(problem.moments, Indicators):
        return problem.pairs.size <= EXACT_SPINS
    states, (first, second) = problem.moments.states, problem.pairs.ends
    parameters = int((states - 1).sum() + (states[first] - 1) @ (states[second] - 1))
    small = np.log2(states).sum() <= EXACT_POTTS_BITS and parameters <= EXACT_POTTS_PARAMETERS
    return small and families.is_small(states.tolist(), parameters)


def _cheap_method(problem: Problem) -> Method:
    if isinstance(problem.moments, Indicators):
        return Plefka(1) if problem.pseudocount else Pseudolikelihood()
    if problem.samples is None or problem.pairs.size > pseudolikelihood.MAX_WIDTH:
        return Neighbourhood()
    return Pseudolikelihood()


def _with_prior(problem: Problem, count: float) -> Problem:
    """The problem under the default prior, weighed against ``count`` samples."""
    if problem.moments.count is None:
        problem = replace(problem, moments=problem.moments.with_count(count))
    l1 = default_l1(2 * len(problem.pairs) / problem.pairs.size)
    return replace(problem, l1=l1 * problem.moments.count / count)


def _around_constants(problem: Problem, choose_prior: bool, constant: np.ndarray) -> Fit:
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
        result = _chosen(rest, None, choose_prior)
        couplings[np.ix_(kept, kept)], fields[kept] = result.model.couplings, result.model.fields
    return replace(
        result,
        model=Ising(couplings, fields, names=moments.given_names),
        failed=tuple((int(kept[i]), int(kept[j])) for i, j in result.failed),
        entropy=None,
        log_z=None,
        _errors=None,
    )
