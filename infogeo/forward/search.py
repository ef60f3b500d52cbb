"""The several solutions of a model with broken symmetry."""

import numpy as np

from infogeo.checks import require_count
from infogeo.errors import ConvergenceError
from infogeo.forward.solution import Solution, pure_means
from infogeo.forward.solve import solve
from infogeo.methods import Method
from infogeo.models.base import Model, SpinModel
from infogeo.models.ensembles import Seed, generator
from infogeo.progress import track


def solutions(
    model: Model, method: Method, *, starts: int = 20, seed: Seed = 0, tolerance: float = 1e-10
) -> list[Solution]:
    """The different stable solutions that a search finds, from the largest ln Z down.

    It tries the method's own start, ordered states and random states, ``starts`` in all, and for spins
    the mirror image of each solution found. A glassy model may have more.

    Examples
    --------
    >>> from infogeo import Ising, Plefka
    >>> found = solutions(Ising({(0, 1): -2.0}), Plefka(1))
    >>> sorted(solution.means.round(6).tolist() for solution in found)
    [[-0.957504, 0.957504], [0.957504, -0.957504]]
    """
    count, random = require_count(starts, "starts"), generator(seed)
    first = solve(model, method, tolerance=tolerance, strict=False)
    if first.converged and first.bound in ("exact", "upper"):
        return [first]
    found: list[Solution] = []

    def keep(solution: Solution) -> None:
        # Near a critical point, the means are known only to the cube root of the residual.
        gaps = (np.abs(solution.means - old.means).max(initial=0) for old in found)
        if solution.converged and all(gap > 4 * tolerance ** (1 / 3) for gap in gaps):
            found.append(solution)
            if isinstance(model, SpinModel):
                keep(solve(model, method, tolerance=tolerance, start=-solution.means, strict=False))

    keep(first)
    sizes = model.states
    ordered = sizes.max(initial=0)
    for attempt in track(range(count - 1), "Searching for solutions"):
        start = pure_means(model, attempt if attempt < ordered else random.integers(sizes))
        keep(solve(model, method, tolerance=tolerance, start=start, strict=False))
    if not found:
        raise ConvergenceError(f"None of {count} starts led to a solution. From the first: {first.message}")
    return sorted(found, key=lambda solution: -solution.log_z)
