"""Past each stated limit the answer is a refusal, and never an attempt to allocate."""

import subprocess
import sys

import pytest

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
import numpy as np
from infogeo import *
from infogeo.exact.precise import solve_precisely
from infogeo.exact.series import ising_series
sk, grid = ensembles.sk, ensembles.grid
def noise(rows, columns):
    return np.random.default_rng(0).integers(0, 2, (rows, columns), dtype=np.int8)
def potts(sites, states):
    return Potts({(i, j): np.eye(states) for i in range(sites) for j in range(i)})
for call in sys.argv[1:]:
    try:
        eval(call)
    except TooLargeError:
        continue
    sys.exit(f"{call} was not refused")
"""
PAST_THE_LIMITS = {
    "formulas": [
        "expand(15)",
        "expand(11).text('distinct')",
        "expand(7, 'potts')",
        "expand(7, bodies=3)",
        "expand(2, bodies=7)",
        "expand(13).export()",
        "expand(11).response()",
        "expand(6).evaluate(np.zeros(1500), sk(1500))",
        "expand(4).tensors(10)",
        "expand(2, 'potts').on(13)",
    ],
    "solving": [
        "Ising({(0, 10**9): 1})",
        "sk(20_001)",
        "solve(sk(45))",
        "solve(grid(40))",
        "solve(potts(30, 5))",
        "solve(grid(200), Plefka(2)).covariance",
        "solve(grid(200), Bethe()).covariance",
        "solve(Ising({(hub, i): 0.01 for hub in (0, 1) for i in range(2, 20_000)}), Plefka(4))",
        "sample(sk(10), 10**9)",
        "solve_precisely(sk(19))",
        "ising_series([0] * 19, {(i, i + 1): 1 for i in range(18)}, 2)",
    ],
    "fitting": [
        "fit(noise(1000, 10_001))",
        "fit(noise(500, 45), Exact())",
        "fit(noise(500, 30), Neighbourhood(21))",
        "fit(noise(500, 5), CorrelationSeries(9))",
        "fit(noise(500, 5), Plefka(11))",
    ],
    "checking": [
        "check_term('10^10^10', order=1)",
        "check_term('0', order=11)",
        "check_term('(' * 51 + '1' + ')' * 51, order=1)",
        "check_term('sum(a,b,c,d,e,f,g,i,j,k,l, J[a,b])', order=1)",
    ],
    "geometry": [
        "geometry.fisher(sk(33))",
        "geometry.curvature(sk(13), 0)",
        "geometry.amari_chentsov(sk(26))",
        "geometry.distance(sk(17), sk(17, seed=1))",
        "geometry.natural_chart(6)",
    ],
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize("job", PAST_THE_LIMITS)
def test_a_job_past_its_limit_is_refused_within_a_cap_on_memory(job):
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *PAST_THE_LIMITS[job]], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
