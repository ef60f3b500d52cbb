"""A listing as Julia that needs no package."""

import sympy

from infogeo.codegen.export.listing import Listing, Product, Spec, Total, letters

# Julia compiles one long function very slowly, so the steps are a table that a short loop reads.
_RUN = """for (target, operation, operands) in STEPS
        t[target] = operation isa Function ? operation(n, t[operands]...) : sum(operation .* t[operands])
    end"""


def source(listing: Listing) -> str:
    """A file that defines ``free_energy(m, J, h)``, which returns F and its gradient."""
    slot = {name: number for number, name in enumerate([*listing.couplings, *listing.ranks], start=1)}
    specs = listing.specs

    def row(step: Product | Total) -> str:
        if isinstance(step, Product):
            operation = specs[step.spec]
        else:
            operation = f"[{', '.join(f'{w.numerator}/{w.denominator}' for w in step.weights)}]"
        return f"push!(STEPS, ({slot[step.target]}, {operation}, {[slot[name] for name in step.operands]}))"

    def total(names: list[str]) -> str:
        return " + ".join(f"t[{slot[name]}]" for name in names)

    body = [
        "n = length(m)",
        f"t = Vector{{Any}}(undef, {len(slot)})",
        *(f"t[{slot[name]}] = {name}" for name in listing.couplings),
        "site = site_factors.(float.(m))",
        f"for (column, target) in enumerate({[slot[name] for name in listing.vectors]})",
        "    t[target] = getindex.(site, column)",
        "end",
        _RUN,
        f"value = -sum(t[{slot['entropy']}]) - sum(h .* m) - ({total(listing.values)})",
        f"return value, t[{slot['field']}] - h - ({total(listing.slopes)})",
    ]
    site = [
        *(f"{symbol} = {sympy.julia_code(value)}" for symbol, value in listing.shared),
        "return typeof(m)[",
        *(f"    {sympy.julia_code(value)}," for value in listing.vectors.values()),
        "]",
    ]
    return "\n".join(
        [
            *(f"# {line}".rstrip() for line in listing.description),
            "",
            _function("site_factors(m)", site),
            *(_product(name, spec) for spec, name in specs.items()),
            "STEPS = []",
            *map(row, listing.statements),
            "",
            _function(f"free_energy({', '.join(['m', *listing.couplings, 'h'])})", body),
        ]
    ).rstrip()


def _product(name: str, spec: Spec) -> str:
    first, second, result = map(letters, spec)
    loops = ", ".join(f"{index} in 1:n" for index in dict.fromkeys((first + second)[::-1]))
    return _function(
        f"{name}(n, a, b)",
        [
            f"out = zeros({', '.join('n' * len(result))})",
            f"for {loops}",
            f"    out[{', '.join(result)}] += a[{', '.join(first)}] * b[{', '.join(second)}]",
            "end",
            "return out" if result else "return out[]",
        ],
    )


def _function(signature: str, body: list[str]) -> str:
    return "\n".join([f"function {signature}", *(f"    {line}" for line in body), "end\n"])
