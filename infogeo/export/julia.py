"""A listing as Julia that needs no package."""

import sympy

from infogeo.export.listing import (
    ASYMMETRIC,
    OUTSIDE,
    Listing,
    Product,
    Spec,
    Total,
    fraction,
    free_energy,
    gradient,
    letters,
)
from infogeo.export.site_steps import HALVINGS, Root

# Julia compiles one long function very slowly, so the steps are a table that a short loop reads.
_RUN = """for (target, operation, operands) in STEPS
        t[target] = operation isa Function ? operation(n, t[operands]...) : sum(operation .* t[operands])
    end"""
_IS_COUPLING = """\
function is_coupling(J)
    rank, limit = ndims(J), 1e-12*maximum(abs, J; init=0.0)
    symmetric(order) = maximum(abs, J - permutedims(J, order); init=0.0) <= limit
    hollow = all(at -> at[1] != at[2] || J[at] == 0, CartesianIndices(J))
    return hollow && symmetric([2; 1; 3:rank]) && (rank == 2 || symmetric([2:rank; 1]))
end
"""
_IS_IN_CLASS = {
    "triangle-free": """\
function is_in_class(linked)
    steps = Float32.(linked)
    return !any(linked .& (steps*steps .> 0))
end
""",
    "bipartite": """\
function is_in_class(linked)
    side = zeros(Int, size(linked, 1))
    for root in eachindex(side)
        side[root] == 0 || continue
        side[root], queue = 1, [root]
        for i in queue, j in findall(linked[:, i])
            side[j] == side[i] && return false
            side[j] == 0 && push!(queue, j)
            side[j] = -side[i]
        end
    end
    return true
end
""",
}


def source(listing: Listing) -> str:
    """A file that defines ``free_energy(m, J, h)``, which returns F and its gradient."""
    slot = {name: number for number, name in enumerate([*listing.couplings, *listing.ranks], start=1)}
    specs = listing.specs

    def row(step: Product | Total) -> str:
        if isinstance(step, Product):
            operation = specs[step.spec]
        else:
            operation = f"[{', '.join(map(fraction, step.weights))}]"
        return f"push!(STEPS, ({slot[step.target]}, {operation}, {[slot[name] for name in step.operands]}))"

    def total(names: list[str]) -> str:
        return "(" + " + ".join(f"t[{slot[name]}]" for name in names) + ")"

    checks = {f"is_coupling({name})": ASYMMETRIC for name in listing.couplings}
    if listing.graphs:
        checks["is_in_class(J .!= 0)"] = OUTSIDE.format(listing.graphs)
    body = [
        "n = length(m)",
        *(
            f'all(==(n), size({name})) || throw(DimensionMismatch("{name} does not fit $n means."))'
            for name in listing.couplings
        ),
        *(f'{check} || throw(ArgumentError("{message}"))' for check, message in checks.items()),
        f"t = Vector{{Any}}(undef, {len(slot)})",
        *(f"t[{slot[name]}] = float.({name})" for name in listing.couplings),
        "site = site_factors.(float.(m))",
        f"for (column, target) in enumerate({[slot[name] for name in listing.vectors]})",
        "    t[target] = getindex.(site, column)",
        "end",
        _RUN,
        "value = " + free_energy(f"sum(t[{slot['entropy']}])", "sum(h .* m)", total(listing.values)),
        "return value, " + gradient(f"t[{slot['field']}]", "h", total(listing.slopes)),
    ]
    site = [
        *(line for step in listing.shared for line in _step(*step)),
        "return typeof(m)[",
        *(f"    {sympy.julia_code(value)}," for value in listing.vectors.values()),
        "]",
    ]
    return "\n".join(
        [
            *(f"# {line}".rstrip() for line in listing.description),
            "",
            _IS_COUPLING,
            *([_IS_IN_CLASS[listing.graphs]] if listing.graphs else []),
            _function("site_factors(m)", site),
            *(_product(name, spec) for spec, name in specs.items()),
            "STEPS = []",
            *map(row, listing.statements),
            "",
            _function(f"free_energy({', '.join(['m', *listing.couplings, 'h'])})", body),
        ]
    ).rstrip()


def _step(symbol: sympy.Symbol, value: sympy.Expr | Root) -> list[str]:
    if not isinstance(value, Root):
        return [f"{symbol} = {_scalar(value)}"]
    return [
        f"low, high, {symbol} = {_scalar(value.low)}, {_scalar(value.high)}, zero(m)",
        f"for _ in 1:{HALVINGS}",
        f"    {symbol} = (low + high)/2",
        f"    low, high = {_scalar(value.excess)} > 0 ? (low, {symbol}) : ({symbol}, high)",
        "end",
    ]


def _scalar(value: sympy.Expr) -> str:
    """A constant becomes a float, so that no later step multiplies integers."""
    return f"oftype(m, {sympy.julia_code(value)})" if value.is_number else sympy.julia_code(value)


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
