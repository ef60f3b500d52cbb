"""Potts models from data. Parameters are given in the gauge in which state 0 has zero log-weight."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from infogeo.errors import InputError
from infogeo.families.basis import potts_basis, require_small
from infogeo.families.newton import match_moments
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.indicators import Indicators, indicator_encoder
from infogeo.inverse.kernels import derived
from infogeo.inverse.likelihood.pseudolikelihood import Regression, outcome, require_width, slack
from infogeo.inverse.likelihood.standard_errors import parameter_errors
from infogeo.inverse.prior import LinearPrior
from infogeo.inverse.problem import EMPTY, Problem, inverse_covariance, largest, not_converged, singular
from infogeo.inverse.result import Fit, StandardErrors
from infogeo.methods import Exact, Method, Plefka, Pseudolikelihood
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices

Tables = dict[tuple[int, int], Array]


def fit_potts(problem: Problem, method: Method) -> Fit:
    """Maximum likelihood, pseudolikelihood, or naive mean-field inversion."""
    if isinstance(method, Pseudolikelihood):
        return _pseudolikelihood(problem, method)
    if isinstance(method, Exact):
        return _likelihood(problem, method)
    if method == Plefka(1):
        return _naive(problem, method)
    raise InputError(
        f"{method.label} fits spins only. Potts data takes Exact(), MonteCarlo(), Pseudolikelihood() or "
        "Plefka(1)."
    )


def _free_fields(moments: Indicators) -> Array:
    """The fields of uncoupled sites, for every state."""
    return derived("potts_field")(moments.means, moments.means[_references(moments)])


def _references(moments: Indicators) -> Indices:
    """For each indicator, that of its variable's state 0."""
    return np.repeat([span.start for span in moments.spans], moments.states)


def _free(moments: Indicators) -> Indices:
    """The indicators of all states but the first of each variable."""
    return np.delete(np.arange(len(moments.means)), _references(moments))


def _tables(matrix: Array, moments: Indicators, pairs: Pairs) -> Tables:
    spans = moments.spans
    return {(i, j): matrix[spans[i], spans[j]] for i, j in pairs.where(slice(None))}


def _naive(problem: Problem, method: Method) -> Fit:
    """The first-order term is bilinear in the indicators' means as it is in spins', so one formula serves."""
    moments, pairs = problem.moments, problem.pairs
    free, sites = _free(moments), moments.sites
    inverse, dependent = inverse_covariance(moments.covariance[np.ix_(free, free)])
    undetermined, failure = singular(problem, np.bincount(sites[free], dependent, pairs.size) > 0)
    inverse *= pairs.matrix(~undetermined)[np.ix_(sites[free], sites[free])]
    means = moments.means[free]
    couplings, fields = np.zeros_like(moments.products), _free_fields(moments)
    couplings[np.ix_(free, free)], shares, *_ = derived("pair", "naive")(
        means[:, None], means, None, inverse, 1.0
    )
    fields[free] += shares.sum(axis=1)
    return Fit(_model(couplings, fields, problem), method, **failure)


def _empty_cells(problem: Problem) -> dict[str, Any]:
    tables = _tables(problem.moments.products, problem.moments, problem.pairs).values()
    return {} if problem.prior else problem.empty_cells(np.array([table.min() < EMPTY for table in tables]))


def _pseudolikelihood(problem: Problem, method: Pseudolikelihood) -> Fit:
    """Every state gets parameters, so that the prior favours none, and the gauge is fixed afterwards."""
    moments, pairs = problem.moments, problem.pairs
    samples: Any = problem.samples
    if problem.pseudocount:
        raise InputError("Pseudolikelihood takes no pseudocount for Potts data. Regularise it with penalty=.")
    require_width(len(moments.means))
    empty, means, coupled = _empty_cells(problem), moments.means, moments.coupled(pairs)
    weights = np.ones(len(samples)) if samples.weights is None else samples.weights
    encode, respond = indicator_encoder(moments.states), partial(_conditionals, moments.states)
    regression = Regression(
        samples.values, weights, encode, respond, means, coupled, problem.prior.scaled(1 / 4), slack(problem)
    )
    spread = moments.covariance.diagonal() + EMPTY**0.5
    found = regression.solve(_free_fields(moments), regression.diagonal_preconditioner(spread, spread))
    escape = None
    if found.escape is not None:
        escape = _lengths(_tables(_in_gauge(found.escape, coupled, moments)[1], moments, pairs))
    return outcome(problem, method, potts_model(found.point, coupled, problem), found, escape, empty)


def _conditionals(states: Indices, local: Any) -> Any:
    """Each site's distribution, from the local fields on its states."""
    starts = np.cumsum(states) - states
    weights = np.exp(local - np.maximum.reduceat(local, starts, axis=1).repeat(states, axis=1))
    return weights / np.add.reduceat(weights, starts, axis=1).repeat(states, axis=1)


def _in_gauge(parameters: Array, coupled: Pairs, moments: Indicators) -> tuple[Array, Array]:
    """The same distribution's fields and couplings with nothing on any state 0."""
    references, matrix = _references(moments), coupled.matrix(parameters[coupled.size :])
    fields = parameters[: coupled.size] + matrix[:, np.unique(references)].sum(axis=1)
    matrix -= matrix[references]
    return fields - fields[references], matrix - matrix[:, references]


def potts_model(parameters: Array, coupled: Pairs, problem: Problem) -> Potts:
    """The model with a field for every state, and then a coupling for every coupled pair of states."""
    fields, couplings = _in_gauge(parameters, coupled, problem.moments)
    return _model(couplings, fields, problem)


def _lengths(tables: Tables) -> Array:
    return np.array([np.abs(table).max() for table in tables.values()])


def _model(couplings: Array, fields: Array, problem: Problem) -> Potts:
    moments = problem.moments
    vectors = [fields[span] for span in moments.spans]
    return Potts(_tables(couplings, moments, problem.pairs), vectors, names=moments.given_names)


def _likelihood(problem: Problem, method: Exact) -> Fit:
    moments, pairs = problem.moments, problem.pairs
    free, (first, second) = moments.states - 1, pairs.ends
    require_small(moments.states.tolist(), int(free.sum() + free[first] @ free[second]))
    family = potts_basis(moments.states.tolist(), pairs.where(slice(None)))
    tables = _tables(moments.products, moments, pairs).values()
    empty = _empty_cells(problem)
    free = _free(moments)
    targets = np.concatenate([moments.means[free], *(table[1:, 1:].ravel() for table in tables)])
    start = np.pad(_free_fields(moments)[free], (0, len(targets) - len(free)))
    prior = _prior(problem)
    match = match_moments(family, targets[None], start[None], prior)
    found = match.parameters[0]
    model = Potts(*_unpacked(found, moments.states, pairs), names=moments.given_names)
    if empty or match.boundary[0]:
        lengths = _lengths(_unpacked(match.step[0], moments.states, pairs)[0])
        failure = empty or problem.hidden_boundary(largest(lengths))
        return Fit(model, method, converged=False, iterations=match.iterations, **failure)
    if not match.converged[0]:
        return not_converged(model, method, match.iterations)
    entropy = float(match.entropy[0] - prior.cost(found) + found @ prior.slope(found))
    return Fit(
        model,
        method,
        iterations=match.iterations,
        entropy=entropy,
        log_z=float(entropy + found @ (targets - prior.slope(found))),
        _errors=partial(_standard_errors, match.curvature[0], found, prior, moments, pairs),
    )


def _prior(problem: Problem) -> LinearPrior:
    """The prior on each table's entries in the zero-sum gauge, which favours no state."""
    from scipy.linalg import block_diag

    states = problem.moments.states
    centring = [np.eye(count)[1:] - 1 / count for count in states]
    blocks = [np.kron(centring[i], centring[j]) for i, j in problem.pairs.where(slice(None))]
    return LinearPrior(
        problem.prior.scaled(1 / 4), int((states - 1).sum()), block_diag(np.zeros((0, 0)), *blocks)
    )


def _unpacked(parameters: Array, states: Indices, pairs: Pairs) -> tuple[Tables, list[Array]]:
    (first, second), free = pairs.ends, states - 1
    parts = np.split(parameters, np.cumsum([*free, *free[first] * free[second]])[:-1])
    tables = {
        (i, j): np.pad(part.reshape(free[i], free[j]), (1, 0))
        for (i, j), part in zip(pairs.where(slice(None)), parts[pairs.size :], strict=True)
    }
    return tables, [np.pad(part, (1, 0)) for part in parts[: pairs.size]]


def _standard_errors(
    curvature: Array, parameters: Array, prior: LinearPrior, moments: Indicators, pairs: Pairs
) -> StandardErrors | None:
    errors = parameter_errors(curvature, parameters, prior, moments.count)
    return None if errors is None else StandardErrors(*_unpacked(errors, moments.states, pairs))
