"""A listing as Python that needs only NumPy."""

from infogeo.codegen.export.listing import Listing, Product, Total, letters
from infogeo.codegen.printing import array_source


def source(listing: Listing) -> str:
    """A module that defines ``free_energy(m, J, h)``, which returns F and its gradient."""
    arguments = ", ".join(["m", *listing.couplings, "h"])
    body = [
        '"""Return F and its gradient."""',
        f"{arguments} = (numpy.asarray(array, dtype=float) for array in ({arguments}))",
        *(f"{symbol} = {array_source(value)}" for symbol, value in listing.shared),
        *(
            f"{name} = {array_source(value)}" + " + numpy.zeros_like(m)" * value.is_number
            for name, value in listing.vectors.items()
        ),
        *(f"{statement.target} = {_value(statement)}" for statement in listing.statements),
        f"value = -entropy.sum() - h @ m - ({' + '.join(listing.values)})",
        f"return value, field - h - ({' + '.join(listing.slopes)})",
    ]
    head = [f"# {line}".rstrip() for line in listing.description]
    return "\n".join(
        [
            *head,
            "",
            "import numpy",
            "",
            "",
            f"def free_energy({arguments}):",
            *(f"    {line}" for line in body),
        ]
    )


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
        return f"{a}{'.T' * (first[-1] in result)} @ {b}{'.T' * (second[0] in result)}"
    summed = not set(first) <= set(result)
    return f'numpy.einsum("{first},{second}->{result}", {a}, {b}{", optimize=True" * summed})'
