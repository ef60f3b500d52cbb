"""``solve`` with an approximation that is given by its free energy alone."""

from dataclasses import replace

import numpy as np

from infogeo.energies.edge_series import EdgeSeries
from infogeo.errors import InputError
from infogeo.forward.mean_field.branch import follow
from infogeo.forward.mean_field.landscape import Spins
from infogeo.forward.mean_field.solve import solution_of
from infogeo.forward.solution import Settings, Solution
from infogeo.methods import EdgeApproximation
from infogeo.models.base import Model
from infogeo.models.ising import Ising
from infogeo.series.compiled import Series


class _Edges(Spins):
    def __init__(self, model: Ising, method: EdgeApproximation) -> None:
        super().__init__(model, method)
        self.compiled = EdgeSeries(method.term, model)

    def _compile(self, order: int) -> Series:
        return self.compiled


def solve_edge_approximation(model: Model, method: EdgeApproximation, settings: Settings) -> Solution:
    """The local minimum that is reached as the edge terms are turned up from nothing."""
    if not isinstance(model, Ising):
        raise InputError(f"{method.label} is for Ising models, and not for a {type(model).__name__}.")
    landscape, weights = _Edges(model, method), np.ones(1)
    with np.errstate(all="ignore"):
        branch = follow(landscape, weights, settings)
        solution = solution_of(model, method, settings, landscape, weights, branch._replace(ended=None))
        if solution.converged and branch.ended is not None:
            remark = (
                f"This minimum is not the one connected to weak coupling, which ends at {branch.ended:.3g}"
            )
            solution = replace(solution, message=f"{remark} times these edge terms.")
        return solution
