from dataclasses import replace

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infogeo import (
    TRW,
    Bethe,
    DomainError,
    IndependentPair,
    Ising,
    Moments,
    Plefka,
    SessakMonasson,
    ensembles,
    fit,
)
from infogeo.codegen.kernels import kernel, load
from infogeo.codegen.printing import function_source
from infogeo.inverse.response import closed_forms
from infogeo.symbolic.inverse import closed_forms as inverse
from tests.inverse.helpers import CELLS, counts, gap, moments_of, relative_error
from tests.strategies import isings, trees

CLOSED_FORMS = [Plefka(1), Plefka(2), IndependentPair(), SessakMonasson(), Bethe(), TRW()]
LABELS = [method.closed_form for method in CLOSED_FORMS]


def undoes_linear_response(model, method):
    return gap(fit(moments_of(model, method), method, edges=model).model, model) < 1e-8


@given(trees(coupling=1.5))
def test_bethe_is_exact_on_trees_without_being_told_the_tree(tree):
    assert gap(fit(moments_of(tree), Bethe()).model, tree) < 1e-8


@given(trees(), st.sampled_from([IndependentPair(), SessakMonasson(), TRW(), TRW("optimal")]))
def test_pair_methods_are_exact_on_a_known_tree(tree, method):
    assert gap(fit(moments_of(tree), method, edges=tree).model, tree) < 1e-8


@pytest.mark.parametrize("method", [Plefka(1), Plefka(2), Bethe(), TRW(), TRW(0.7)], ids=repr)
@given(model=isings(coupling=0.15))
def test_each_formula_undoes_its_own_linear_response(method, model):
    assert undoes_linear_response(model, method)


@pytest.mark.parametrize("part", [0, 1], ids=["coupling", "field"])
@pytest.mark.parametrize("method", [Plefka(2), Bethe()], ids=repr)
def test_a_wrong_coefficient_breaks_that_law(method, part, monkeypatch):
    formula = inverse.pair_formula(method.closed_form)
    results = [result * (1.0001 if place == part else 1) for place, result in enumerate(formula.results)]
    wrong = load(function_source(replace(formula, results=tuple(results)), "numpy"))
    model = ensembles.sk(5, 0.3, field=0.5)
    assert undoes_linear_response(model, method)
    monkeypatch.setattr(
        closed_forms,
        "kernel",
        lambda name, label: wrong if name.endswith("pair_formula") else kernel(name, label),
    )
    assert not undoes_linear_response(model, method)


@pytest.mark.parametrize(
    ("method", "order"), list(zip(CLOSED_FORMS[:5], [2, 3, 2, 4, 3], strict=True)), ids=repr
)
def test_the_error_in_couplings_and_fields_has_the_known_order(method, order):
    models = [ensembles.sk(5, beta, field=0.6) for beta in (0.01, 0.005)]
    errors = [gap(fit(moments_of(model), method).model, model) for model in models]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize(
    ("method", "coupling"),
    [(Plefka(1), 0.9375), (Plefka(2), 0.9375), (Bethe(), np.log(2)), (TRW(), np.log(2))],
)
def test_zero_means_are_not_singular(method, coupling):
    assert fit(counts(4, 1, 1, 4), method).model.couplings[0, 1] == pytest.approx(coupling, abs=1e-14)


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("size", [0.0, 1e-200, 1e-12, 1e-6, 0.1])
@pytest.mark.parametrize("means", [(0.0, 0.0), (0.3, -0.7)])
def test_weak_couplings_keep_their_relative_accuracy(label, size, means):
    arguments = (*means, size, -1.5 * size, 0.6)
    precise = kernel("infogeo.symbolic.inverse.closed_forms.pair_formula", label, backend="mpmath")
    with mpmath.workdps(50):
        expected = float(precise(*map(mpmath.mpf, arguments))[0])
    assert kernel("infogeo.symbolic.inverse.closed_forms.pair_formula", label)(*arguments)[
        0
    ] == pytest.approx(expected, rel=1e-14, abs=0)


def test_leaving_the_domain_names_the_pair_and_a_method_that_works():
    moments = Moments.from_samples(CELLS, weights=[1, 99, 99, 801], names=["x", "y"])
    with pytest.raises(DomainError, match=r"TAP .* 1 pair: \(x, y\)\. Try fit\(data\)"):
        fit(moments, Plefka(2))
    assert fit(moments).agreement().agrees
    lenient = fit(moments, Plefka(2), strict=False)
    assert lenient.failed == ((0, 1),)
    assert gap(lenient.model, Ising({}, np.arctanh(moments.means))) < 1e-15
    assert fit(moments, Bethe()).model.couplings[0, 1] == pytest.approx(-0.626094688, abs=1e-9)


@pytest.mark.parametrize("method", CLOSED_FORMS[2:], ids=repr)
@given(table=st.tuples(*[st.integers(1, 500)] * 3))
def test_an_empty_cell_never_passes_for_a_large_coupling(method, table):
    with pytest.raises(DomainError):
        fit(counts(table[0], 0, *table[1:]), method)


def test_repeated_columns_are_named_and_a_pseudocount_mends_them():
    data = np.random.default_rng(0).integers(2, size=(100, 3))[:, [0, 1, 2, 1]]
    with pytest.raises(DomainError, match=r"no inverse.*1 pair: \(1, 3\).*pseudocount"):
        fit(data, Plefka(1))
    assert fit(data, Plefka(1), strict=False).failed == ((1, 3),)
    assert fit(data, Bethe(), pseudocount=1).model.couplings[1, 3] > 1


def test_rho_follows_the_order_in_which_edges_were_given():
    model, edges = ensembles.sk(3, 0.5), [(1, 2), (1, 0), (0, 2)]
    by_pair = dict(zip(edges, [0.9, 0.5, 0.6], strict=True))
    assert gap(fit(moments_of(model, TRW(by_pair)), TRW([0.9, 0.5, 0.6]), edges).model, model) < 1e-8


@pytest.mark.parametrize("rho", [0.65, 0.8, 1.0])
def test_optimal_rho_recovers_the_one_behind_a_linear_response(rho):
    model = ensembles.grid(4, coupling=0.4, field=0.3)
    assert fit(moments_of(model, TRW(rho)), TRW("optimal"), model).rho == pytest.approx(rho, abs=1e-5)


@pytest.mark.parametrize(("strength", "limit"), [(0.5, 1 / 1.4), (0.8, 1 / 1.4), (1.0, 1.25), (1.5, 1.25)])
def test_optimal_rho_against_bethe_and_uniform_on_sanos_grid(strength, limit):
    for seed in range(3):
        model = ensembles.grid(7, coupling=(0, strength), field=0.05, seed=seed)
        moments = moments_of(model)
        chosen, *others = (
            relative_error(fit(moments, m, model), model) for m in (TRW("optimal"), Bethe(), TRW())
        )
        assert chosen < limit * min(others)
