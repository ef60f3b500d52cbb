"""libDAI's factor graphs. In a table the first variable runs fastest, and unlisted entries are zero."""

import math
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

import numpy as np

from infogeo.io.files import read_text
from infogeo.io.model_formats import names
from infogeo.io.model_formats.potentials import MAX_SCOPE, Batch, FactorTables, require_entries, weight_tables
from infogeo.io.model_formats.tokens import Tokens
from infogeo.models.base import Model
from infogeo.progress import track


def read(path: Path) -> FactorTables:
    """A factor graph. Its variables are sorted by label, and labels with gaps become the names."""
    text = read_text(path)
    tokens = Tokens(text)
    states: dict[int, int] = {}
    by_shape = defaultdict(list)
    entries = 0
    for _ in track(range(tokens.integer("the number of factors")), "Reading"):
        scope, shape = _variables(tokens, states)
        require_entries(entries := entries + math.prod(shape))
        by_shape[shape].append((scope, _listed(tokens, math.prod(shape))))
    tokens.require_end()
    labels, batches = sorted(states), []
    for shape, factors in by_shape.items():
        size = math.prod(shape)
        cells = [row * size + index for row, (_, listed) in enumerate(factors) for index in listed]
        places = np.array([place for _, listed in factors for place in listed.values()], dtype=int)
        logs = np.full(len(factors) * size, -np.inf)
        logs[cells] = tokens.log_weights(places)
        scopes = np.searchsorted(labels, np.array([scope for scope, _ in factors], dtype=int))
        batches.append(Batch(scopes[:, ::-1], logs.reshape(-1, *shape[::-1])))
    given = names.names_from_comment(text) or names.names_of_numbers(labels)
    return FactorTables([states[label] for label in labels], batches, given, labels)


def _variables(tokens: Tokens, states: dict[int, int]) -> tuple[list[int], tuple[int, ...]]:
    """A factor's labels and shape. ``states`` gathers each label's number of states."""
    scope = tokens.integers(tokens.integer("a factor's number of variables"), "each variable's label")
    if len(scope) > MAX_SCOPE or len(set(scope)) < len(scope):
        shown = scope[: MAX_SCOPE + 1]
        raise tokens.error(f"a factor needs at most {MAX_SCOPE} different labels, not {shown}.")
    shape = tokens.integers(len(scope), "each variable's number of states")
    for label, size in zip(scope, shape, strict=True):
        if not size:
            raise tokens.error(f"variable {label} has no states.")
        if states.setdefault(label, size) != size:
            raise tokens.error(f"variable {label} has {size} states here, but {states[label]} earlier.")
    return scope, tuple(shape)


def _listed(tokens: Tokens, size: int) -> dict[int, int]:
    """For each listed entry of a table, the place of its weight in the text."""
    places: dict[int, int] = {}
    for _ in range(tokens.integer("a table's number of entries")):
        index = tokens.integer("an entry's index")
        if index >= size or index in places:
            raise tokens.error(f"entry {index} is listed twice, or lies outside a table of {size:,}.")
        places[index] = tokens.skip(1, "an entry")
    return places


def write(model: Model, stream: BinaryIO) -> None:
    """Write a factor graph, with the names in a comment at the top."""
    blocks = []
    for scope, shape, weights in weight_tables(model, "F"):
        head = [str(len(scope)), " ".join(map(str, scope)), " ".join(map(str, shape)), str(len(weights))]
        blocks.append("\n".join(["", *head, *(f"{index} {weight}" for index, weight in enumerate(weights))]))
    stream.write("\n".join([f"{names.comment(model)}{len(blocks)}", *blocks, ""]).encode())
