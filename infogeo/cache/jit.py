"""``numba.njit`` on our disk cache.

Numba's own cache misses changes to the generated kernels that a loop calls, trusts damaged files and
fails where no folder can be written. Ours needs interfaces that Numba keeps private. Whichever of them
fails, the loop is compiled afresh and runs all the same.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def jit(function: Callable[..., object] | None = None, /, **options: object) -> Any:
    """Compile a module-level function on its first call. Use it as ``@jit`` or ``@jit(fastmath=True)``.

    Numba's private options, such as ``_nrt``, only gain speed, and are left out once it drops them.
    """
    if function is None:
        return lambda function: jit(function, **options)
    known = {name: value for name, value in options.items() if not name.startswith("_") or _has_option(name)}
    dispatcher = numba.njit(function, **{"error_model": "numpy", "nogil": True, **known})
    with contextlib.suppress(Exception):
        from infogeo.cache.machine_code import MachineCode

        dispatcher._cache = MachineCode(function)
    return dispatcher


def _has_option(name: str) -> bool:
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return False
    return hasattr(CPUTargetOptions, name)
