"""Verdicts on terms of the free energy and the entropy, with the usual mistakes that would explain them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import sympy

from infogeo.errors import InputError, TooLargeError
from infogeo.exact.series import entropy_series
from infogeo.progress import track
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.basis import Comparer, Difference, Reduced, has_conditions
from infogeo.verify.algebra.coefficients import Coefficient, Lookup
from infogeo.verify.algebra.expander import Budget, Expander, coupling
from infogeo.verify.algebra.sums import DiagramSum, root
from infogeo.verify.codings import starting_with
from infogeo.verify.convention import Request, Setting
from infogeo.verify.evaluation.to_sympy import as_text, symbol
from infogeo.verify.explain.counterexample import counterexample
from infogeo.verify.explain.wording import Wording, ratio_in_words
from infogeo.verify.free_energy.target import MAX_ORDER, Target
from infogeo.verify.judge.agreement import TwoSides, disagreement, overruled
from infogeo.verify.judge.coverage import layouts
from infogeo.verify.language.reading import Definitions
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import Node
from infogeo.verify.verdict import Verdict

_PAIRS = "A factor 2 usually comes from counting pairs twice: sum(i, j, ...) is twice sum(i<j, ...)."


def compare_with_target(
    name: str, claim: DiagramSum, target: Target, roots: Sequence[str], budget: Budget
) -> Verdict:
    """The verdict on a term or field. It is explained in free sums if the claim has no others."""
    convention = target.convention
    statement, sides = f"{name} ({convention})", TwoSides(claim, target.exact, roots, convention.domain)
    free = not (has_conditions(claim) or convention.graphs)
    comparer = Comparer(convention.domain)
    claimed = target.reduce(claim, budget, free)
    found = list(comparer.differences(claimed, target.reduced(free)))
    if not found:
        # Order k has a ring of k sites, which must show even if the claim and the library both lack it.
        least = max(*target.orders, 2) + max(convention.bodies) - 2
        models = layouts([claim], target.roots, convention.bodies, least, convention.graphs)
        witness = disagreement(sides, models)
        return overruled(statement, witness) if witness else comparer.acceptance(statement)
    witness, method = counterexample(found, sides, free), "by its diagrams, and by exact enumeration"
    wording = Wording(convention.coding, roots, free)
    discrepancies = tuple(map(wording.discrepancy, track(found, "Explaining")))
    mistakes = tuple(_common_mistakes(claim, claimed, target, found, free, budget))
    return Verdict(statement, "refuted", method, discrepancies, mistakes, witness)


def _common_mistakes(
    claim: DiagramSum, claimed: Reduced, target: Target, found: list[Difference], free: bool, budget: Budget
) -> Iterator[str]:
    """Sentences that explain the differences, by a change to the claim or convention that makes it right."""
    comparer = Comparer(target.convention.domain)
    for other, explanation in _other_targets(claimed, target, found):
        with suppress(InputError, TooLargeError):
            if comparer.agree(claimed, other.reduced(free)):
                yield explanation
                return
    for other_claim, explanation in _other_sums(claim, target.roots, found):
        with suppress(TooLargeError):
            if comparer.agree(target.reduce(other_claim, budget), target.reduced(False)):
                yield explanation
                return
    factors_of_two = [*map(coefficients.of_number, (2, sympy.S.Half))]
    if any(each.graph.size == 2 and _ratio(each) in factors_of_two for each in found):
        yield _PAIRS
    elif any(each.depends_on_order for each in found):
        yield "The value changes when the sites are renumbered: a summand under < lacks the sum's symmetry."


def _other_targets(claimed: Reduced, target: Target, found: list[Difference]) -> Iterator[tuple[Target, str]]:
    convention = target.convention

    def under(**changes: Any) -> Target:
        return replace(target, convention=replace(convention, **changes))

    ratio = next(filter(None, map(_ratio, found)), None)
    if ratio:
        scale = coefficients.multiply(convention.scale, ratio)
        factor, stated = (coefficients.to_sympy(each, symbol) for each in (ratio, scale))
        explanation = f"The whole formula is {ratio_in_words(factor).replace('the opp', 'of the opp')}."
        if factor in (2, sympy.S.Half) and found[0].graph.size == 2:
            explanation += f" {_PAIRS}"
        elif factor == -1 or not factor.is_Rational:
            explanation += f" If that is your convention, state scale = {as_text(stated)}."
        yield under(scale=scale), explanation
    sign = -convention.coupling_sign
    yield under(coupling_sign=sign), f"It is right for the other sign of J: state coupling_sign = {sign}."
    for other in starting_with(convention.coding)[1:]:
        explanation = f"It is right for the other coding, {other.units}: state site = {other.name}."
        yield under(coding=other), explanation
    degrees = sorted({len(graph.edges) for graph in claimed} - {0})
    if not degrees or degrees[-1] > min(max(target.orders) + 2, MAX_ORDER):
        return
    if len(degrees) == 1 and all(graph.edges for graph in claimed):
        single = replace(target, orders=(degrees[0],))
        yield single, f"It is right as {single}: state order = {degrees[0]}."
    elif target.roots < 2:
        for entropy, zeeman in product((False, True), repeat=2):
            whole = replace(target, orders=tuple(range(1, degrees[-1] + 1)), entropy=entropy, zeeman=zeeman)
            if whole.orders != target.orders or not (target.entropy or target.zeeman):
                yield whole, f"It is right as {whole}: state through = {degrees[-1]}."


def _ratio(found: Difference) -> Coefficient | None:
    """Claimed over right, if that is one monomial with no sites in it."""
    if not (found.claimed and len(found.claimed) == len(found.right)):
        return None
    monomial, weight = next(iter(found.claimed.items()))
    for other, divisor in found.right.items():
        ratio = coefficients.multiply({monomial: weight}, coefficients.reciprocal({other: divisor}))
        if not coefficients.has_sites(ratio) and coefficients.multiply(ratio, found.right) == found.claimed:
            return ratio
    return None


def _other_sums(claim: DiagramSum, roots: int, found: list[Difference]) -> Iterator[tuple[DiagramSum, str]]:
    distinct: DiagramSum = {}
    free: DiagramSum = {}
    for shape, coefficient in claim.items():
        sites = [*map(root, range(roots)), *range(shape.size)]
        apart = [*shape.conditions, *(("!=", a, b) for a, b in combinations(sites, 2))]
        sums.include(distinct, sums.shape_of(shape.size, shape.edges, apart), coefficient.items())
        kept = [condition for condition in shape.conditions if condition[0] != "!="]
        sums.include(free, sums.shape_of(shape.size, shape.edges, kept), coefficient.items())
    if distinct != claim:
        yield distinct, "It has free sums for distinct ones: it is right with sum(distinct(i, j, ...), ...)."
    if free != claim and any(not each.right for each in found):
        yield free, "It has distinct sums for free ones: it is right if the indices may coincide."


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
    witness = disagreement(TwoSides(claim, exact, (), convention.domain), models)
    statement = f"S_{order} ({convention})"
    if witness is None:
        sizes = max(model.size for model in models)
        return Verdict(statement, "consistent", f"with exact enumeration of {sizes} sites, at random moments")
    point = {name.replace("J[", "C["): value for name, value in witness.point.items()}
    return Verdict(statement, "refuted", "by exact enumeration", counterexample=replace(witness, point=point))
