import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from infogeo import InputError, check_identity
from infogeo.symbolic.zero import proves_zero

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


@pytest.mark.parametrize(
    "identity",
    [
        "4*atan(1) == pi",
        "sin(π) == 0",
        "exp(x) == e^x",
        "atanh(1/2) == log(3)/2",
        "tanh(1) == (E^2 - 1)/(E^2 + 1)",
        "beta*T == 1",
        "C[i,i] == 1 - m[i]^2",
        "sum(i, j, C[i,j]) == sum(i, 1 - m[i]^2) + 2*sum(i<j, C[i,j])",
        "sum(k, C[i,k]*Cinv[k,j]) == delta[i,j]",
        "sum(k, l, C[i,k]*Cinv[l,k]*C[l,j]) == C[i,j]",
        "sum(k!=i, C[i,k]*Cinv[k,i]) == 1 - C[i,i]*Cinv[i,i]",
        "sum(i, j, C[i,j]*Cinv[i,j]) == N",
        "sum(i<j, 1) == N*(N - 1)/2",
        "delta[i,j]*C[i,j] == delta[i,j]*(1 - m[i]*m[j])",
        "(1 - delta[i,j])/(m[i] - m[j]) == (delta[i,j] - 1)/(m[j] - m[i])",
        "sum(k, k!=i, k!=j, m[k]) == sum(k, m[k]) - m[i] - m[j]",
        "delta[1,2] == 0",
        "site = binary; C[i,i] == m[i]*abs(m[i] - 1)",
        "sqrt(4*x - 400) == 2*sqrt(x - 100)",
    ],
)
def test_the_names_of_the_library_and_the_constants_keep_their_meaning(identity):
    assert check_identity(identity).status == "proved"
    assert not check_identity(identity + " + 1e-30")


def test_a_constant_is_a_variable_if_it_has_a_range_or_is_an_argument():
    assert not check_identity("abs(e) == e", domain={"e": (-1, 1)})
    assert check_identity("f(e) = e^2; f(x) == x^2")
    assert not check_identity(sympy.Symbol("pi"), sympy.pi)


@pytest.mark.parametrize(
    "identity",
    [
        "delta[i,j]/(1 - m[i]^2) == delta[i,j]*(1 - m[i]^2)",
        "delta[i,j]*delta[j,k] == delta[i,k]",
        "sum(k, delta[i,k]*delta[k,j]) == 0",
        "sum(k, C[i,k]*Cinv[k,j]) == 0",
    ],
)
def test_what_fails_at_equal_indices_is_refuted_there(identity):
    assert check_identity(identity).claim.startswith("The identity at i = ")
    assert not check_identity(identity)


def test_a_whole_number_is_tried_only_at_whole_numbers():
    n = sympy.Symbol("n", integer=True)
    assert check_identity(abs((-1) ** n + 1) + abs((-1) ** n - 1), 2)
    assert not check_identity((-1) ** n, 1)


def test_a_range_may_end_at_a_constant():
    assert check_identity("abs(sin(x)) == sin(x)", domain={"x": (0, "pi")})
    assert not check_identity("abs(sin(x)) == sin(x)", domain={"x": (0, "pi + 1/100")})


def test_the_order_of_two_sites_is_not_that_of_their_names():
    i, j = sympy.symbols("i j", integer=True)
    assert not check_identity(sympy.Piecewise((1, i < j), (0, True)), 1)


@pytest.mark.parametrize(
    ("identity", "domain"),
    [
        ("log(x^2) == 2*log(x)", {}),
        ("log(x^2) == 2*log(x)", {"x": (-1e-9, 10)}),
        ("log((x + 5e8)^2) == 2*log(x + 5e8)", {}),
        ("sqrt(x^2) == x", {"x": (-1, 1000)}),
        ("2*sqrt(x - 100) == sqrt(x - 100)", {}),
        ("abs((x - 3)^2 - 1e-8) == (x - 3)^2 - 1e-8", {}),
        ("abs(exp(x) - 1e9) == 1e9 - exp(x)", {}),
        ("abs(cosh(x - 3) - 1.00001) == cosh(x - 3) - 1.00001", {}),
        ("r = (x - 3)^2 + (y + 7)^2 - 0.01; log(r^2) == 2*log(r)", {}),
        ("log(atan(log(y - 1/2))*x) == log(atan(log(y - 1/2))) + log(x)", {}),
        ("atan(x) + atan(y) == atan((x + y)/(1 - x*y))", {}),
        ("asin(sin(x/100)) == x/100", {}),
        ("exp(-750*(1 + x^2)) == 0", {}),
        ("sum(i, abs(x[i] + 500)) == sum(i, x[i] + 500)", {}),
        ("sum(i<j, abs(J[i,j] + 50)) == sum(i<j, J[i,j] + 50)", {}),
        ("sum(i, j, J[i,j]/J[i,j]) == sum(i, j, 1)", {}),
        ("abs(sum(i, m[i])) == sum(i, abs(m[i]))", {}),
    ],
)
def test_what_fails_on_part_of_its_domain_is_refuted(identity, domain):
    assert check_identity(identity, domain=domain).status == "refuted"


@pytest.mark.parametrize(
    "identity",
    [
        "(1 - tanh(40*x))*exp(80*x)*abs(x) == (1 + tanh(40*x))*abs(x)",
        "log(1 - tanh(x)^2) == -2*log(cosh(x))",
        "logit(sigmoid(x)) == x",
        "sum(i, cosh(cosh(m[i] + 7))^2 - sinh(cosh(m[i] + 7))^2) == sum(i, 1)",
        "sum(i, m[i] - sum(j, m[j])/N) == 0",
        "sum(i, C[i,i]*Cinv[i,i]) + 2*sum(i<j, C[i,j]*Cinv[i,j]) == N",
    ],
)
def test_what_is_true_is_never_refuted(identity):
    assert check_identity(identity).holds


@pytest.mark.parametrize("function", ["tanh", "atan", "asinh", "sigmoid", "sech", "sqrt", "abs"])
def test_functions_nested_as_deep_as_the_grammar_allows(function):
    def nested(inside):
        return f"{function}(" * 48 + inside + ")" * 48

    assert not check_identity(nested("x"), "x + 1")
    assert check_identity(nested("x^2"), nested("x*x")).status == "proved"


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("log(sqrt((m[i] - 3)/(-1 - h[i]^2)) - 5)", "log(sqrt(m[i] - 3)/sqrt(-1 - h[i]^2) - 5)"),
        ("log(sqrt(-1/m[i]) - 50)", "log(sqrt(-1)/sqrt(m[i]) - 50)"),
        ("log(log(-1) - log(-1 - h[i]^2) - 5)", "log(-log(1 + h[i]^2) - 5)"),
        ("sqrt(log(m[i] - 2) - log(-1) - 5)", "sqrt(log(2 - m[i]) - 5)"),
    ],
)
def test_rounding_does_not_choose_the_side_of_a_branch_cut(left, right):
    assert check_identity(f"sum(i, j, {left})", f"sum(i, j, {right})").holds
    wrong = check_identity(f"sum(i, j, {left})", f"sum(i, j, 1 + {right})")
    assert not wrong.holds
    assert "report" not in repr(wrong)
