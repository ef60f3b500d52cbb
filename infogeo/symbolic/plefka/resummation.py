"""The Plefka series, re-expanded in a variable in which it converges further.

With the couplings scaled by λ, the series in λ is limited by zeros of Z near the imaginary axis. The map
λ = u / (1 − a²u²/4) sends the unit disc of a·u/2 onto the plane cut from ±i/a outwards. Each term of the
series in u is a fixed combination of the A_k, so the resummed series is again a free energy in the means.
"""

import sympy

from infogeo.symbolic.kernel_spec import Formula


def conformal_terms(order: int) -> Formula:
    """The rows of the matrix that takes A_1 … A_order to the terms in u at λ = 1, as functions of a.

    A_1 is left as it is, since it is no fluctuation.
    """
    a, u = sympy.symbols("a u", positive=True)
    strength = u / (1 - a**2 * u**2 / 4)
    # Of the two points with λ = 1, the one inside the disc, in a form that is not 0/0 at a = 0.
    inverse = sympy.Dummy(positive=True)
    roots = sympy.solve(strength.subs(u, 1 / inverse) - 1, inverse)
    at_one = 1 / max(roots, key=lambda root: root.subs(a, 1))
    taylor = sympy.Poly(strength.series(u, 0, order + 1).removeO(), u)
    powers = [taylor**k for k in range(2, order + 1)]
    rows = [[1, *[0] * (order - 1)]]
    rows += [[0, *(power.coeff_monomial(u**n) * u**n for power in powers)] for n in range(2, order + 1)]
    return Formula((a,), tuple(sympy.sympify(entry) for row in rows for entry in row), ((u, at_one),))
