"""Checking a term of the entropy's series in the covariances, against sums over all states."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import sympy

from infogeo.errors import InputError, TooLargeError
from infogeo.exact.series import entropy_series
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.coefficients import Lookup
from infogeo.verify.algebra.expander import Expander, coupling
from infogeo.verify.algebra.sums import DiagramSum
from infogeo.verify.convention import Request, Setting
from infogeo.verify.free_energy.target import MAX_ORDER
from infogeo.verify.judge.agreement import disagreement, exactly, summands
from infogeo.verify.judge.coverage import layouts
from infogeo.verify.language.reading import Definitions
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import Node
from infogeo.verify.verdict import Verdict


def entropy_verdict(formula: Node, order: int, definitions: Definitions, request: Request) -> Verdict:
    """The verdict on S_order, the part of the entropy of that degree in the C[i,j] of different sites."""
    if not 2 <= order <= MAX_ORDER:
        error = InputError if order < 2 else TooLargeError
        raise error(f"the entropy's terms are checked from S_2 to S_{MAX_ORDER}")
    setting = Setting([formula], definitions, request)
    convention = setting.convention
    if convention.graphs:
        raise InputError("the entropy is checked on all graphs; state graphs = any for it")
    measure(formula, {"m": 1, "C": 2})

    def mean(site: int) -> coefficients.Coefficient:
        return {} if convention.zero_means else coefficients.of_quantity("m", (site,))

    def covariance(a: int, b: int) -> DiagramSum:
        """Between different sites it takes the place of J as the edge of a diagram."""
        diagonal = coefficients.of_function(convention.coding.variance, mean(a))
        return sums.add(coupling(a, b), sums.diagonal(diagonal, a, b))

    def exact(size: int, places: Sequence[int], lookup: Lookup) -> sympy.Expr:
        marginals = [convention.coding.probabilities(lookup("m", (i,))) for i in range(size)]
        pairs = {pair: lookup("J", pair) for pair in combinations(range(size), 2)}
        term = entropy_series(convention.coding.states, marginals, pairs, order)[-1]
        return coefficients.to_sympy(convention.scale, lookup) * sympy.S(term)

    expander = Expander(setting.budget, {"C": covariance, "m": lambda site: sums.plain(mean(site))})
    claim = expander.value(formula, {})
    models = list(layouts([claim], 0, (2,), order, None))
    witness = disagreement(
        (summands(claim), exactly(exact)), ("claimed", "enumeration"), models, (), convention.domain
    )
    statement = f"S_{order} ({convention})"
    if witness is None:
        sizes = max(model.size for model in models)
        return Verdict(statement, "consistent", f"with exact enumeration of {sizes} sites, at random moments")
    point = {name.replace("J[", "C["): value for name, value in witness.point.items()}
    return Verdict(statement, "refuted", "by exact enumeration", counterexample=replace(witness, point=point))
