"""A compiled loop as an entry of the cache. This rests on Numba's private interfaces: a failure is a miss."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from numba.core import base, caching, codegen, compiler, serialize

from infogeo.cache import store


class MachineCode(caching.NullCache):
    """What a dispatcher asks before it compiles a function, and tells afterwards."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._module, self._name = function.__module__, function.__qualname__

    def load_overload(self, *request: base.BaseContext, **options: object) -> compiler.CompileResult | None:
        try:
            signature, context = request
            context.refresh()
            reduced = store.read(self._entry(signature, context.codegen()))
            return reduced and compiler.CompileResult._rebuild(context, *reduced)
        except Exception:
            return None

    def save_overload(self, *result: compiler.CompileResult, **options: object) -> None:
        with contextlib.suppress(Exception):
            signature, compiled = result
            if not compiled.library.has_dynamic_globals:
                store.write(self._entry(signature, compiled.codegen), serialize.dumps(compiled._reduce()))

    def _entry(self, signature: object, generator: codegen.CPUCodegen) -> Path:
        key = (self._name, str(signature), store.versions("numba", "llvmlite"), generator.magic_tuple())
        return store.entry((self._module, "infogeo.cache.jit"), key)
