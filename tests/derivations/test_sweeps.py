import numpy as np
import pytest
from joblib import parallel_config

from derivations import sano_experiment, tanaka_conjecture
from derivations.sweeps import sweep


def both_experiments():
    sano = sweep(
        sano_experiment.trial,
        [("gibbs", kind, 0.8, seed) for kind in sano_experiment.KINDS for seed in (0, 1)],
    )
    return np.append(sano, sweep(tanaka_conjecture.solved_errors, [("forward", 2), ("inverse", 3)]))


@pytest.mark.slow
def test_the_sweeps_give_the_same_numbers_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    here = both_experiments()
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
        parallel_config("dask"),
    ):
        spread = both_experiments()
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert spread == pytest.approx(here, rel=1e-9)
    assert sum(tasks.values()) > 0
