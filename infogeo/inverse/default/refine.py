"""From a cheap fit to one that has been shown to reproduce its data."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from infogeo.inverse.problem import Problem, tested_count
from infogeo.inverse.result import Fit
from infogeo.inverse.sampled.ascent import Ascent
from infogeo.inverse.sampled.trial import Trial
from infogeo.inverse.sampled.units import Units
from infogeo.methods import MonteCarlo


def tested(problem: Problem, cheap: Fit, method: MonteCarlo | None, counted: bool) -> Fit:
    """The fit by sampling, from ``cheap``. With no method, ``cheap`` itself if it passes its trial.

    ``counted`` says that the number of samples is the data's own, and not an assumption.
    """
    units = Units(problem.sites, problem.pairs, tested_count(problem))
    ascent = Ascent(units, problem.samples, problem.prior, method.seed if method else 0)
    trial = ascent.tried(units.energy(cheap.model), quick=True)
    if method is None and trial.agrees and cheap.converged:
        return replace(cheap, notes=(*cheap.notes, _passed(trial, problem, counted)))
    # The chains take every core. Threads of BLAS that wait beside them can make a step ten times slower.
    with threadpool_limits(1, user_api="blas"):
        trial = ascent.refined(trial)
    result = Fit(units.model(trial.energy), method or MonteCarlo(), iterations=ascent.steps)
    if trial.agrees:
        return replace(result, notes=(_passed(trial, problem, counted),))
    return replace(result, converged=False, message=_failure(trial, problem))


def _passed(trial: Trial, problem: Problem, counted: bool) -> str:
    count = trial.chains.units.count
    source = "the data" if counted and count == problem.evidence else f"{count:,.0f} samples"
    return f"Fresh chains reproduce the moments to within {trial.error:.1f} standard errors of {source}."


def _failure(trial: Trial, problem: Problem) -> str:
    if trial.error > 2 * trial.noise:
        finding = f"the best is off by {trial.error:.2g} standard errors"
    else:
        finding = (
            f"its chains mix too slowly to tell, leaving an uncertainty of {trial.noise:.2g} standard errors"
        )
    other = "Neighbourhood()" if problem.samples is None else "Pseudolikelihood(), l1=2"
    option = "neighbourhood" if problem.samples is None else "pseudolikelihood --l1 2"
    return (
        f"No model was found that can be shown to have the data's means and correlations: {finding}. To rank "
        f"the couplings, fit(data, {other}) (--method {option}) is still of use, but do not draw from its "
        "model. Fewer variables, or a graph given as edges=, make the fit easier."
    )
