"""Checking an identity with sums: by diagrams where it has them, and in small models as it is written."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

from infogeo.errors import TooLargeError
from infogeo.verify.algebra import sums
from infogeo.verify.algebra.basis import has_conditions, reduced
from infogeo.verify.algebra.differences import Comparer
from infogeo.verify.algebra.expander import Budget, Expander, NotPolynomial, coupling
from infogeo.verify.algebra.inverse_rule import contracted
from infogeo.verify.algebra.sums import SINGULAR, root
from infogeo.verify.convention import require_pairs
from infogeo.verify.evaluation.noisy import DIGITS, compare_values
from infogeo.verify.explain.counterexample import counterexample, smallest, value_of
from infogeo.verify.explain.wording import Wording
from infogeo.verify.judge.agreement import disagreement, overruled, summands
from infogeo.verify.judge.coverage import complete_graph, layouts, occurs_in, shuffled
from infogeo.verify.judge.random_models import CovarianceModel, RandomModel
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import ONE, Name, Node, NoValue, SiteSum, names_in, walk, with_names
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.verdict import Counterexample, Verdict

_COUNT = SiteSum(("site",), (), ONE)
_LABELS = ("left", "right")
# The most summed sites, the sizes of the variables, and the most operations in one model.
_QUICK = 3, (1,), 10_000
_THOROUGH = 6, (1, 1, 4, 30), 100_000


@dataclass(frozen=True)
class SumIdentity:
    """``left = right`` on a class of ``graphs``. ``equal`` gives each free index the one that it equals."""

    left: Node
    right: Node
    equal: Mapping[str, str]
    domain: Domain
    graphs: str | None

    @cached_property
    def roots(self) -> list[str]:
        return list(dict.fromkeys(self.equal.values()))

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.left, self.right)

    @cached_property
    def bodies(self) -> set[int]:
        couplings = (node for node in walk(self.left, self.right) if isinstance(node, Name))
        return {len(node.indices) for node in couplings if node.name == "J" and len(node.indices) > 1}

    @property
    def has_inverse(self) -> bool:
        return self.names >= {"C", "Cinv"}

    def verdict(self) -> Verdict:
        require_pairs(self.bodies, self.graphs)
        verdict = self._verdict()
        if verdict or "N" not in self.names or "N" in self.domain.stated:
            return verdict
        # It fails for a free number N, but N is the number of sites.
        left, right = (with_names(side, _counted) for side in (self.left, self.right))
        return replace(self, left=left, right=right)._verdict()

    def _verdict(self) -> Verdict:
        with suppress(NotPolynomial, NoValue):
            if (verdict := self._by_diagrams()) is not None:
                trial = self._in_models(*_QUICK) if verdict else None
                return verdict if trial is None or trial else trial
        if (trial := self._in_models(*_THOROUGH)) is None:
            raise NoValue(SINGULAR)
        return trial

    def _by_diagrams(self) -> Verdict | None:
        """None if the diagrams differ, but may not be independent."""
        budget = Budget(self.left, self.right)
        scope = {index: root(self.roots.index(to)) for index, to in self.equal.items()}
        sparse = True
        try:
            sides = [Expander(budget, {"J": coupling}).value(side, scope) for side in (self.left, self.right)]
        except NotPolynomial:
            # As a plain quantity J may stand inside functions, at the price of more symmetric graphs.
            sides = [Expander(budget, {}).value(side, scope) for side in (self.left, self.right)]
            sparse = False
        left, right = (contracted(side, budget) for side in sides) if self.has_inverse else sides
        gap = sums.subtract(left, right)
        # C[i,i] and J[i,i] are not variables, so the sites of free sums must be let coincide.
        free = not (has_conditions(gap) or self.graphs or "C" in self.names or not sparse)
        graphs = reduced(gap, len(self.roots), budget, free=free)
        kept = {graph: cases for graph, cases in graphs.items() if occurs_in(graph.edges, self.graphs)}
        comparer = Comparer(self.domain)
        found = list(comparer.differences(kept, {}))
        if not found:
            models = layouts([left, right], len(self.roots), self.bodies, 2, self.graphs)
            witness = disagreement(
                (summands(left), summands(right)), _LABELS, models, self.roots, self.domain
            )
            return overruled("", witness) if witness else comparer.acceptance("")
        if self.has_inverse or (self.graphs and not sparse):
            return None
        wording, values = Wording(self.domain.coding, self.roots, free), (value_of(left), value_of(right))
        return Verdict(
            "",
            "refuted",
            "by its diagrams, and by a counterexample",
            tuple(replace(wording.discrepancy(each), kind="unbalanced") for each in found),
            counterexample=counterexample(
                smallest(found, comparer, free), values, _LABELS, self.roots, self.domain, sparse
            ),
        )

    def _in_models(self, most: int, reaches: tuple[int, ...], operations: int) -> Verdict | None:
        """The verdict from running through the sums. None if no model gave both sides a value."""
        generator, agreed = random.Random(0), []
        roots, sides = len(self.roots), (self.left, self.right)
        kind = CovarianceModel if self.has_inverse else RandomModel
        for size, reach in product(range(max(roots, 1), max(most, roots + 2) + 1), reaches):
            if not self._is_affordable(size, operations):
                break
            layout = shuffled(size, roots, complete_graph(size, self.bodies, self.graphs), generator)
            model = kind(layout, self.domain, generator, reach)
            scope = {index: layout.places[self.roots.index(to)] for index, to in self.equal.items()}
            values = compare_values(sides, scope, cache(model.lookup), size)
            if isinstance(values, tuple):
                witness = Counterexample.of({**scope, **model.point()}, values, _LABELS, size)
                return Verdict("", "refuted", "by a counterexample", counterexample=witness)
            if values:
                agreed.append(size)
        if max(agreed, default=0) < 2:
            return None
        method = f"on {len(agreed)} models of up to {agreed[-1]} sites to {DIGITS} digits, but not proved"
        return Verdict("", "consistent", method)

    def _is_affordable(self, size: int, operations: int) -> bool:
        with suppress(TooLargeError):
            extents = [measure(side, None, list(self.equal), size) for side in (self.left, self.right)]
            return sum(extent.operations for extent in extents) <= operations
        return False


def _counted(node: Name) -> Node:
    return _COUNT if node.name == "N" and not node.indices else node
