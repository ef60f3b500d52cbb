"""Order 14 against the exact series, in rationals: ``python -m benchmarks order14``."""

import random
import time
from fractions import Fraction
from itertools import combinations

from benchmarks.harness import Row
from infogeo import expand
from infogeo.exact.series import ising_series

SITES, SEED = 6, 14


def rows():
    draw = random.Random(SEED)
    numerators = [number for number in range(-6, 7) if number]
    means = [Fraction(draw.choice(numerators), 7) for _ in range(SITES)]
    couplings = {pair: Fraction(draw.choice(numerators), 5) for pair in combinations(range(SITES), 2)}
    start = time.perf_counter()
    derived = expand(14).evaluate(means, couplings)
    seconds = time.perf_counter() - start
    exact = ising_series(means, couplings, 14)
    if derived != exact:
        raise SystemExit(f"The diagrams give {derived}, but the exact series is {exact}.")
    yield Row(f"A_1 … A_14 on {SITES} spins equal the exact series; A_14 = {derived[-1]}", seconds)
