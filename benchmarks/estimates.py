"""Whether ``Plefka("auto")`` knows its error, on models that had no part in choosing its constants."""

from collections import defaultdict

import numpy as np

from benchmarks.mixed_models import mixed_model
from infogeo import Plefka, solve

SEEDS = range(1000, 1520)
ROUNDING = 1e-12  # Of the exact answer.


def line(name, ratios):
    answered = np.array([ratio for ratio in ratios if ratio is not None])
    cells = [
        len(ratios),
        len(answered),
        (answered <= 10).sum(),
        f"{np.median(answered):.2f}",
        f"{answered.max():.1f}",
    ]
    return f"| {name} | {' | '.join(map(str, cells))} |"


def lines():
    ratios = defaultdict(list)
    for seed in SEEDS:
        kind, model, log_z = mixed_model(seed)
        auto = solve(model, Plefka("auto"), strict=False)
        ratio = abs(auto.log_z - log_z) / (auto.error_estimate + ROUNDING)
        ratios[kind.replace("_", " ")].append(ratio if auto.converged else None)
    yield "| Kind | Models | Answered | Within 10× | Median of error/estimate | Largest |"
    yield "|---|---|---|---|---|---|"
    yield from (line(kind, found) for kind, found in sorted(ratios.items()))
    yield line("all", [ratio for found in ratios.values() for ratio in found])
