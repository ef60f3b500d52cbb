"""Deriving, evaluating and solving the Plefka expansion."""

import subprocess
import sys

import numpy as np

from benchmarks.harness import Row, best_time, command, in_new_process
from infogeo import Plefka, ensembles, expand, solve

# The direct route: series of ln Z in λ, and of the fields that hold the means fixed, as SymPy expressions.
# Order k needs k spins to show every diagram.
DIRECT = """
import itertools, sympy
for order in itertools.count(2):
    m = sympy.symbols(f"m:{order}")
    J = {pair: sympy.Symbol(f"J{pair}") for pair in itertools.combinations(range(order), 2)}
    states = list(itertools.product((-1, 1), repeat=order))
    chances = [sympy.prod((1 + a * b) / 2 for a, b in zip(m, s)) for s in states]
    def mean(f):
        return sympy.expand(sum(p * value for p, value in zip(chances, f)))
    exponent, weights, terms = [], [[1] * len(states)], []
    for k in range(1, order + 1):
        fresh = [sum(c * s[i] * s[j] for (i, j), c in J.items()) if k == 1 else 0 for s in states]
        partial = [
            sympy.expand(new + sum(n * exponent[n - 1][x] * weights[k - n][x] / k for n in range(1, k)))
            for x, new in enumerate(fresh)
        ]
        terms.append(mean(partial))
        if k < order:
            slopes = [terms[-1].diff(a) for a in m]
            shift = [-terms[-1] - sum((b - a) * d for a, b, d in zip(m, s, slopes)) for s in states]
            exponent.append([sympy.expand(a + b) for a, b in zip(fresh, shift)])
            weights.append([sympy.expand(a + b) for a, b in zip(partial, shift)])
    print(order, flush=True)
"""


def direct_order(seconds):
    """The highest order that the direct series finishes in the time."""
    try:
        subprocess.run([sys.executable, "-c", DIRECT], capture_output=True, timeout=seconds, check=True)
    except subprocess.TimeoutExpired as stopped:
        return int((stopped.stdout or b"1").split()[-1])


def damped_tap(couplings, fields, damping=0.5, tolerance=1e-10):
    squares, means = couplings * couplings, np.tanh(fields)
    while True:
        target = np.tanh(fields + couplings @ means - means * (squares @ (1 - means * means)))
        if np.abs(target - means).max() < tolerance:
            return means
        means = means + damping * (target - means)


def derivations():
    for order, sums, target in [(12, "free", "10 s"), (10, "distinct", "60 s"), (14, "free", "180 s")]:
        code = f"import infogeo; infogeo.expand({order}).terms({order}, {sums!r})"
        seconds, megabytes = in_new_process(code, cold=True)
        beside = f"a direct SymPy series reaches order {direct_order(seconds)}"
        yield Row(f"Derive order {order}, {sums} sums, empty cache", seconds, beside, target=target)
    yield Row("Its peak memory", megabytes, target="2000 MB", unit="MB")
    for cold in (True, False):
        yield Row(
            f"`infogeo derive --order 4`, {'empty' if cold else 'warm'} cache", command("derive", cold=cold)
        )


def solvers():
    model = ensembles.sk(2000, 0.5)
    means, product = np.tanh(model.fields), best_time(lambda: model.couplings @ model.couplings.copy())
    seconds = best_time(lambda: expand(4).gradient(means, model))
    yield Row("Order 4 with its gradient, N = 2000", seconds, "6 matrix products", 6 * product, "1×")
    assert np.abs(solve(model, Plefka(2)).means - damped_tap(model.couplings, model.fields)).max() < 1e-8
    seconds = best_time(lambda: solve(model, Plefka(2)))
    for damping in (0.5, 0.8):
        theirs = best_time(lambda d=damping: damped_tap(model.couplings, model.fields, d))
        yield Row("TAP, SK, N = 2000, β = 0.5", seconds, f"NumPy, step {damping}", theirs, "2×")
    for size, order, target in [
        (10, 1, "1 ms"),
        (10, 2, "1 ms"),
        (10, 4, "1 ms"),
        (24, 8, "1 s"),
        (24, 10, "5 s"),
    ]:
        small = ensembles.sk(size, 0.5, field=0.3)
        seconds = best_time(lambda m=small, k=order: solve(m, Plefka(k)), repeats=200)
        yield Row(f"Solve order {order}, SK, N = {size}, β = 0.5", seconds, target=target)
    for side in (100, 300):
        grid = ensembles.grid(side, coupling=0.3)
        yield Row(
            f"Solve order 5, {side}×{side} grid",
            best_time(lambda m=grid: solve(m, Plefka(5))),
            target="linear",
        )
        code = f"import infogeo as ig; ig.solve(ig.ensembles.grid({side}, coupling=0.3), ig.Plefka(5))"
        yield Row(
            "Its peak memory, with the interpreter", in_new_process(code)[1], target="linear", unit="MB"
        )


def accuracy():
    covered = []
    for beta, target in [(0.3, "1000×"), (0.6, "1×"), (1.0, "1×")]:
        errors = []
        for seed in range(1000, 1030):
            model = ensembles.sk(16, beta, field=0.3, seed=seed)
            exact, auto = solve(model).log_z, solve(model, Plefka("auto"))
            errors.append((abs(auto.log_z - exact), abs(solve(model, Plefka(2)).log_z - exact)))
            covered.append(errors[-1][0] <= 10 * auto.error_estimate)
        ranked = sorted(errors, key=lambda pair: pair[1] / pair[0])
        for name, (ours, tap) in [("median", ranked[15]), ("worst", ranked[0])]:
            yield Row(
                f'Error of `Plefka("auto")`, SK, N = 16, β = {beta}, {name} of 30',
                ours,
                "TAP",
                tap,
                target,
                "",
            )
    yield Row("Of those, errors within 10× the estimate", 100 * np.mean(covered), target="90 %", unit="%")


def rows():
    yield from solvers()
    yield from accuracy()
    yield from derivations()
