"""The diagram rule for Potts sites, whose means are the probabilities p_i^a of their states.

The cumulants of the indicators are tensors with one state index for each leg, and 1/κ_2 becomes the
inverse metric. V is then a sum over trees, with cumulant tensors as nodes and −g⁻¹ as bonds.

For numbers, each tensor is reduced to brackets Σ_a p^a Π δ. Beyond first order, A_k does not change
when a table is centred under p, and a bracket with one leg then vanishes unless it is differentiated.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import count, permutations, product
from math import factorial, prod
from typing import NamedTuple

from sympy.utilities.iterables import multiset_partitions

from infogeo.symbolic.diagrams import Diagram, Legs, branches
from infogeo.symbolic.plefka.catalogue import free_diagrams
from infogeo.symbolic.plefka.merging import merges
from infogeo.symbolic.plefka.networks import CENTRED, SITE, STATE, TABLE, Input, Network, Vertex
from infogeo.symbolic.terms import Monomial, Polynomial, Power, Term

# A node lists its legs (0, 1, …) and its bonds (−1, −2, …). Each bond is in two nodes.
Tree = tuple[tuple[int, ...], ...]
Partition = frozenset[frozenset[int]]
PROBABILITY = Input(Vertex((1,)), SITE + STATE)


@cache
def trees(legs: Legs) -> list[Tree]:
    """The terms of V. Each derivative adds its legs to a node, hangs them on one, or splits a bond."""
    new = tuple(range(sum(legs[:-1]), sum(legs)))
    if len(legs) == 1:
        return [(new,)]
    found: list[Tree] = []
    for tree in trees(legs[:-1]):
        fresh = -len(tree)
        for place, node in enumerate(tree):
            others = tree[:place] + tree[place + 1 :]
            found += [(*others, node + new), (*others, (*node, fresh), (fresh, *new))]
            for bond in (end for end in node if end < 0 and any(end in later for later in tree[place + 1 :])):
                cut = (*others, tuple(fresh if end == bond else end for end in node))
                found += [(*cut, (bond, fresh, *new)), (*cut, (bond, fresh, fresh - 1), (fresh - 1, *new))]
    return found


@cache
def brackets(legs: Legs) -> dict[Partition, int]:
    """V as a sum over partitions of its legs, each part being a bracket. A bond joins two brackets."""
    total: Counter[Partition] = Counter()
    for tree in trees(legs):
        for choice in product(*(multiset_partitions(list(node)) for node in tree)):
            weight = prod((-1) ** (len(parts) - 1) * factorial(len(parts) - 1) for parts in choice)
            joined = [frozenset(part) for parts in choice for part in parts]
            for bond in range(-1, -len(tree), -1):
                first, second = (part for part in joined if bond in part)
                joined = [part for part in joined if bond not in part] + [first ^ second]
            total[frozenset(filter(None, joined))] += (-1) ** (len(tree) - 1) * weight
    return {partition: weight for partition, weight in total.items() if weight}


class Summand(NamedTuple):
    """A product of tables and probabilities. Each bracket is a state index, named (vertex, number)."""

    diagram: Diagram
    weight: Fraction
    ends: tuple[tuple[tuple[int, int], ...], ...]
    roots: tuple[tuple[int, int], ...]

    @property
    def weighted(self) -> list[tuple[int, int]]:
        """The states that still carry their probability."""
        return sorted({state for edge in self.ends for state in edge} - set(self.roots))


def summands(diagram: Diagram, rank: int) -> list[Summand]:
    """The rank-th derivative of a diagram by the probabilities, with centred tables beyond first order."""
    found = []
    for plain in _merged(_bracket_products(diagram, rank if diagram.order > 1 else 2)):
        uses = Counter(state for edge in plain.ends for state in edge)
        lone = {state for state, times in uses.items() if times == 1 and diagram.order > 1}
        found += [plain._replace(roots=roots) for roots in permutations(uses, rank) if lone <= set(roots)]
    return _merged(found)


def tensor_networks(diagram: Diagram, rank: int) -> Iterator[Network]:
    """As ``diagram_networks``. The outputs are a site and a state for each derivative."""
    table = CENTRED if diagram.order > 1 else TABLE
    for summand in summands(diagram, rank):
        index: dict[Hashable, int] = defaultdict(count(diagram.size).__next__)
        tables = [(table, (u[0], v[0], index[u], index[v])) for u, v in summand.ends]
        chances = [(PROBABILITY, (state[0], index[state])) for state in summand.weighted]
        outputs = tuple(axis for state in summand.roots for axis in (state[0], index[state]))
        yield Network(summand.weight / factorial(rank), (*tables, *chances), outputs)


def tensor_terms(diagram: Diagram, distinct: bool, derivatives: tuple[int, ...]) -> Iterator[Term]:
    """A diagram's term of A_k in cumulant tensors, or its derivatives in centred tables."""
    if derivatives:
        yield from _derivative_terms(diagram, derivatives)
        return
    weight = Fraction(1, diagram.symmetry_factor)
    tensors: list[Polynomial]
    if distinct:
        merged = _distinct_summands(diagram.order)[diagram]
        tensors = [tuple((value / weight, monomial) for monomial, value in merged.items())]
    else:
        tensors = _vertex_tensors(diagram, range(diagram.size), diagram)
    tables = tuple(
        Power("J", (*edge, state_name(2 * n), state_name(2 * n + 1))) for n, edge in enumerate(diagram.edges)
    )
    yield Term(diagram, weight, tuple((tensor, 1) for tensor in tensors), distinct, couplings=tables)


def state_name(number: int, letters: str = "abcdefgh") -> str:
    """a, b, …, h, a2, b2, …"""
    lap, place = divmod(number, len(letters))
    return letters[place] + (str(lap + 1) if lap else "")


def _leg_edges(diagram: Diagram) -> list[list[int]]:
    """For each vertex, the positions in ``diagram.edges`` of its legs, in the order of ``legs``."""
    copies = [[n for n, edge in enumerate(diagram.edges) if edge == bond] for bond in diagram.skeleton]
    found = []
    for groups in branches(diagram.skeleton):
        pieces = [[n for place in group for n in copies[place]] for group in groups]
        found.append([n for piece in sorted(pieces, key=len) for n in piece])
    return found


def _bracket_products(diagram: Diagram, most_lone: int) -> Iterator[Summand]:
    places = _leg_edges(diagram)
    choices: list[tuple[tuple[Partition, ...], int, int]] = [((), 1, 0)]
    for legs in diagram.legs:
        options = [(parts, w, sum(len(part) == 1 for part in parts)) for parts, w in brackets(legs).items()]
        choices = [
            ((*chosen, parts), weight * w, lone + more)
            for chosen, weight, lone in choices
            for parts, w, more in options
            if lone + more <= most_lone
        ]
    for chosen, weight, _ in choices:
        state = {
            (vertex, places[vertex][leg]): (vertex, min(part))
            for vertex, parts in enumerate(chosen)
            for part in parts
            for leg in part
        }
        ends = tuple(tuple(state[vertex, n] for vertex in edge) for n, edge in enumerate(diagram.edges))
        yield Summand(diagram, Fraction(weight, diagram.symmetry_factor), ends, ())


def _merged(items: Iterable[Summand]) -> list[Summand]:
    """Add up isomorphic summands. Edges of one vertex mark the sites and tell the roots apart."""
    found: dict[Diagram, Summand] = {}
    for item in items:
        states = {state for edge in item.ends for state in edge}
        marks: list[tuple[Hashable, ...]] = [(vertex,) for vertex in range(item.diagram.size)]
        marks += [(root,) for place, root in enumerate(item.roots) for _ in range(place + 2)]
        key = Diagram.of([*item.ends, *((state[0], state) for state in sorted(states)), *marks])
        found[key] = found[key]._replace(weight=found[key].weight + item.weight) if key in found else item
    return [item for item in found.values() if item.weight]


def _derivative_terms(diagram: Diagram, derivatives: tuple[int, ...]) -> Iterator[Term]:
    pattern = [place for place, times in enumerate(derivatives) for _ in range(times)]
    for summand in summands(diagram, len(pattern)):
        sites = tuple(dict.fromkeys(site for site, _ in summand.roots))
        if [sites.index(site) for site, _ in summand.roots] == pattern:
            name = {state: state_name(n) for n, state in enumerate([*summand.roots, *summand.weighted])}
            letter = "Jc" if diagram.order > 1 else "J"
            tables = Counter((u[0], v[0], name[u], name[v]) for u, v in summand.ends)
            chances = tuple(Power("p", (state[0], name[state])) for state in summand.weighted)
            couplings = tuple(Power(letter, indices, times) for indices, times in tables.items())
            yield Term(diagram, summand.weight, ((((1, chances),), 1),), False, None, sites, couplings)


def _vertex_tensors(diagram: Diagram, sites: Sequence[int], target: Diagram) -> list[Polynomial]:
    """Each vertex's V, on its site of ``target`` and with the state indices of that one's couplings."""
    unused = list(enumerate(target.edges))
    names = {}
    for n, edge in enumerate(diagram.edges):
        image = tuple(sorted(sites[vertex] for vertex in edge))
        slot = next(item for item in unused if item[1] == image)
        unused.remove(slot)
        names.update({(vertex, n): state_name(2 * slot[0] + image.index(sites[vertex])) for vertex in edge})
    tensors: list[Polynomial] = []
    bonds_used = 0
    for vertex, (legs, places) in enumerate(zip(diagram.legs, _leg_edges(diagram), strict=True)):
        states = [names[vertex, n] for n in places]
        tensors.append(tuple(_tree_tensor(tree, sites[vertex], states, bonds_used) for tree in trees(legs)))
        bonds_used += max(map(len, trees(legs))) - 1
    return tensors


def _tree_tensor(tree: Tree, site: int, states: list[str], bonds_used: int) -> tuple[int, Monomial]:
    """A tree's sign and its product of tensors."""
    bonds = range(len(tree) - 1)
    ends = {-1 - n: [state_name(2 * (bonds_used + n) + side, "uv") for side in (0, 1)] for n in bonds}
    metrics = [Power("ginv", (site, *pair)) for pair in ends.values()]
    nodes = [sorted(states[leg] if leg >= 0 else ends[leg].pop() for leg in node) for node in tree]
    cumulants = [Power("kappa" if len(node) > 1 else "p", (site, *node)) for node in nodes]
    return (-1) ** len(bonds), (*cumulants, *metrics)


@cache
def _distinct_summands(order: int) -> dict[Diagram, dict[Monomial, Fraction]]:
    found: dict[Diagram, dict[Monomial, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
    for diagram in free_diagrams(order):
        for merged, sites, times in merges(diagram):
            if merged.is_irreducible:
                for choice in product(*_vertex_tensors(diagram, sites, merged)):
                    monomial = tuple(sorted(power for _, powers in choice for power in powers))
                    weight = times * prod(sign for sign, _ in choice)
                    found[merged][monomial] += Fraction(weight, diagram.symmetry_factor)
    return found
