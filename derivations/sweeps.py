"""What the experiments share: running their cases, and their axes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from joblib import Parallel, delayed


def sweep(trial: Callable[..., Any], cases: Iterable[tuple[Any, ...]]) -> np.ndarray:
    """The results of all the cases, in order. ``joblib.parallel_config`` decides where they run.

    Each case carries its own seed, so the results do not depend on that choice.
    """
    return np.array(Parallel()(delayed(trial)(*case) for case in cases))


def style(axes: Any, title: str, x: str, y: str = "") -> None:
    """A panel with a logarithmic error."""
    axes.set(title=title, xlabel=x, ylabel=y, yscale="log")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
