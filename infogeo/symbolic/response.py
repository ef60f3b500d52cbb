"""The free energy F = −H(m) − h·m − A(m), and how its stationary means respond to the fields h.

H is the entropy of the uncoupled sites, and A is whatever stands for the couplings. The derivation is for
one mean. With many, each derivative is a tensor and each factor of a response joins one of its indices.
"""

import sympy

from infogeo.symbolic.kernel_spec import Formula
from infogeo.symbolic.sites.measure import FIELD, MEAN

ENTROPY, COUPLING = sympy.symbols("H A")
FREE_ENERGY = -ENTROPY - FIELD * MEAN - COUPLING

# The local field is −H'. A digit counts derivatives by the means, C and C3 are the first two of the means
# by h, and X is that of the local field.
LOCAL_FIELD, A1, A2, A3, H2, H3, C, C3, X = sympy.symbols("x A1 A2 A3 H2 H3 C C3 X")
KAPPA2, KAPPA3, identity = sympy.symbols("kappa2 kappa3 identity")
product, inverse, on_each_index = sympy.symbols("product inverse on_each_index", cls=sympy.Function)


def gradient(local_field: sympy.Expr = LOCAL_FIELD, slope: sympy.Expr = A1) -> sympy.Expr:
    """∂F/∂m, from −H' and A'."""
    slopes = {MEAN: 1, ENTROPY: -local_field, COUPLING: slope}
    return sum(FREE_ENERGY.diff(part) * derivative for part, derivative in slopes.items())


def _stationarity(order: int) -> sympy.Expr:
    """One order in h of the gradient, as the means follow h away from a stationary point."""
    moved = C * FIELD + C3 * FIELD**2 / 2
    change = gradient(-H2 * moved - H3 * moved**2 / 2, A2 * moved + A3 * moved**2 / 2)
    return sympy.expand(change).coeff(FIELD, order)


def inverse_covariance() -> sympy.Expr:
    """1/C: linear response.

    >>> inverse_covariance()
    -A2 - H2
    """
    (covariance,) = sympy.solve(_stationarity(1), C, check=False, simplify=False)
    return sympy.expand(1 / covariance)


def three_point() -> sympy.Expr:
    """C3: Tanaka's higher-order response.

    >>> three_point()
    C**3*(A3 + H3)
    """
    return sympy.factor(sympy.solve([_stationarity(1), _stationarity(2)], [H2, C3], dict=True)[0][C3])


def _in_cumulants(expression: sympy.Expr) -> sympy.Expr:
    """Without couplings C and C3 are the sites' own cumulants, which gives H'' and H'''.

    Those are infinite where a variance is 0, as for a forbidden state, but the cumulants are not.
    """
    alone = [_stationarity(order).subs({A2: 0, A3: 0, C: KAPPA2, C3: KAPPA3}) for order in (1, 2)]
    return sympy.expand(expression.subs(sympy.solve(alone, [H2, H3], check=False, simplify=False)))


def covariance_formula() -> Formula:
    """C and X, where C = κ_2·X. The caller supplies the matrix operations."""
    constant, dressed = _in_cumulants(KAPPA2 * inverse_covariance()).as_coeff_Add()
    response = inverse(constant * identity + dressed.subs(A2 * KAPPA2, product(A2, KAPPA2)))
    return Formula((identity, A2, KAPPA2, product, inverse), (product(KAPPA2, X), X), ((X, response),))


def three_point_formula() -> Formula:
    """C3 from C and X. The caller supplies the contraction of a tensor with three copies of a matrix."""
    terms = _in_cumulants(three_point()).subs(KAPPA2, C / X)
    contracted = terms.subs({A3 * C**3: on_each_index(A3, C), KAPPA3 * X**3: on_each_index(KAPPA3, X)})
    return Formula((A3, KAPPA3, C, X, on_each_index), contracted)
