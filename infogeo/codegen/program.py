"""A plan bound to one model's couplings, on dense or sparse tensors, whichever is cheaper."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from math import prod
from operator import itemgetter
from typing import Any

import numpy as np

from infogeo.codegen import dense
from infogeo.codegen.plan import Combine, Contract, Output, Plan
from infogeo.codegen.sparse import Entries, Joiner
from infogeo.errors import TooLargeError
from infogeo.symbolic.networks import SITE, STATE, Input

MAX_BYTES = 4e9
MAX_SECONDS = 120.0  # For one run.
MAX_SPARSE_PRODUCTS = 3e8
SPARSE_SECONDS = 1e-8  # For one product, with its share of the join.
# Objects cost about this many times as much as floats in a matrix product.
OBJECT_SLOWDOWN = 200
OPERATIONS = {"float": dense.float_operation, "rational": dense.rational_operation, "object": dense.object_operation}
Instruction = tuple[dense.Operation, Callable[[list[Any]], Any], int]


class Program:
    """Call it with the varying inputs, by name, to get the plan's outputs.

    Parameters
    ----------
    tensors
        The constant inputs, by name, and an example of each varying one that may be sparse.
    sites, states
        The lengths of the two kinds of axes.
    arithmetic
        ``"float"``, ``"rational"`` (Fractions) or ``"object"``.
    seconds
        The longest estimated run on floats that is accepted.
    """

    def __init__(
        self, plan: Plan, tensors: Mapping[Hashable, Any], sites: int, states: int = 1, arithmetic: str = "float", seconds: float = MAX_SECONDS
    ) -> None:
        self.plan, self.arithmetic = plan, arithmetic
        self.lengths = {SITE: sites, STATE: states}
        self.patterns: list[Any] | None = None
        self.slots: list[Any] = [None] * (max(plan.slots, default=0) + 1)
        self.varying = [(plan.slots[n], given.name) for n, given in plan.inputs.items() if not given.constant]
        ones = {("ones", kind): np.ones(n, float if arithmetic == "float" else object) for kind, n in self.lengths.items()}
        tensors = {**ones, **tensors}
        self.seconds, size = _cost(plan, sites, states)
        fits = size <= MAX_BYTES and self.seconds <= seconds
        if arithmetic != "float":
            slow = (self.seconds - plan.cost(0)[0]) * OBJECT_SLOWDOWN
            self.seconds, fits = slow, size * 8 <= MAX_BYTES and slow <= 30 * MAX_SECONDS
        elif self.seconds > 3 * _cost(plan, 0, 0)[0] + 1e-4 and _is_sparse(tensors):
            try:
                self._bind_sparse(tensors, min(MAX_SPARSE_PRODUCTS, (self.seconds if fits else seconds) / SPARSE_SECONDS))
                return
            except TooLargeError:
                if not fits:
                    raise
        if not fits:
            raise TooLargeError(
                f"On {sites:,} sites these diagrams would take about {self.seconds:.2g} s and {size / 1e9:.2g} GB "
                f"for one evaluation; the limits are {seconds:.0f} s and {MAX_BYTES / 1e9:.0f} GB. Use a lower order."
            )
        for node, given in plan.inputs.items():
            if given.constant:
                self.slots[plan.slots[node]] = self._stored(tensors[given.name])
        once, self.instructions = _dense_instructions(plan, arithmetic)
        _run(once, self.slots)

    def __call__(self, inputs: Mapping[Hashable, Any]) -> list[tuple[Output, Any]]:
        slots = self.slots.copy()
        for slot, name in self.varying:
            slots[slot] = self._stored(inputs[name])
        _run(self.instructions, slots)
        return [(output, self._array(output.node, slots[self.plan.slots[output.node]])) for output in self.plan.outputs]

    def _bind_sparse(self, tensors: Mapping[Hashable, Any], budget: float) -> None:
        plan, joiner, patterns = self.plan, Joiner(budget), []
        instructions: list[Instruction] = []
        slots: list[Any] = [None] * len(self.slots)
        full = {axes: self._full_pattern(axes) for axes in {step.axes for step in plan.inputs.values() if len(step.axes) < 2 or step.axes == SITE + STATE}}
        for node, step in enumerate(plan.steps):
            if isinstance(step, Input):
                tensor = tensors.get(step.name)
                patterns.append(joiner.pattern(tensor.coordinates if isinstance(tensor, Entries) else full[step.axes]))
                slots[plan.slots[node]] = _values(tensor) if step.constant else None
                continue
            known = [slots[plan.slots[operand]] for operand in step.operands]
            operation, pattern = joiner.operation(step, [patterns[a] for a in step.operands], known)
            patterns.append(pattern)
            if plan.constant[node]:
                slots[plan.slots[node]] = operation(*known)
            else:
                instructions.append(_instruction(plan, node, step, operation))
        self.slots, self.instructions, self.patterns = slots, instructions, patterns
        self.seconds = joiner.products * SPARSE_SECONDS + 1e-5 * len(instructions)

    def _full_pattern(self, axes: str) -> Any:
        return np.indices([self.lengths[kind] for kind in axes], dtype=np.int32).reshape(len(axes), -1)

    def _stored(self, tensor: Any) -> Any:
        if self.patterns is not None:
            return _values(tensor)
        array = tensor.dense() if isinstance(tensor, Entries) else tensor
        return dense.Scaled.of(array) if self.arithmetic == "rational" else array

    def _array(self, node: int, value: Any) -> Any:
        if self.patterns is not None:
            shape = tuple(self.lengths[kind] for kind in self.plan.axes[node])
            whole = len(value) == prod(shape) and len(shape) < 2
            return value.reshape(shape) if whole else Entries(self.patterns[node], value, shape).dense()
        return value.fractions() if self.arithmetic == "rational" else value


def _values(tensor: Any) -> Any:
    return tensor.values if isinstance(tensor, Entries) else tensor.ravel()


def _is_sparse(tensors: Mapping[Hashable, Any]) -> bool:
    large = [tensor for tensor in tensors.values() if len(tensor.shape) > 1]
    return all(isinstance(tensor, Entries) and len(tensor.values) < 0.2 * prod(tensor.shape) for tensor in large)


_cost = lru_cache(maxsize=256)(Plan.cost)


@lru_cache(maxsize=32)
def _dense_instructions(plan: Plan, arithmetic: str) -> tuple[list[Instruction], list[Instruction]]:
    """The instructions that depend on the couplings alone, and the others."""
    once: list[Instruction] = []
    each_time: list[Instruction] = []
    for node, step in enumerate(plan.steps):
        if not isinstance(step, Input):
            operation = OPERATIONS[arithmetic](plan, step)
            (once if plan.constant[node] else each_time).append(_instruction(plan, node, step, operation))
    return once, each_time


def _instruction(plan: Plan, node: int, step: Contract | Combine, operation: dense.Operation) -> Instruction:
    slots = [plan.slots[operand] for operand in step.operands]
    fetch = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))
    return operation, fetch, plan.slots[node]


def _run(instructions: list[Instruction], slots: list[Any]) -> None:
    for operation, fetch, slot in instructions:
        slots[slot] = operation(*fetch(slots))
