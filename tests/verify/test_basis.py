"""The reduction to diagrams, against running through the sums."""

import random
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp

from infogeo import check_identity
from infogeo.verify.evaluation.numeric import Numeric
from infogeo.verify.language.reading import read_expression

INDEX = st.sampled_from("ijk")
PAIR = st.permutations("ijk").map(lambda indices: indices[:2])
CONDITION = st.builds(lambda pair, kind: kind.join(pair), PAIR, st.sampled_from(["<", "<=", ">", "!="]))
FACTOR = st.one_of(
    INDEX.map("m[{}]".format),
    INDEX.map("sum(l, J[{},l]*m[l])".format),
    PAIR.map(lambda pair: "J[{},{}]".format(*pair)),
    PAIR.map(lambda pair: "(delta[{},{}] + 2)".format(*pair)),
)
SUMMAND = (
    st.lists(FACTOR, min_size=1, max_size=3)
    .filter(lambda factors: str(factors).count("sum") < 2)
    .map("*".join)
)
SUM = st.builds(
    lambda conditions, summand: f"sum(i, j, k, {', '.join([*conditions, summand])})",
    st.lists(CONDITION, max_size=2),
    SUMMAND,
)


def value(formula, size):
    def lookup(name, sites):
        diagonal = name == "J" and sites[0] == sites[1]
        return Fraction(0 if diagonal else random.Random(f"{name}{sorted(sites)}").randrange(1, 10**6))

    with mp.workdps(60):
        return Numeric(lookup, size).value(read_expression(formula, {}), {})


@settings(max_examples=80)
@given(SUM, SUM)
def test_a_counterexample_has_the_fewest_sites_on_which_two_formulas_differ(left, right):
    differing = [size for size in range(1, 5) if value(left, size) != value(right, size)]
    verdict = check_identity(left, right)
    assert (verdict.counterexample.size if differing else verdict.status) == min(differing, default="proved")


@given(SUM, st.permutations("ijk"))
def test_the_names_of_indices_do_not_matter(formula, names):
    assert check_identity(formula, formula.translate(str.maketrans("ijk", "".join(names)))).status == "proved"


@given(SUMMAND, st.lists(CONDITION, max_size=1))
def test_a_sum_splits_by_the_order_of_two_indices(summand, conditions):
    body = ", ".join([*conditions, summand])
    assert check_identity(f"sum(i, j, k, {body})", f"sum(i<j, k, {body}) + sum(i>=j, k, {body})")


@given(SUM, SUMMAND)
def test_a_product_of_sums_is_a_sum_of_products(total, summand):
    pair = summand.replace("k", "j").replace("sum(l, J[i,l]*m[l])", "1").replace("sum(l, J[j,l]*m[l])", "1")
    assert check_identity(f"{total}*sum(i<j, {pair})", f"sum(i<j, {pair}*{total})")
