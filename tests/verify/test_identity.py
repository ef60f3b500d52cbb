import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from infogeo import InputError, check_identity
from infogeo.verify.proof import proves_zero

x, y = sympy.symbols("x y", real=True)


@pytest.mark.parametrize(
    ("identity", "domain"),
    [
        ("(x + y)^2 == x^2 + 2*x*y + y^2", {}),
        ("tanh(atanh(x) + atanh(y)) == (x + y)/(1 + x*y)", {}),
        ("log(2*cosh(atanh(m))) - m*atanh(m) = -(1+m)/2*log((1+m)/2) - (1-m)/2*log((1-m)/2)", {}),
        ("(sqrt(1 - 8*a*k) - 1)/(4*a) == -2*k/(1 + sqrt(1 - 8*a*k))", {}),
        ("asinh(x) == -log(sqrt(x^2 + 1) - x)", {}),
        ("sigmoid(2*x) == (1 + tanh(x))/2", {}),
        ("sqrt(x^2*y) == -x*sqrt(y)", {"x": (None, 0), "y": (0, "1/2")}),
        ("log(x*y) == log(x) + log(y)", {"x": (0, None), "y": (0, 5)}),
        ("log(12) == 2*log(2) + log(3)", {}),
        ("sum(i, m[i])^2 == sum(i, m[i]^2) + 2*sum(i<j, m[i]*m[j])", {}),
        ("sum(i, j, tanh(J[i,j])) == 2*sum(i<j, tanh(J[j,i]))", {}),
        ("sum(k, delta[i,k]*a[k]*J[k,j]) == a[i]*J[j,i]", {}),
    ],
)
def test_identities_are_proved_and_minute_changes_refuted(identity, domain):
    assert check_identity(identity, domain=domain).status == "proved"
    assert check_identity(identity + " + 1e-30", domain=domain).status == "refuted"


def test_what_algebra_cannot_prove_is_only_consistent():
    verdict = check_identity("sin(2*x)", "2*sin(x)*cos(x)")
    assert verdict.holds
    assert verdict.summary.startswith("consistent at 60 points to 60 digits")


@pytest.mark.parametrize(
    "identity",
    ["sqrt(x^2) == x", "log(x*y) == log(x) + log(y)", "abs(x + 6) == x + 6", "x*(1 + 1e-900) == x"],
)
def test_what_fails_somewhere_is_refuted(identity):
    assert check_identity(identity).counterexample.point


def test_cancellation_is_not_taken_for_a_difference():
    assert check_identity("(1 - tanh(40*x))*exp(80*x)", "1 + tanh(40*x)").status == "proved"


def test_sympy_assumptions_set_the_domain():
    assert not check_identity(sympy.Abs(x + 1), x + 1)
    positive = sympy.Symbol("p", positive=True)
    assert check_identity(sympy.sqrt(positive**2 + 2 * positive + 1), positive + 1).status == "proved"


def test_matrices_are_compared_entry_by_entry():
    matrix = sympy.Matrix([[x, 1], [1, y]])
    assert check_identity(matrix * matrix.inv(), sympy.eye(2)).status == "proved"
    assert check_identity([x, y], [x, x]).claim.startswith("Entry 1")


EXPRESSIONS = st.recursive(
    st.sampled_from([x, y, x - 1, sympy.S(2), sympy.S(-3) / 2]),
    lambda parts: (
        st.builds(sympy.Add, parts, parts)
        | st.builds(sympy.Mul, parts, parts)
        | st.builds(lambda f, part: f(part), st.sampled_from([sympy.tanh, sympy.exp, sympy.Abs]), parts)
        | st.builds(lambda f, part: f(part**2 + 1), st.sampled_from([sympy.log, sympy.sqrt]), parts)
    ),
    max_leaves=4,
)


@settings(max_examples=100)
@given(
    EXPRESSIONS, st.sampled_from([lambda e: e.subs(x, -x), sympy.Abs, sympy.expand, lambda e: e.subs(x, y)])
)
def test_the_prover_proves_nothing_false(expression, change):
    gap = expression - change(expression)
    values = [
        abs(gap.evalf(30, subs={x: a, y: b})) for a, b in ((0.3, -0.8), (-0.6, 0.2), (-1.1, -0.4), (1.2, 0.7))
    ]
    assert not proves_zero(gap, {}) or max(values) < 1e-20


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["x"], {}, "two sides"),
        (["x", "x"], {"domain": {"x": (1, 0)}}, "empty"),
        (["x", "x"], {"domain": {"x": 1}}, "pair"),
        ([[x], [x, y]], {}, "same number"),
        ([sympy.gamma(x), x], {}, "cannot hold gamma"),
        (["log(-1 - x^2)", "log(-2 - x^2)"], {}, "nowhere both real"),
    ],
)
def test_bad_input_is_explained(arguments, options, message):
    with pytest.raises(InputError, match=message):
        check_identity(*arguments, **options)
