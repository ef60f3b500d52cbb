"""The one entry to the forward problem."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from infogeo.errors import ConvergenceError, InputError
from infogeo.forward.solution import Settings, Solution
from infogeo.methods import TRW, Bethe, Exact, Method, Plefka
from infogeo.models.base import Model
from infogeo.models.validation import real_array

# By name, so that a solver's compiled code is loaded only when it is used.
SOLVERS: dict[type[Method], tuple[str, str]] = {
    Exact: ("infogeo.forward.exact", "solve_exact"),
    Plefka: ("infogeo.forward.plefka", "solve_plefka"),
    Bethe: ("infogeo.forward.bethe", "solve_bethe"),
    TRW: ("infogeo.forward.trw", "solve_trw"),
}


def solve(
    model: Model,
    method: Method | None = None,
    *,
    tolerance: float = 1e-10,
    max_iterations: int | None = None,
    start: Any = None,
    strict: bool = True,
) -> Solution:
    """ln Z, the means and the covariance of a model."""
    method = Exact() if method is None else method
    if type(method) not in SOLVERS:
        raise InputError(f"{method!r} does not solve the forward problem.")
    module, name = SOLVERS[type(method)]
    settings = Settings(tolerance, max_iterations, None if start is None else real_array(start, "start"))
    solution: Solution = getattr(import_module(module), name)(model, method, settings)
    if strict and not solution.converged:
        raise ConvergenceError(f"{solution.message} Pass strict=False to get the best result so far.")
    return solution
