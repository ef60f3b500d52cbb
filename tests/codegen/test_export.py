"""Exported programs run on their own and agree with the library."""

import ctypes
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from infogeo import InputError, Site, expand

CASES = {
    "ising": (expand(6), lambda h: np.logaddexp(h, -h)),
    "naive": (expand(1), lambda h: np.logaddexp(h, -h)),
    "binary": (expand(4, "binary"), lambda h: np.logaddexp(h, 0)),
    "machine": (expand(3, bodies=3), lambda h: np.logaddexp(h, -h)),
    "spin1": (expand(4, "spin1"), lambda h: np.log(1 + 2 * np.cosh(h))),
    "gaussian": (expand(4, "gaussian"), lambda h: h**2 / 2),
    "named": (expand(2, Site([0, 1], [3, 1], name='x\nraise "*/ \\')), lambda h: np.log(3 + np.exp(h))),
}


def problem(name):
    """The arguments, and the value and gradient that they should give."""
    from itertools import combinations, permutations

    expansion, cgf = CASES[name]
    random, size = np.random.default_rng(0), 5
    means, fields = random.uniform(0.1, 0.8, size), random.normal(size=size)
    couplings = {s: random.normal() / 2 for n in expansion.sizes for s in combinations(range(size), n)}
    tensors = {n: np.zeros((size,) * n) for n in expansion.sizes}
    for scope, value in couplings.items():
        for order in permutations(scope):
            tensors[len(scope)][order] = value
    lone = [minimize_scalar(lambda h, m=m: cgf(h) - m * h, tol=1e-12) for m in means]
    value = -sum(found.fun for found in lone) - fields @ means - sum(expansion.evaluate(means, couplings))
    gradient = [found.x for found in lone] - fields - expansion.gradient(means, couplings)
    return [means, *tensors.values(), fields], [value, *gradient]


def assert_agrees(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-12)
    # The reference fields come from a minimiser, which finds them to about the root of the precision.
    assert found[1:] == pytest.approx(expected[1:], abs=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_python(name):
    arguments, expected = problem(name)
    driver = (
        f"\nimport sys; value, gradient = free_energy(*{[a.tolist() for a in arguments]})"
        "\nassert not {'infogeo', 'sympy'} & set(sys.modules); print([float(value), *gradient.tolist()])"
    )
    run = subprocess.run(
        [sys.executable], input=CASES[name][0].export() + driver, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert_agrees(json.loads(run.stdout), expected)


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize("name", CASES)
def test_c(name, tmp_path):
    arguments, expected = problem(name)
    (tmp_path / "f.c").write_text(CASES[name][0].export("c"))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "f.c", "-o", "f.so", "-lm"], cwd=tmp_path, check=True)
    function = ctypes.CDLL(str(tmp_path / "f.so")).free_energy
    function.restype = ctypes.c_double
    gradient = np.zeros(5)
    value = function(5, *(array.ctypes for array in (*arguments, gradient)))
    assert_agrees([value, *gradient], expected)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("julia"), reason="Julia is not installed")
def test_julia(tmp_path):
    script = []
    for name, (expansion, _) in CASES.items():
        (tmp_path / f"{name}.jl").write_text(expansion.export("julia"))
        arguments = ", ".join(f"reshape({a.ravel().tolist()}, {a.shape})" for a in problem(name)[0])
        script.append(
            f'module M{name}; include("{name}.jl"); end; println(vcat(M{name}.free_energy({arguments})...))'
        )
    (tmp_path / "run.jl").write_text("\n".join(script))
    run = subprocess.run(["julia", "-O0", "run.jl"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for name, line in zip(CASES, run.stdout.splitlines(), strict=True):
        assert_agrees(json.loads(line), problem(name)[1])


@pytest.mark.parametrize("site", ["generic", "potts"])
def test_a_site_with_no_entropy_formula_is_refused(site):
    with pytest.raises(InputError, match="closed form"):
        expand(2, site).export()
