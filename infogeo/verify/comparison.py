"""From sums of diagrams to a verdict."""

from collections.abc import Sequence
from dataclasses import replace

from infogeo.progress import track
from infogeo.verify import sums
from infogeo.verify.basis import has_conditions, reduced, root
from infogeo.verify.counterexample import counterexample, smallest, value_of
from infogeo.verify.differences import Comparer
from infogeo.verify.expander import Budget, Expander, NotPolynomial, coupling
from infogeo.verify.pointwise import Ranges, range_of
from infogeo.verify.slips import slips
from infogeo.verify.sums import DiagramSum
from infogeo.verify.syntax import Node
from infogeo.verify.target import Target
from infogeo.verify.verdict import Verdict
from infogeo.verify.wording import Wording


def compare_with_target(
    name: str, claim: DiagramSum, target: Target, roots: Sequence[str], budget: Budget
) -> Verdict:
    """The verdict on a term or field. It is explained in free sums if the claim has no others."""
    statement = f"{name} ({target.convention})"
    free = not (has_conditions(claim) or target.convention.graphs)
    comparer = Comparer(target.convention.ranges)
    claimed = target.reduce(claim, budget, free)
    found = list(comparer.differences(claimed, target.reduced(free)))
    if not found:
        return comparer.acceptance(statement)
    witness = counterexample(
        smallest(found, comparer, free),
        (value_of(claim), target.exact),
        ("claimed", "enumeration"),
        roots,
        comparer.ranges,
    )
    return Verdict(
        statement,
        "refuted",
        "by its diagrams, and by exact enumeration",
        tuple(map(Wording(target.convention.site, roots, free).discrepancy, track(found, "Explaining"))),
        tuple(slips(claim, claimed, target, found, free, budget)),
        witness,
    )


def compare_sums(left: Node, right: Node, indices: Sequence[str], ranges: Ranges) -> Verdict:
    """The verdict on an identity with sums. Its discrepancies are those of left − right from 0."""
    budget, scope = Budget(left, right), {index: root(number) for number, index in enumerate(indices)}
    try:
        sides = [Expander(budget, {"J": coupling}).value(side, scope) for side in (left, right)]
    except NotPolynomial:
        # As a plain quantity J may stand inside functions, at the price of more symmetric graphs.
        sides = [Expander(budget, {}).value(side, scope) for side in (left, right)]
        ranges = {**ranges, "J": range_of("J", ranges)}
    gap = sums.add(sides[0], sums.multiply(sides[1], sums.number(-1)))
    free, comparer = not has_conditions(gap), Comparer(ranges)
    statement = "The identity" + f" for different sites {', '.join(indices)}" * (len(indices) > 1)
    found = list(comparer.differences(reduced(gap, len(indices), budget, free=free), {}))
    if not found:
        return comparer.acceptance(statement)
    values = value_of(sides[0]), value_of(sides[1])
    return Verdict(
        statement,
        "refuted",
        "by its diagrams, and by a counterexample",
        tuple(
            replace(Wording("ising", indices, free).discrepancy(each), kind="unbalanced") for each in found
        ),
        counterexample=counterexample(
            smallest(found, comparer, free), values, ("left", "right"), indices, ranges
        ),
    )
