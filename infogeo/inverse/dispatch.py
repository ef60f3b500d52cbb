"""Which function carries out each method."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

from infogeo import methods
from infogeo.inverse.problem import Problem
from infogeo.inverse.result import Fit
from infogeo.methods import Method

# By name, so that a method's code is loaded only when it is used.
FITTERS: dict[type[Method], tuple[str, str]] = {
    methods.Exact: ("infogeo.inverse.likelihood.exact", "fit_likelihood"),
    methods.Pseudolikelihood: ("infogeo.inverse.likelihood.pseudolikelihood", "fit_pseudolikelihood"),
    methods.Neighbourhood: ("infogeo.inverse.likelihood.neighbourhood", "fit_neighbourhood"),
    methods.Plefka: ("infogeo.inverse.response.plefka", "fit_plefka"),
    methods.CorrelationSeries: ("infogeo.inverse.response.correlation_series", "fit_series"),
    methods.IndependentPair: ("infogeo.inverse.response.closed_forms", "fit_closed_form"),
    methods.SessakMonasson: ("infogeo.inverse.response.closed_forms", "fit_closed_form"),
    methods.Bethe: ("infogeo.inverse.response.closed_forms", "fit_closed_form"),
    methods.TRW: ("infogeo.inverse.response.closed_forms", "fit_trw"),
    methods.EdgeApproximation: ("infogeo.inverse.response.edge_approximation", "fit_edge_approximation"),
}


def run(problem: Problem, method: Method) -> Fit:
    """Apply one method to a checked problem."""
    module, name = FITTERS[type(method)]
    result: Fit = getattr(import_module(module), name)(problem, method)
    return replace(
        result, pseudocount=problem.pseudocount, penalty=result.penalty or problem.penalty, l1=problem.l1
    )
