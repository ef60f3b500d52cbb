"""A listing as C99."""

import sympy

from infogeo.codegen.export.listing import Listing, Product, Spec, Total, letters

_TOTAL = """\
static void total(size_t size, double *out, int count, const double *weights, const double **terms)
{
    for (size_t at = 0; at < size; at++) {
        double sum = 0;
        for (int term = 0; term < count; term++)
            sum += weights[term] * terms[term][at];
        out[at] = sum;
    }
}
"""


def source(listing: Listing) -> str:
    """A file that defines ``double free_energy(n, m, J, h, gradient)``."""
    usage = ["Returns F and fills gradient; returns NAN if memory runs out. Arrays are dense. Link with -lm."]
    arrays = "".join(f"const double *{name}, " for name in ("m", *listing.couplings, "h"))
    ranks = sorted(set(listing.ranks.values()))
    counts = " + ".join(f"{list(listing.ranks.values()).count(rank)}*{_size(rank)}" for rank in ranks)
    body = [
        "const size_t n = sites;",
        f"double *work = malloc(({counts}) * sizeof(double)), *next = work;",
        "if (!work)",
        "    return NAN;",
        *(f"double *{name} = next; next += {_size(rank)};" for name, rank in listing.ranks.items()),
        "for (size_t i = 0; i < n; i++) {",
        *(f"    const double {symbol} = {_scalar(value)};" for symbol, value in listing.shared),
        *(f"    {name}[i] = {_scalar(value)};" for name, value in listing.vectors.items()),
        "}",
        *_calls(listing),
        f"double value = -({' + '.join(f'*{name}' for name in listing.values)});",
        "for (size_t i = 0; i < n; i++) {",
        "    value -= entropy[i] + h[i] * m[i];",
        f"    gradient[i] = field[i] - h[i] - ({' + '.join(f'{name}[i]' for name in listing.slopes)});",
        "}",
        "free(work);",
        "return value;",
    ]
    return "\n".join(
        [
            *(f"// {line}".rstrip() for line in listing.description + usage),
            "\n#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n",
            _TOTAL,
            *(_product(name, spec) for spec, name in listing.specs.items()),
            f"double free_energy(int sites, {arrays}double *gradient)\n{{",
            *(f"    {line}" for line in body),
            "}",
        ]
    )


def _calls(listing: Listing) -> list[str]:
    specs = listing.specs

    def call(step: Product | Total) -> str:
        operands = ", ".join(step.operands)
        if isinstance(step, Product):
            return f"{specs[step.spec]}(n, {step.target}, {operands});"
        weights = ", ".join(f"{weight.numerator}.0/{weight.denominator}" for weight in step.weights)
        size = _size(listing.ranks[step.target])
        lists = f"(double[]){{{weights}}}, (const double *[]){{{operands}}}"
        return f"total({size}, {step.target}, {len(step.weights)}, {lists});"

    return list(map(call, listing.statements))


def _product(name: str, spec: Spec) -> str:
    first, second, result = map(letters, spec)
    # The result's last index runs fastest, after the summed ones, so that the inner loop is contiguous.
    summed = [index for index in first if index not in result]
    loops = [*result[:-1], *summed, *result[-1:]] if second[-1] in result else [*result, *summed]
    lines = [f"{'    ' * depth}for (size_t {i} = 0; {i} < n; {i}++)" for depth, i in enumerate(loops, 1)]
    update = f"out[{_offset(result)}] += a[{_offset(first)}] * b[{_offset(second)}];"
    return "\n".join(
        [
            f"static void {name}(size_t n, double *restrict out, const double *a, const double *b)\n{{",
            f"    memset(out, 0, {_size(len(result))} * sizeof(double));",
            *lines,
            "    " * (len(loops) + 1) + update,
            "}\n",
        ]
    )


def _offset(indices: str) -> str:
    if len(indices) < 2:
        return indices or "0"
    return f"{indices[0] if len(indices) == 2 else f'({_offset(indices[:-1])})'}*n + {indices[-1]}"


def _size(rank: int) -> str:
    return "*".join("n" * rank) or "1"


def _scalar(value: sympy.Expr) -> str:
    return sympy.ccode(value.subs("m", sympy.Symbol("m[i]")), math_macros={})
