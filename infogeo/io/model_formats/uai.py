"""The format of the UAI inference competitions. In a table, the last variable runs fastest."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from infogeo.errors import InputError
from infogeo.io.files import read_text
from infogeo.io.model_formats import names
from infogeo.io.model_formats.potentials import MAX_SCOPE, Batch, FactorTables, weight_tables
from infogeo.io.model_formats.tokens import Tokens
from infogeo.models.base import Model
from infogeo.progress import track


def read(path: Path) -> FactorTables:
    """A MARKOV or BAYES network. Both are products of their tables."""
    text = read_text(path)
    tokens = Tokens(text)
    kind = tokens.words[tokens.skip(1, "the network")]
    if kind.upper() not in ("MARKOV", "BAYES"):
        raise tokens.error(f"a UAI file starts with MARKOV or BAYES, not {kind[:30]!r}.")
    states = tokens.integers(tokens.integer("the number of variables"), "each variable's number of states")
    if 0 in states:
        raise InputError(f"Variable {states.index(0)} has no states.")
    scopes = [_scope(tokens, len(states)) for _ in range(tokens.integer("the number of factors"))]
    by_shape = defaultdict(list)
    for scope in track(scopes, "Reading"):
        shape = tuple([states[site] for site in scope])
        if (count := tokens.integer("a table's size")) != math.prod(shape):
            raise tokens.error(f"the table of {scope} needs {math.prod(shape):,} entries, not {count:,}.")
        by_shape[shape].append((tokens.skip(count, "a table"), *scope))
    tokens.require_end()
    batches = []
    for shape, found in by_shape.items():
        rows = np.array(found)
        logs = tokens.log_weights(rows[:, :1] + np.arange(math.prod(shape)))
        batches.append(Batch(rows[:, 1:], logs.reshape(-1, *shape)))
    return FactorTables(states, batches, names.names_from_comment(text))


def _scope(tokens: Tokens, size: int) -> list[int]:
    scope = tokens.integers(tokens.integer("a scope's size"), "each variable of a scope")
    if len(scope) > MAX_SCOPE or len(set(scope)) < len(scope) or max(scope, default=-1) >= size:
        allowed = f"at most {MAX_SCOPE} different variables from 0 to {size - 1}"
        raise tokens.error(f"a scope needs {allowed}, not {scope[: MAX_SCOPE + 1]}.")
    return scope


def write(model: Model, stream: BinaryIO) -> None:
    """Write a MARKOV network. Names follow the last table, where other readers have stopped."""
    scopes, tables = [], []
    for scope, _, weights in weight_tables(model, "C"):
        scopes.append(" ".join(map(str, [len(scope), *scope])))
        tables.append(f"\n{len(weights)}\n{' '.join(weights)}")
    preamble = ["MARKOV", str(model.size), " ".join(map(str, model.states.tolist())), str(len(scopes))]
    stream.write("\n".join([*preamble, *scopes, *tables, names.comment(model)]).encode())


def read_evidence(path: Path) -> dict[int, int]:
    """The state of each observed variable."""
    tokens = Tokens(read_text(path))
    first, *later = [length for length in tokens.line_lengths() if length] or [0]
    # The format of 2010 starts with the number of cases, which makes the count of numbers even.
    if len(tokens.words) % 2 == 0:
        several = tokens.integer("the number of cases") != 1 or (first > 1 and bool(later))
    else:
        several = any(length % 2 for length in later)  # A line of pairs is even, and a further case is odd.
    if several:
        raise InputError(
            "Give one case in each file of evidence: a count, and then that many pairs of variable and state."
        )
    numbers = tokens.integers(2 * tokens.integer("the number of observed variables"), "each observation")
    tokens.require_end("the evidence. Give one case in each file.")
    evidence: dict[int, int] = {}
    for variable, state in zip(numbers[::2], numbers[1::2], strict=True):
        if evidence.setdefault(variable, state) != state:
            raise InputError(f"Variable {variable} is given two different states.")
    return evidence


def write_evidence(evidence: Mapping[int, int], stream: BinaryIO) -> None:
    """Write the count, and then a line for each observed variable. libDAI takes no other single case."""
    pairs = "".join(f"{variable} {state}\n" for variable, state in sorted(evidence.items()))
    stream.write(f"{len(evidence)}\n{pairs}".encode())
