"""Run the named benchmarks, or all but the long ``order14``, on one core, and print Markdown tables."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
for name in sys.argv[1:] or [name for name in found if name not in ("__main__", "harness", "order14")]:
    print(f"\n## {name}\n\n| Work | infogeo | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for row in import_module(f"benchmarks.{name}").rows():
        print(row.markdown(), flush=True)
