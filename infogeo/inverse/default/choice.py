"""The fit that needs no choices: a model that has the data's moments, under a prior that keeps it finite."""

from dataclasses import replace

import numpy as np

from infogeo.checks import listed
from infogeo.families.basis import MAX_SITES
from infogeo.inverse.dispatch import run
from infogeo.inverse.kernels import free_fields
from infogeo.inverse.likelihood.pseudolikelihood import MAX_WIDTH
from infogeo.inverse.prior import default_l1
from infogeo.inverse.problem import Problem, apparent_count, tested_count
from infogeo.inverse.result import Fit
from infogeo.inverse.sites.base import Flags
from infogeo.methods import Exact, Method, MonteCarlo, Neighbourhood, Pseudolikelihood
from infogeo.models.data.moments import Moments
from infogeo.models.ising import Ising

EXACT_PARAMETERS = 1000  # As far as an exact fit takes a few seconds.


def fit_default(problem: Problem, method: MonteCarlo | None) -> Fit:
    """Maximum likelihood: exact where that is quick, and else tested and refined by sampling."""
    constant = problem.sites.constant()
    if not constant.any():
        return _chosen(problem, method)
    if problem.spins is None:
        result, treatment = _chosen(problem, method), "have a single state"
    else:
        result = _around_constants(problem, problem.spins, constant)
        treatment = "are left uncoupled, with the field that half a count each way gives"
    names = listed((repr(problem.moments.names[i]) for i in np.flatnonzero(constant)), 20)
    return replace(result, notes=(*result.notes, f"Constant columns {treatment}: {names}."))


def _chosen(problem: Problem, method: MonteCarlo | None) -> Fit:
    if method is None and _is_small(problem):
        return _exact(problem) if problem.choose_prior else run(problem, Exact())
    from infogeo.inverse.default.refine import tested
    from infogeo.inverse.sampled.chains import require_chain_memory

    require_chain_memory(len(problem.moments.means))
    weighed = problem
    if problem.choose_prior:
        weighed = _with_prior(problem, problem.evidence or tested_count(problem))
    if not weighed.prior and problem.samples is None and (failure := problem.empty_cells()):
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
    states, parameters = problem.sites.states, problem.sites.dimension(problem.pairs)
    quick = np.log2(states).sum() <= problem.sites.exact_bits and parameters <= EXACT_PARAMETERS
    return quick and len(states) < MAX_SITES


def _cheap_method(problem: Problem) -> Method:
    sites, has_rows = problem.sites, problem.samples is not None and problem.pairs.size <= MAX_WIDTH
    if has_rows and (sites.regresses_pseudocount or not problem.pseudocount):
        return Pseudolikelihood()
    return sites.moment_method


def _with_prior(problem: Problem, count: float) -> Problem:
    """The problem under the default prior, weighed against ``count`` samples."""
    if problem.moments.count is None:
        problem = replace(problem, moments=problem.moments.with_count(count))
    l1 = default_l1(2 * len(problem.pairs) / problem.pairs.size)
    return replace(problem, l1=l1 * (problem.moments.count or count) / count)


def _around_constants(problem: Problem, moments: Moments, constant: Flags) -> Fit:
    """Fit the other spins, and give each constant one the field of a half count against it."""
    kept, size = np.flatnonzero(~constant), problem.pairs.size
    count = problem.evidence or apparent_count(problem)
    couplings, fields = np.zeros((size, size)), free_fields(moments.means * count / (count + 1))
    result = Fit(Ising(couplings, fields), Exact())
    if len(kept):
        samples = problem.samples and replace(problem.samples, values=problem.samples.values[:, kept])
        pairs = problem.pairs.among(kept)
        rest = replace(problem, moments=moments.select(kept), pairs=pairs, samples=samples)
        result = _chosen(rest, None)
        fields[kept], couplings[np.ix_(kept, kept)] = rest.sites.parameters(result.model)
    model = Ising(couplings, fields, names=moments.given_names)
    failed = tuple((int(kept[i]), int(kept[j])) for i, j in result.failed)
    return replace(result, model=model, failed=failed, entropy=None, log_z=None, _errors=None)
