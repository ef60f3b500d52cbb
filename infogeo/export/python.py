"""A listing as Python that needs only NumPy."""

import sympy

from infogeo.codegen.printing import array_source
from infogeo.export.listing import (
    ASYMMETRIC,
    OUTSIDE,
    Listing,
    Product,
    Total,
    free_energy,
    gradient,
    letters,
)
from infogeo.export.site_steps import HALVINGS, Root

_IS_COUPLING = """\
def _is_coupling(J):
    for axis in range(1, J.ndim):
        swapped = J.swapaxes(0, axis)
        if (J != swapped).any() and abs(J - swapped).max() > 1e-12*abs(J).max():
            return False
    return not J.diagonal().any()

"""
_IS_IN_CLASS = {
    "triangle-free": """\
def _is_in_class(linked):
    steps = linked.astype(numpy.float32)
    return not (steps @ steps)[linked].any()

""",
    "bipartite": """\
def _is_in_class(linked):
    unseen = linked.any(axis=0)
    while unseen.any():
        level = [unseen.argmax()]
        while len(level):
            unseen[level] = False
            reached = linked[level].any(axis=0)
            if reached[level].any():
                return False
            level = numpy.flatnonzero(reached & unseen)
    return True

""",
}


def source(listing: Listing) -> str:
    """A module that defines ``free_energy(m, J, h)``, which returns F and its gradient."""
    arguments = ", ".join(["m", *listing.couplings, "h"])
    graph_check = [
        "if not _is_in_class(J != 0):",
        f'    raise ValueError("{OUTSIDE.format(listing.graphs)}")',
    ]
    body = [
        '"""Return F and its gradient."""',
        f"{arguments} = (numpy.asarray(array, dtype=float) for array in ({arguments}))",
        f"if not ({' and '.join(f'_is_coupling({name})' for name in listing.couplings)}):",
        f'    raise ValueError("{ASYMMETRIC}")',
        *(graph_check if listing.graphs else []),
        *(line for step in listing.shared for line in _step(*step)),
        *(f"{name} = {_vector(value)}" for name, value in listing.vectors.items()),
        *(f"{statement.target} = {_value(statement)}" for statement in listing.statements),
        "value = " + free_energy("entropy.sum()", "h @ m", f"({' + '.join(listing.values)})"),
        "return value, " + gradient("field", "h", f"({' + '.join(listing.slopes)})"),
    ]
    head = [f"# {line}".rstrip() for line in listing.description]
    return "\n".join(
        [
            *head,
            "",
            "import numpy\n\n",
            _IS_COUPLING,
            *([_IS_IN_CLASS[listing.graphs]] if listing.graphs else []),
            f"def free_energy({arguments}):",
            *(f"    {line}" for line in body),
        ]
    )


def _step(symbol: sympy.Symbol, value: sympy.Expr | Root) -> list[str]:
    if not isinstance(value, Root):
        return [f"{symbol} = {_vector(value)}"]
    return [
        f"low, high = {array_source(value.low)}, {array_source(value.high)}",
        f"for _ in range({HALVINGS}):",
        f"    {symbol} = (low + high)/2",
        f"    past = {array_source(value.excess)} > 0",
        f"    low, high = numpy.where(past, low, {symbol}), numpy.where(past, {symbol}, high)",
    ]


def _vector(value: sympy.Expr) -> str:
    return f"numpy.full_like(m, {array_source(value)})" if value.is_number else array_source(value)


def _value(statement: Product | Total) -> str:
    if isinstance(statement, Total):
        terms = (
            f"{weight}*{name}" for weight, name in zip(statement.weights, statement.operands, strict=True)
        )
        return " + ".join(term.removeprefix("1*") for term in terms).replace("+ -", "- ")
    a, b = statement.operands
    first, second, result = map(letters, statement.spec)
    if first == second == result:
        return f"{a}*{b}"
    if (
        len(first) < 3
        and len(second) < 3
        and len(result) == len(first) + len(second) - 2 == len(set(first) ^ set(second))
    ):
        return f"{a}{'.T' if first[-1] in result else ''} @ {b}{'.T' if second[0] in result else ''}"
    option = "" if set(first) <= set(result) else ", optimize=True"
    return f'numpy.einsum("{first},{second}->{result}", {a}, {b}{option})'
