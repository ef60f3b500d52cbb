"""The entry points: their checks, their failures, and the search for several solutions."""

import subprocess
import sys

import numpy as np
import pytest

from infogeo import (
    TRW,
    Bethe,
    ConvergenceError,
    InputError,
    Ising,
    Plefka,
    Pseudolikelihood,
    ensembles,
    solutions,
    solve,
)

GRID = ensembles.grid(4, coupling=1)


@pytest.mark.parametrize("method", [Bethe(), TRW()], ids=repr)
def test_an_unconverged_result_is_raised_or_marked(method):
    with pytest.raises(ConvergenceError, match=r"residual.*strict=False"):
        solve(GRID, method, max_iterations=1)
    solution = solve(GRID, method, max_iterations=1, strict=False)
    assert (solution.converged, solution.iterations) == (False, 1)
    assert solution.residual > 1e-10
    assert "NOT CONVERGED" in solution.summary()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": np.eye(2)}, "Expected a model"),
        ({"method": "bethe"}, "no method"),
        ({"method": Bethe}, "no method"),
        ({"method": Pseudolikelihood()}, "forward"),
        ({"tolerance": 0}, "positive"),
        ({"tolerance": float("nan")}, "finite"),
        ({"max_iterations": 0}, "whole number"),
        ({"start": [0, 0]}, "16 spins"),
        ({"start": 2}, "between"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        solve(**{"model": GRID, "method": Bethe()} | arguments)


def test_both_naive_solutions_of_an_antiferromagnetic_pair():
    found = solutions(Ising({(0, 1): -2.0}), Plefka(1))
    assert [solution.log_z for solution in found] == pytest.approx([2.039342] * 2, abs=5e-7)
    assert sorted(solution.means[0] for solution in found) == pytest.approx([-0.957504, 0.957504], abs=5e-7)


def test_a_field_ranks_the_two_phases():
    stable, metastable = solutions(
        ensembles.grid(4, coupling=(0.6, 0.6), field=(-0.02, -0.02), periodic=True), Bethe()
    )
    assert stable.log_z > metastable.log_z
    assert stable.means.max() < 0 < metastable.means.min()


@pytest.mark.parametrize("method", [Plefka(1), Plefka(2), Bethe(), TRW()], ids=repr)
def test_a_warm_model_has_one_solution(method):
    assert len(solutions(ensembles.grid(3, coupling=0.2), method, starts=5)) == 1


def test_names_stay_text_in_a_notebook():
    html = solve(Ising({(0, 1): 1.0}, names=["<b>", "$x$"]), Bethe())._repr_html_()
    assert "&lt;b&gt;" in html
    assert "$x$" not in html


@pytest.mark.slow
def test_a_warm_solve_does_not_import_sympy():
    code = (
        "import sys, infogeo as ig\n"
        "for method in ig.Bethe(), ig.TRW(): ig.solve(ig.ensembles.sk(20, 3), method).covariance\n"
        "print('sympy' in sys.modules)"
    )
    runs = [
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
        for _ in range(2)
    ]
    assert runs[1].stdout == "False\n"
