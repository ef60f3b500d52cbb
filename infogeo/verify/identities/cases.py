"""An identity for each way in which its free indices may coincide."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from infogeo.errors import InputError, TooLargeError
from infogeo.verify.identities.with_sums import SumIdentity
from infogeo.verify.language import syntax
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import Node, NoValue, Relation, SiteSum
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.pointwise.equality import compare_formulas
from infogeo.verify.verdict import Verdict, weakest

_MAX_QUOTED_OPERATIONS = 200
_MAX_COINCIDING = 6  # They coincide in 203 ways, and seven in 877.


def identity_verdict(left: Node, right: Node, domain: Domain, graphs: str | None = None) -> Verdict:
    """The verdict on ``left = right``.

    Different free indices are different sites, unless it has a delta, or a sum with Cinv, which may be one.
    """
    indices = sorted(syntax.free_indices(left, right))
    length = sum(measure(side, None, indices).operations for side in (left, right))
    has_sums = syntax.contains(SiteSum, left, right)
    is_ordered = any(
        isinstance(node, Relation) and node.kind.startswith("<") for node in syntax.walk(left, right)
    )
    by_diagrams = has_sums or is_ordered or bool(graphs and len(indices) > 2)
    if by_diagrams and (entry := next((name for name in domain.stated if "[" in name), None)):
        raise InputError(
            f"with sums, a range holds at every site: state it for {entry.split('[')[0]}, not {entry}"
        )

    def verdict(equal: Mapping[str, str]) -> Verdict:
        if by_diagrams:
            return replace(SumIdentity(left, right, equal, domain, graphs).verdict(), claim="The identity")
        return compare_formulas(left, right, equal, domain.merged(equal), length <= _MAX_QUOTED_OPERATIONS)

    apart = verdict({index: index for index in indices})
    may_coincide = syntax.has_delta(left, right) or (has_sums and "Cinv" in syntax.names_in(left, right))
    if len(indices) < 2 or not (may_coincide or by_diagrams):
        return apart
    if may_coincide and len(indices) > _MAX_COINCIDING:
        raise TooLargeError(
            f"an identity with a delta may have {_MAX_COINCIDING} free indices, not {len(indices)}"
        )
    verdicts, ways = [apart], syntax.coincidences(indices) if may_coincide else []
    for equal in ways[1:] if apart else ():
        with suppress(NoValue):
            verdicts.append(verdict(equal))
        if not verdicts[-1]:
            at = ", ".join(f"{to} = {index}" for index, to in equal.items() if index != to)
            return replace(verdicts[-1], claim=f"The identity at {at}")
    everywhere = len(verdicts) == len(ways)
    scope = "for all sites" if everywhere else "for different sites"
    return replace(weakest(verdicts), claim=f"The identity {scope} {', '.join(indices)}")
