"""``expand``: the Plefka expansion as formulas, pictures, programs and numbers.

The methods import SymPy only when they need it, so numbers from a warm cache never wait for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from infogeo.checks import require_count
from infogeo.errors import DomainError, InputError
from infogeo.models.indexing import edge_list
from infogeo.series.binding import Bound, bind
from infogeo.series.compiled import Family
from infogeo.series.restriction import outside, require_graph
from infogeo.symbolic.plefka.limits import highest_order, require_order

if TYPE_CHECKING:
    import sympy

    from infogeo.symbolic.drawing import Terms
    from infogeo.symbolic.explicit import Tensors
    from infogeo.symbolic.formulas import Formulas, Printout
    from infogeo.symbolic.plefka.rule import Rule
    from infogeo.symbolic.sites import Site

SITES = ("ising", "binary", "spin1", "gaussian", "generic", "potts")
LATTICES = {"chain": 1, "square": 2, "triangular": 2, "cubic": 3, "hypercubic": None}


def expand(order: int = 4, site: str | Site = "ising", bodies: int | Iterable[int] = 2) -> Expansion:
    """The Plefka expansion −φ(m) = Σ H(m_i) + A_1 + … + A_order. An order is derived when first used.

    Parameters
    ----------
    order
        The highest power of the couplings.
    site
        ``"ising"`` (±1), ``"binary"`` (0/1), ``"spin1"``, ``"gaussian"``, ``"generic"`` (symbolic
        cumulants), ``"potts"``, or a ``Site``.
    bodies
        The largest interaction, with all smaller ones allowed; or exactly the sizes in a list.

    Examples
    --------
    >>> from fractions import Fraction
    >>> expand(3).evaluate([Fraction(1, 2), Fraction(1, 3)], {(0, 1): 1})
    [Fraction(1, 6), Fraction(1, 3), Fraction(2, 27)]
    """
    order = require_count(order, "order")
    if isinstance(site, str) or not hasattr(site, "cumulants"):
        site = _one_of(str(site).lower(), SITES, "site")
    listed = isinstance(bodies, Iterable)
    sizes = sorted(
        {require_count(size, "bodies", 2) for size in (bodies if isinstance(bodies, Iterable) else [bodies])}
    )
    if not sizes or (site == "potts" and sizes != [2]):
        raise InputError("bodies must list at least one size, and Potts sites interact in pairs only.")
    require_order(order, tuple(sizes), potts=site == "potts")
    return Expansion(order, site, tuple(sizes if listed else range(2, sizes[0] + 1)))


@dataclass(frozen=True)
class Expansion:
    """What ``expand`` returns. It prints as text, and shows as LaTeX in a notebook.

    Wherever a method takes ``sums``, ``"distinct"`` is the textbook form, with sums over different sites,
    and ``"free"`` lets every index run over all sites. The default is the textbook form for two-valued
    sites with pair couplings, as far as it reaches.

    Numbers: ``means`` has one entry for each site (a vector of probabilities for Potts sites, a row of
    cumulants for generic ones), and ``couplings`` is a matrix, a dictionary or a model. Floats, Fractions,
    mpmath numbers and SymPy expressions go in, and the same kind comes out. Mappings, Series and data frames
    are matched by label. Results follow the order of a model, frame or graph of couplings, or else that
    of the means.
    """

    order: int
    site: str | Site = "ising"
    sizes: tuple[int, ...] = (2,)
    graphs: str | None = None
    zero_means: bool = False

    def restrict(self, graphs: str | None = None, *, zero_means: bool = False) -> Expansion:
        """The expansion on ``"bipartite"`` or ``"triangle-free"`` graphs, or at zero magnetisation.

        It refuses any other graph or means, and so do the programs that it exports.
        """
        if graphs is not None and self.sizes != (2,):
            raise InputError("Only an expansion with pair couplings can be restricted to a class of graphs.")
        if zero_means and (self.site == "potts" or not self._rule().site.is_symmetric):
            raise InputError("Zero magnetisation needs a site that is symmetric about 0, such as ±1 spins.")
        graphs = self.graphs if graphs is None else _one_of(graphs, ("bipartite", "triangle-free"), "graphs")
        return replace(self, graphs=graphs, zero_means=self.zero_means or zero_means)

    def terms(self, order: int | None = None, sums: str | None = None) -> Terms:
        """The terms of A_order, by default the highest, each with its ``diagram`` and ``coefficient``."""
        order = self._checked(order)
        return self._terms(order, self._is_distinct(order, sums), ())

    def text(self, sums: str | None = None) -> str:
        """A_1 … A_n as text, in the grammar that ``infogeo check`` reads."""
        return self.formulas(sums).text()

    def latex(self, sums: str | None = None, document: bool = False) -> str:
        """A_1 … A_n as ``align*`` for amsmath, or with ``document`` as a whole file."""
        return self.formulas(sums).latex(document)

    def formulas(self, sums: str | None = None) -> Formulas:
        """A_1 … A_n, with ``.text()`` and ``.latex()``."""
        return self._printout(sums).free_energy()

    def equations(self, sums: str | None = None) -> Formulas:
        """The mean-field equations, with ``.text()`` and ``.latex()``."""
        return self._printout(sums, 1).equations()

    def response(self, rank: int = 2, sums: str | None = None) -> Formulas:
        """The second derivatives (linear response) or the third (Tanaka's higher-order response)."""
        return self._printout(sums, _one_of(rank, (2, 3), "rank")).response(rank)

    def export(self, language: str = "python") -> str:
        """A standalone ``"python"``, ``"c"`` or ``"julia"`` function for the free energy and its gradient."""
        from infogeo.export import LANGUAGES, export

        if self.zero_means:
            raise InputError("A function of the means cannot be exported at zero magnetisation.")
        return export(self._family, self.site, _one_of(str(language).lower(), LANGUAGES, "language"))

    def on(
        self, graph: Any, order: int | None = None, *, entropy: bool = False, states: Any = 2
    ) -> sympy.Expr:
        """A_1 + … + A_n, or the one ``order``, on a small graph: a SymPy expression in ``m_0``, ``J_0_1``, …

        ``graph`` is a list of edges, a number of sites that all interact, or anything that holds couplings,
        of which only the structure is used. ``entropy`` adds Σ H(m_i), which gives −φ. Potts sites have
        ``states`` states (one number, or one for each) and the symbols ``p_0_0`` and ``J_0_1_0_0``.
        """
        from infogeo.series.written_out import written_out

        orders = range(1, self.order + 1) if order is None else [self._checked(order)]
        rule = None if self.site == "potts" else self._rule()
        return written_out(self._family, rule, orders, *self._graph(graph), entropy, states)

    def tensors(self, graph: Any, order: int | None = None) -> Tensors:
        """The tensor ∂_I ∂_J … φ of one order on a small graph, beside the cumulant tensor."""
        from infogeo.symbolic.explicit import tensors

        return tensors(self._rule("tensors"), self._checked(order), self._graph(graph)[1])

    def lattice(self, name: str, dimension: Any = None) -> list[sympy.Expr]:
        """A_1 … A_n per site of a uniform lattice at J = 1, as polynomials in the symbol ``m``.

        ``name`` is ``"chain"``, ``"square"``, ``"triangular"``, ``"cubic"`` or ``"hypercubic"``. The last
        has the symbolic dimension ``d``, unless ``dimension`` gives a number or another symbol.
        """
        import sympy

        from infogeo.symbolic.plefka.lattices import Lattice, lattice_series

        known = LATTICES[_one_of(str(name).lower(), LATTICES, "The lattice")]
        if self.sizes != (2,) or (known and dimension not in (None, known)):
            raise InputError("Lattices have pair couplings, and only the hypercubic one takes a dimension.")
        if self.graphs and name.lower() == "triangular":
            raise outside(self.graphs, "the lattice is triangular")
        if not isinstance(dimension, sympy.Symbol):
            dimension = known or (
                sympy.Symbol("d") if dimension is None else require_count(dimension, "dimension")
            )
        return lattice_series(
            self._rule("lattice"), self.order, Lattice(dimension, name.lower() == "triangular")
        )

    def evaluate(self, means: Any, couplings: Any) -> list[Any]:
        """[A_1, …, A_n] at these means and couplings."""
        series, point, _ = self._bind(means, couplings)
        return series.values(point).tolist()

    def gradient(self, means: Any, couplings: Any) -> Any:
        """The gradient of A_1 + … + A_n by the means: the field that the couplings add at each site."""
        series, point, kept = self._bind(means, couplings)
        return series.with_gradients(point)[1].sum(axis=0)[kept]

    def hessian(self, means: Any, couplings: Any) -> Any:
        """The Hessian of A_1 + … + A_n by the means."""
        series, point, kept = self._bind(means, couplings)
        return series.derivative(point, 2)[kept][:, kept]

    def correlations(self, means: Any, couplings: Any, rank: int = 2) -> Any:
        """The connected two-point or three-point correlations at these means, by response, as floats."""
        series, point, kept = self._bind(means, couplings, floats=True)
        try:
            tensor = series.correlations(point, _one_of(rank, (2, 3), "rank"))
        except np.linalg.LinAlgError:
            raise DomainError(
                "The response diverges: the free energy has no curvature at these means."
            ) from None
        return tensor[np.ix_(*[np.arange(len(tensor))[kept]] * rank)]

    def __str__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str | None:
        """High orders fill pages, so a notebook shows them only on request."""
        short = self.order <= (6 if self.sizes == (2,) and self.site != "potts" else 3)
        return self.formulas()._repr_latex_() if short else None

    @property
    def _family(self) -> Family:
        return Family(self.order, self.sizes, self.site == "potts", self.graphs)

    def _rule(self, method: str = "") -> Rule:
        from infogeo.symbolic.plefka.rule import Rule
        from infogeo.symbolic.sites import resolve

        if self.site == "potts":
            raise InputError(f"{method}() is for sites with one mean each, and not for Potts sites.")
        return Rule(resolve(self.site), self.sizes, self.graphs, self.zero_means)

    def _graph(self, graph: Any) -> tuple[int, list[tuple[int, ...]]]:
        size, edges = edge_list(graph, self.sizes)
        if self.graphs:
            require_graph(self.graphs, size, edges)
        return size, edges

    def _bind(self, means: Any, couplings: Any, floats: bool = False) -> Bound:
        bound = bind(self._family, self.site, means, couplings, floats)
        if self.zero_means and (bound.means.reshape(len(bound.means), -1)[:, 0] != 0).any():
            raise InputError(
                "This expansion is restricted to zero magnetisation, but the means are not zero."
            )
        return bound

    def _checked(self, order: int | None) -> int:
        if order is not None and require_count(order, "order") > self.order:
            raise InputError(f"This expansion stops at order {self.order}. Use expand({order}).")
        return self.order if order is None else int(order)

    def _is_distinct(self, order: int, sums: str | None, rank: int = 0) -> bool:
        potts = self.site == "potts"
        if sums is None:
            usual = self.sizes == (2,) and not potts and self._rule().site.is_two_valued
            sums = (
                "distinct"
                if usual and order <= highest_order(self.sizes, distinct=True, rank=rank)
                else "free"
            )
        distinct = _one_of(sums, ("distinct", "free"), "sums") == "distinct"
        if potts and distinct and rank:
            raise InputError('For Potts sites, the equations and the response come with sums="free" only.')
        require_order(order, self.sizes, distinct=distinct, potts=potts, rank=rank)
        return distinct

    def _terms(self, order: int, distinct: bool, derivatives: tuple[int, ...]) -> Terms:
        return _derived_terms(replace(self, order=order), distinct, derivatives)

    def _printout(self, sums: str | None, rank: int = 0) -> Printout:
        from infogeo.symbolic.formulas import Printout

        distinct = self._is_distinct(self.order, sums, rank)
        site = None if self.site == "potts" else self._rule().site
        return Printout(
            site,
            self.order,
            distinct,
            lambda k, taken: self._terms(k, distinct, taken),
            self.sizes != (2,),
            self.graphs,
            self.zero_means,
        )


@lru_cache(maxsize=64)
def _derived_terms(expansion: Expansion, distinct: bool, derivatives: tuple[int, ...]) -> Terms:
    from infogeo.symbolic.drawing import Terms
    from infogeo.symbolic.plefka.potts import potts_terms

    if expansion.site == "potts":
        return Terms(potts_terms(expansion.order, distinct, derivatives, expansion.graphs))
    return Terms(expansion._rule().terms(expansion.order, distinct, derivatives))


def _one_of(value: Any, choices: Iterable[Any], what: str) -> Any:
    known: Sequence[Any] = list(choices)
    if value not in known:
        raise InputError(
            f"{what} must be {', '.join(map(repr, known[:-1]))} or {known[-1]!r}, not {value!r}."
        )
    return value
