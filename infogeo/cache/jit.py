"""``numba.njit`` on our disk cache.

Numba's own cache misses changes to the generated kernels that a loop calls, trusts damaged files and
fails where no folder can be written.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from infogeo.cache import store


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a module-level function on its first call. Use it as ``@jit`` or ``@jit(fastmath=True)``."""
    if function is None:
        return lambda function: jit(function, **options)
    dispatcher = numba.njit(function, **{"error_model": "numpy", "nogil": True, **options})
    dispatcher._cache = _MachineCode(function)
    return dispatcher


class _MachineCode(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        reduced = store.read(self._entry(signature, context.codegen()))
        return reduced and compiler.CompileResult._rebuild(context, *reduced)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            store.write(self._entry(signature, compiled.codegen), serialize.dumps(compiled._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> Path:
        key = (self._name, str(signature), numba.__version__, codegen.magic_tuple())
        return store.entry((self._module, __name__), key)
