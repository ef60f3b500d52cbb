"""Diagrams against published counts and against networkx."""

from itertools import permutations

import networkx as nx
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from infogeo import expand
from infogeo.symbolic.diagrams import Diagram, canonical
from infogeo.symbolic.plefka.catalogue import free_diagrams
from infogeo.symbolic.plefka.rule import Rule
from infogeo.symbolic.sites.site import resolve

# Orders 2 to 14. The second row is OEIS A010357: the 2-connected loopless multigraphs.
FREE = [1, 2, 4, 8, 23, 56, 175, 560, 1968, 7320, 29117, 121180, 528591]
DISTINCT = [1, 2, 3, 6, 14, 32, 90, 279, 942, 3468, 13777, 57747, 254671]

edge_lists = st.lists(st.sets(st.integers(0, 5), min_size=1, max_size=3).map(sorted), min_size=1, max_size=8)


@pytest.mark.parametrize(
    "order", [*range(2, 12), *(pytest.param(k, marks=pytest.mark.slow) for k in (12, 13, 14))]
)
def test_diagram_counts(order):
    diagrams = free_diagrams(order)
    assert len(set(diagrams)) == len(diagrams) == FREE[order - 2]
    assert sum(diagram.is_irreducible for diagram in diagrams) == DISTINCT[order - 2]


def test_every_diagram_has_a_term():
    assert [len(expand(8).terms(k, "distinct")) for k in range(2, 9)] == DISTINCT[:7]
    assert [len(expand(8).terms(k, "free")) for k in range(2, 9)] == FREE[:7]
    assert [len(expand(5, "potts").terms(k, "distinct")) for k in range(2, 6)] == DISTINCT[:4]


def test_reducible_diagrams_cancel_for_spins():
    from infogeo.symbolic.plefka.merging import distinct_weights

    rule = Rule(resolve("ising"))
    for diagram, weights in distinct_weights(7, (2,), False).items():
        assert bool(rule.coefficient(weights, range(diagram.size), {})[0]) == diagram.is_irreducible


@settings(max_examples=150)
@given(edge_lists, st.permutations(range(6)), st.randoms())
def test_a_diagram_ignores_labels_and_counts_its_symmetries(edges, labels, random):
    diagram, names = canonical(edges)
    assert Diagram.of(random.sample([[labels[v] for v in edge] for edge in edges], len(edges))) == diagram

    def image(move, listed):
        return sorted(tuple(sorted(move[v] for v in edge)) for edge in listed)

    assert image(names, edges) == list(diagram.edges)
    fixing = {
        move
        for move in permutations(range(diagram.size))
        if image(move, diagram.edges) == list(diagram.edges)
    }
    assert set(diagram.automorphisms) == fixing
    assert diagram.symmetry == len(fixing)


def test_generated_diagrams_are_canonical_and_agree_with_networkx():
    for diagram in free_diagrams(8):
        graph = nx.MultiGraph(diagram.edges)
        again = Diagram.of(diagram.edges)
        assert (again, again.symmetry) == (diagram, diagram.symmetry)
        assert not nx.has_bridges(graph)
        assert diagram.is_bipartite == nx.is_bipartite(graph)
        assert diagram.is_irreducible == nx.is_biconnected(graph)
        assert diagram.is_triangle_free == (not any(nx.triangles(nx.Graph(graph)).values()))


def test_the_fourth_order_formula_of_georges_and_yedidia():
    m = sympy.symbols("m_:4")
    spread = [1 - mean**2 for mean in m]

    def J(i, j):
        return sympy.Symbol(f"J_{min(i, j)}_{max(i, j)}")

    pairs = [(i, j) for i in range(4) for j in range(i)]
    published = (
        -sum(
            J(i, j) ** 4
            * spread[i]
            * spread[j]
            * (1 + 3 * m[i] ** 2 + 3 * m[j] ** 2 - 15 * m[i] ** 2 * m[j] ** 2)
            for i, j in pairs
        )
        / 12
        + 2
        * sum(
            J(i, j) ** 2 * J(j, k) * J(k, i) * m[i] * m[j] * spread[i] * spread[j] * spread[k]
            for i, j in pairs
            for k in {0, 1, 2, 3} - {i, j}
        )
        + sum(J(0, j) * J(j, k) * J(k, n) * J(n, 0) for j, k, n in [(1, 2, 3), (1, 3, 2), (2, 1, 3)])
        * sympy.prod(spread)
    )
    assert sympy.expand(expand(4).on(4, order=4) - published) == 0


@pytest.mark.parametrize(("site", "bodies"), [("ising", 2), ("binary", 3), ("generic", 2)])
def test_the_coefficients_are_cumulant_tensors_through_order_3(site, bodies):
    for order in (1, 2, 3):
        tensors = expand(3, site, bodies).tensors(3, order)
        assert any(tensors.cumulant.values())
        assert tensors.difference == {}


def test_order_4_differs_from_the_cumulant_by_the_projection_on_the_means():
    tensors = expand(4).tensors([(0, 1), (1, 2)])
    m = sympy.symbols("m_:3")
    # With U = Σ J σσ, the gap is −3 Σ_i ⟨U² σ_i⟩² / L_i; this is its part in J_01² J_12², over 4!/(2! 2!).
    expected = -((1 - m[0] ** 2) * (1 - m[2] ** 2) * (2 * m[1]) ** 2 * (1 - m[1] ** 2))
    assert sympy.expand(tensors.difference[(0, 1), (0, 1), (1, 2), (1, 2)] - expected) == 0
