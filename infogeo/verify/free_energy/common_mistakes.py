"""Recognising the usual mistakes: each is a change to the claim or its convention that makes it right."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import sympy

from infogeo.errors import InputError, TooLargeError
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.basis import Reduced
from infogeo.verify.algebra.coefficients import Coefficient
from infogeo.verify.algebra.differences import Comparer, Difference
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.algebra.sums import DiagramSum, root
from infogeo.verify.codings import starting_with
from infogeo.verify.evaluation.to_sympy import as_text, symbol
from infogeo.verify.explain.wording import ratio_in_words
from infogeo.verify.free_energy.target import MAX_ORDER, Target


def common_mistakes(
    claim: DiagramSum, claimed: Reduced, target: Target, found: list[Difference], free: bool, budget: Budget
) -> Iterator[str]:
    """Sentences that explain the differences between a claim and its target."""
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
    for each in found:
        if each.graph.size == 2 and _ratio(each) in [*map(coefficients.of_number, (2, sympy.S.Half))]:
            yield _PAIRS
            return
    if any(each.depends_on_order for each in found):
        yield "The value changes when the sites are renumbered: a summand under < lacks the sum's symmetry."


_PAIRS = "A factor 2 usually comes from counting pairs twice: sum(i, j, ...) is twice sum(i<j, ...)."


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
        yield (
            under(coding=other),
            f"It is right for the other coding, {other.units}: state site = {other.name}.",
        )
    degrees = sorted({len(graph.edges) for graph in claimed} - {0})
    if degrees and degrees[-1] <= min(max(target.orders) + 2, MAX_ORDER):
        if len(degrees) > 1 or any(not graph.edges for graph in claimed):
            for entropy, zeeman in product((False, True), repeat=2) if target.roots < 2 else ():
                whole = replace(
                    target, orders=tuple(range(1, degrees[-1] + 1)), entropy=entropy, zeeman=zeeman
                )
                if whole.orders != target.orders or not (target.entropy or target.zeeman):
                    yield whole, f"It is right as {whole}: state through = {degrees[-1]}."
        else:
            single = replace(target, orders=(degrees[0],))
            yield single, f"It is right as {single}: state order = {degrees[0]}."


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
