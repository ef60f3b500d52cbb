"""Every public function and command, at three sizes and on four kinds of graph that no target names.

A cell is the time of a warm call. Beside it stands how many times slower the baseline is, where there is one.
"""

import os
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import infogeo as ig
from benchmarks.bethe import message_passing
from benchmarks.harness import best_time, command, duration, in_new_process
from benchmarks.plefka import damped_tap
from infogeo import geometry
from infogeo.models.ising import from_edges

GRAPHS = ("dense", "grid", "random", "hubs")
FOLDER = Path(tempfile.gettempdir()) / f"infogeo-survey-{os.getpid()}"


@cache
def model(graph, size):
    if graph == "dense":
        return ig.ensembles.sk(size, 0.4, field=0.4, seed=77)
    if graph == "grid":
        rows = max(2, round((size / 2.5) ** 0.5))
        return ig.ensembles.grid(rows, size // rows, coupling=0.4, field=0.4, seed=77)
    if graph == "random":
        return ig.ensembles.random_graph(size, min(4, size - 1), coupling=0.4, field=0.4, seed=77)
    # Three hubs in a triangle. Every spoke hangs on one, and one in ten on a second.
    random, spokes = np.random.default_rng(77), np.arange(3, size)
    first = np.concatenate([[0, 1, 2], spokes % 3, (spokes[::10] + 1) % 3])
    second = np.concatenate([[1, 2, 0], spokes, spokes[::10]])
    weights = random.uniform(-1, 1, len(first)) / size**0.5
    return ig.Ising(from_edges(size, first, second, weights), random.uniform(-0.4, 0.4, size))


@cache
def samples(graph, size):
    return ig.sample(model(graph, size), 5000, seed=1)


def solving(method):
    return lambda graph, size: partial(ig.solve, model(graph, size), method)


def fitting(method):
    return lambda graph, size: partial(
        ig.fit, samples(graph, size), method, pseudocount=0 if method is None else 0.5
    )


def on_model(function):
    return lambda graph, size: partial(function, model(graph, size))


def round_trip(suffix):
    def write_and_read(given):
        ig.write_model(given, FOLDER / f"model{suffix}")
        return ig.read_model(FOLDER / f"model{suffix}")

    return on_model(write_and_read)


def reading_samples(graph, size):
    path = FOLDER / "samples.csv"
    np.savetxt(path, samples(graph, size), "%d", ",")
    return partial(ig.read_samples, path)


def tap_baseline(given):
    return damped_tap(given.couplings, given.fields)


def messages_baseline(method):
    def prepared(graph, size):
        given = model(graph, size)
        return partial(message_passing, given, ig.solve(given, method).rho, 0.5 * (method != ig.Bethe()))

    return prepared


def numpy_naive(graph, size):
    return lambda: -np.linalg.inv(np.cov(samples(graph, size), rowvar=False))


def numpy_reading(graph, size):
    return partial(np.loadtxt, FOLDER / "samples.csv", delimiter=",")


LARGE, SMALL, TINY = (10, 1000, 10_000), (10, 100, 1000), (4, 10, 16)
# The work, its sizes, what prepares the call, and what prepares the baseline.
ON_GRAPHS = [
    ("`solve`, exact", (10, 25, 250), solving(ig.Exact()), None),
    ("`solve`, naive", LARGE, solving(ig.Plefka(1)), None),
    ("`solve`, TAP", LARGE, solving(ig.Plefka(2)), on_model(tap_baseline)),
    ("`solve`, order 4", LARGE, solving(ig.Plefka(4)), None),
    ("`solve`, auto", LARGE, solving(ig.Plefka("auto")), None),
    ("`solve`, Bethe", LARGE, solving(ig.Bethe()), messages_baseline(ig.Bethe())),
    ("`solve`, TRW", LARGE, solving(ig.TRW()), None),
    ("TAP's covariance", SMALL, on_model(lambda m: ig.solve(m, ig.Plefka(2)).covariance), None),
    ("Bethe's covariance", SMALL, on_model(lambda m: ig.solve(m, ig.Bethe()).covariance), None),
    ("`solutions`, Bethe", SMALL, on_model(lambda m: ig.solutions(m, ig.Bethe())), None),
    ("`compare`", SMALL, on_model(ig.compare), None),
    ("`sample`, 5,000", SMALL, on_model(lambda m: ig.sample(m, 5000)), None),
    ("`fit`, default", SMALL, fitting(None), None),
    ("`fit`, naive", SMALL, fitting(ig.Plefka(1)), numpy_naive),
    ("`fit`, Bethe", SMALL, fitting(ig.Bethe()), None),
    (
        "`fit`, TRW on the graph",
        SMALL,
        lambda g, n: partial(ig.fit, samples(g, n), ig.TRW(), model(g, n), strict=False),
        None,
    ),
    ("`fit`, order 4", SMALL, fitting(ig.Plefka(4)), None),
    ("`fit`, series", SMALL, fitting(ig.CorrelationSeries(4)), None),
    ("`fit`, neighbourhood", SMALL, fitting(ig.Neighbourhood()), None),
    ("`read_samples`", SMALL, reading_samples, numpy_reading),
    *(
        (f"Write and read `{suffix}`", LARGE, round_trip(suffix), None)
        for suffix in (".npz", ".csv", ".uai", ".fg")
    ),
    ("`evaluate`, order 5", SMALL, on_model(lambda m: ig.expand(5).evaluate(np.tanh(m.fields), m)), None),
    ("`geometry.fisher`", TINY, on_model(geometry.fisher), None),
    ("`geometry.kl`", TINY, on_model(lambda m: geometry.kl(m, ig.Ising({}, m.fields))), None),
    ("`geometry.from_mixed`", TINY, on_model(lambda m: geometry.from_mixed(m.fields, m.couplings)), None),
    ("`geometry.decompose`", (4, 8, 12), lambda g, n: partial(geometry.decompose, samples(g, n)), None),
    ("m-geodesic", TINY, on_model(lambda m: geometry.geodesic(m, ig.Ising({}, m.fields), 0.5, -1)), None),
]
TAP = "sum(i<j, J[i,j]^2*(1-m[i]^2)*(1-m[j]^2))/2"
CALLS = [
    "ig.expand(6).latex()",
    "ig.expand(6).equations().text()",
    "ig.expand(6).export('c')",
    "ig.expand(8).lattice('square')",
    "ig.expand(4).tensors(3)",
    "ig.expand(4, 'potts').text()",
    "ig.inverse_formula(ig.CorrelationSeries(6))",
    f"ig.check_term({TAP!r}, order=2)",
    "ig.check_inverse('-Cinv[i,j]')",
    "ig.plot.diagrams(ig.expand(4).terms())",
    *(f"ig.solve(ig.ensembles.grid(4), ig.{method})" for method in ("Plefka(4)", "Bethe()", "TRW()")),
    "ig.solve(ig.ensembles.grid(8))",
    "ig.plot.foliations()",
    "ig.sample(ig.ensembles.sk(50, 0.5), 100)",
]


def cell(prepare, baseline, graph, size):
    try:
        seconds = best_time(prepare(graph, size), repeats=30, budget=0.3)
    except ig.TooLargeError:
        return "refused"
    if baseline is None:
        return duration(seconds)
    return f"{duration(seconds)} ({best_time(baseline(graph, size), repeats=30, budget=0.3) / seconds:.2g}×)"


def on_graphs():
    yield f"| Work | Spins | {' | '.join(GRAPHS)} |\n|---|---|{'---|' * len(GRAPHS)}"
    for work, sizes, prepare, baseline in ON_GRAPHS:
        for size in sizes:
            # Dense models are a tenth of the size in the rows that reach 10,000 spins.
            dense = size // 10 if sizes is LARGE and size > 10 else size
            cells = (cell(prepare, baseline, graph, dense if graph == "dense" else size) for graph in GRAPHS)
            yield f"| {work * (size == sizes[0])} | {size:,} | {' | '.join(cells)} |"


def python_call(code, cold):
    return in_new_process(f"import infogeo as ig; {code}", cold=cold)[0]


def in_new_processes():
    yield "\n| In a new process | Empty cache | Warm cache |\n|---|---|---|"
    ig.write_model(model("grid", 100), FOLDER / "model.uai")
    np.savetxt(FOLDER / "data.csv", samples("grid", 10), "%d", ",")
    runs = {"import infogeo": partial(python_call, "pass")}
    runs |= {call.replace("ig.", "").replace(repr(TAP), "…"): partial(python_call, call) for call in CALLS}
    for arguments in (
        ["--help"],
        ["derive"],
        ["check", TAP, "--order", "2"],
        ["solve", FOLDER / "model.uai", "--method", "tap"],
        ["compare"],
        ["fit", FOLDER / "data.csv"],
        ["explore", "--no-open", "--output", FOLDER / "page.html"],
    ):
        runs[f"infogeo {arguments[0]}"] = partial(command, *arguments)
    for name, run in runs.items():
        cold, warm = run(cold=True), min(run(cold=False), run(cold=False))
        yield f"| `{name}` | {duration(cold)} | {duration(warm)} |"


def lines():
    FOLDER.mkdir()
    try:
        yield from on_graphs()
        yield from in_new_processes()
    finally:
        shutil.rmtree(FOLDER)
