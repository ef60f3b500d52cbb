"""From a sum of diagrams to the verdict on a claim about the free energy."""

from collections.abc import Sequence

from infogeo.progress import track
from infogeo.verify.algebra.basis import has_conditions
from infogeo.verify.algebra.differences import Comparer
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.algebra.sums import DiagramSum
from infogeo.verify.explain.counterexample import counterexample, smallest, value_of
from infogeo.verify.explain.wording import Wording
from infogeo.verify.free_energy.common_mistakes import common_mistakes
from infogeo.verify.free_energy.target import Target
from infogeo.verify.judge.agreement import disagreement, exactly, overruled, summands
from infogeo.verify.judge.coverage import layouts
from infogeo.verify.verdict import Counterexample, Verdict


def compare_with_target(
    name: str, claim: DiagramSum, target: Target, roots: Sequence[str], budget: Budget
) -> Verdict:
    """The verdict on a term or field. It is explained in free sums if the claim has no others."""
    statement = f"{name} ({target.convention})"
    free = not (has_conditions(claim) or target.convention.graphs)
    comparer = Comparer(target.convention.domain)
    claimed = target.reduce(claim, budget, free)
    found = list(comparer.differences(claimed, target.reduced(free)))
    if not found:
        witness = _judged(claim, target, roots)
        return overruled(statement, witness) if witness else comparer.acceptance(statement)
    witness = counterexample(
        smallest(found, comparer, free),
        (value_of(claim), target.exact),
        ("claimed", "enumeration"),
        roots,
        comparer.domain,
    )
    return Verdict(
        statement,
        "refuted",
        "by its diagrams, and by exact enumeration",
        tuple(map(Wording(target.convention.coding, roots, free).discrepancy, track(found, "Explaining"))),
        tuple(common_mistakes(claim, claimed, target, found, free, budget)),
        witness,
    )


def _judged(claim: DiagramSum, target: Target, roots: Sequence[str]) -> Counterexample | None:
    convention = target.convention
    # Order k has a ring of k sites, which must show even if the claim and the library both lack it.
    least = max(*target.orders, 2) + max(convention.bodies) - 2
    return disagreement(
        (summands(claim), exactly(target.exact)),
        ("claimed", "enumeration"),
        layouts([claim], target.roots, convention.bodies, least, convention.graphs),
        roots,
        convention.domain,
    )
