"""Users' means and couplings, in any form and any kind of number, bound to the compiled series."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any, NamedTuple

import numpy as np

from infogeo.codegen.sparse import Entries
from infogeo.errors import InputError
from infogeo.models.base import Model, SpinModel
from infogeo.models.ising import Ising
from infogeo.models.means import aligned, aligned_marginals
from infogeo.models.potts import Potts
from infogeo.models.validation import Indices, real_array, scopes
from infogeo.series.compiled import (
    Family,
    PottsSeries,
    Series,
    SiteSeries,
    compiled_vertices,
    padded_tables,
    symmetric_entries,
)
from infogeo.series.restriction import require_graph

# The sites whose compiled vertex factors can be fetched by name, without SymPy, and their ranges.
RANGES = {"ising": (-1.0, 1.0), "binary": (0.0, 1.0), "gaussian": (-np.inf, np.inf)}


class Bound(NamedTuple):
    """A series, the means laid out for it, and which of its flattened entries are real states."""

    series: Series
    means: Any
    kept: Any = slice(None)


def bind(family: Family, site: Any, means: Any, couplings: Any, floats: bool = False) -> Bound:
    """Check the input, and pick the arithmetic from its numbers unless ``floats`` is set."""
    if family.potts:
        return _bind_potts(family, means, couplings, floats)
    means, couplings, _ = aligned(_plain(means), _plain(couplings))
    table = (
        couplings.values()
        if isinstance(couplings, Mapping)
        else ()
        if isinstance(couplings, Model)
        else [couplings]
    )
    arithmetic, convert = _arithmetic([means, *table], floats or isinstance(couplings, Model))
    means = convert(means, "means")
    if means.ndim != (2 if site == "generic" else 1) or not len(means):
        wanted = (
            "a row of cumulants (m, κ_2, κ_3, …) for each site"
            if site == "generic"
            else "one number for each site"
        )
        raise InputError(f"means must hold {wanted}, but has shape {means.shape}.")
    if arithmetic == "float" and site in RANGES:
        require_inside(means, *RANGES[site])
        vertices = compiled_vertices(site)
    else:
        from infogeo.series.site_values import interpreted_vertices

        vertices = interpreted_vertices(site, arithmetic)
    tensors = coupling_tensors(couplings, family.sizes, len(means), convert)
    if family.graphs:
        require_graph(family.graphs, len(means), _coupled_pairs(tensors[2]))
    return Bound(SiteSeries(family, tensors, vertices, arithmetic), means)


def _coupled_pairs(couplings: Any) -> Indices:
    if isinstance(couplings, Entries):
        return couplings.coordinates.T[couplings.values != 0]
    return np.argwhere(np.triu(couplings != 0))


def require_inside(means: Iterable[Any], low: float, high: float) -> None:
    """Refuse a mean that the site cannot have."""
    for index in np.flatnonzero((np.asarray(means) < low) | (np.asarray(means) > high))[:1]:
        raise InputError(
            f"means[{index}] is {list(means)[index]}, but this site's mean lies in [{low:g}, {high:g}]."
        )


def coupling_tensors(
    couplings: Any, sizes: tuple[int, ...], sites: int, convert: Callable[[Any, str], Any] = real_array
) -> dict[int, Any]:
    """The symmetric tensor of each interaction size, from a model, a matrix or a dictionary."""
    if isinstance(couplings, Model) and not isinstance(couplings, SpinModel):
        raise InputError('A Potts model needs expand(site="potts").')
    if isinstance(couplings, Model) and couplings.size != sites:
        raise InputError(f"There are {sites} means, but the model has {couplings.size} sites.")
    if isinstance(couplings, Model) and not isinstance(couplings, Ising):
        couplings = couplings.couplings  # type: ignore[attr-defined]
    grouped: dict[int, dict[tuple[int, ...], Any]] = {size: {} for size in sizes}
    pairs = None if isinstance(couplings, Mapping) else _pair_tensor(couplings, sites, convert)
    if pairs is None:
        for scope, value in zip(
            scopes(couplings, None, sites, pairs_only=False), couplings.values(), strict=True
        ):
            if grouped.setdefault(len(scope), {}).setdefault(tuple(sorted(scope)), value) not in [value]:
                raise InputError(f"The coupling {scope} is given twice, with different values. Keep one.")
    for size in {*grouped, *([] if pairs is None else [2])} - set(sizes):
        raise InputError(
            f"A coupling joins {size} sites, but the expansion has interactions of {list(sizes)} sites. "
            f"Use bodies={max(size, *sizes)}."
        )
    tensors = {
        size: symmetric_entries(
            sites,
            np.array(list(group), np.intp).reshape(-1, size),
            convert(list(group.values()), "couplings"),
        )
        for size, group in grouped.items()
        if pairs is None or size > 2
    }
    return tensors if pairs is None else {**tensors, 2: pairs}


def _pair_tensor(couplings: Any, sites: int, convert: Callable[[Any, str], Any]) -> Any:
    if convert is real_array:
        model = couplings if isinstance(couplings, Ising) else Ising(couplings)
        matrix = model.couplings
        few = sites > 100 and not model.is_sparse and np.count_nonzero(matrix) < 0.05 * sites**2
        if model.size == sites and (few or (model.is_sparse and sites > 30)):
            return symmetric_entries(sites, np.stack(model.edges[:2], axis=1), model.edges.weights)
        matrix = model.dense() if model.size == sites else matrix
    else:
        matrix = convert(couplings, "couplings")
    if matrix.shape != (sites, sites):
        raise InputError(f"couplings has shape {matrix.shape}, but {sites} means need ({sites}, {sites}).")
    if convert is not real_array and ((matrix != matrix.T).any() or (matrix.diagonal() != 0).any()):
        raise InputError("couplings must be symmetric, with a zero diagonal.")
    return matrix


def _bind_potts(family: Family, marginals: Any, couplings: Any, floats: bool) -> Bound:
    marginals, couplings, _ = aligned_marginals(marginals, couplings)
    tables = couplings.couplings if isinstance(couplings, Potts) else couplings
    marginals = [_plain(vector) for vector in marginals]
    arithmetic, convert = _arithmetic([*marginals, *map(_plain, tables.values())], floats)
    vectors = [convert(vector, f"means[{site}]") for site, vector in enumerate(marginals)]
    for site, vector in enumerate(vectors):
        numeric = all(isinstance(chance, Real) for chance in vector.flat)
        if vector.ndim != 1 or (numeric and (abs(vector.sum() - 1) > 1e-9 or (vector < 0).any())):
            raise InputError(f"means[{site}] must be a vector of probabilities that add up to 1.")
    checked = {}
    for (i, j), values in zip(
        scopes(tables, None, len(vectors), pairs_only=True), tables.values(), strict=True
    ):
        table = checked[i, j] = convert(_plain(values), f"couplings[{i}, {j}]")
        if table.shape != (len(vectors[i]), len(vectors[j])) or (j, i) in checked:
            raise InputError(
                f"The pair {(i, j)} needs one table, of shape {(len(vectors[i]), len(vectors[j]))}."
            )
    lengths = np.array([len(vector) for vector in vectors], dtype=int)
    if not len(lengths):
        raise InputError("means must hold a vector of probabilities for each site, but is empty.")
    if family.graphs:
        coupled = [pair for pair, table in checked.items() if (table != 0).any()]
        require_graph(family.graphs, len(vectors), coupled)
    kept = (np.arange(lengths.max()) < lengths[:, None]).ravel()
    means = np.zeros(kept.shape, vectors[0].dtype)
    means[kept] = np.concatenate(vectors)
    series = PottsSeries(
        family, len(vectors), *padded_tables(checked, lengths.max(), means.dtype), arithmetic
    )
    return Bound(series, means, kept)


def _plain(values: Any) -> Any:
    """mpmath's and SymPy's matrices as nested lists, and their single columns as vectors."""
    if hasattr(values, "cols") and hasattr(values, "tolist"):
        return list(values) if values.cols == 1 else values.tolist()
    return values


def _arithmetic(collections: Iterable[Any], floats: bool) -> tuple[str, Callable[[Any, str], Any]]:
    """SymPy wins over mpmath, mpmath over floats, and floats over Fractions and integers."""
    kinds: set[type] = set()
    for values in collections:
        if getattr(values, "dtype", object) != np.dtype(object):
            kinds.add(int if values.dtype.kind in "iub" and isinstance(values, np.ndarray) else float)
        else:
            kinds.update(map(type, np.array(values, dtype=object).flat))
    libraries = {kind.__module__.split(".")[0] for kind in kinds}
    if floats or not (libraries & {"sympy", "mpmath"} or all(issubclass(kind, Rational) for kind in kinds)):
        return "float", real_array
    if "sympy" in libraries:
        import sympy

        return "object", _converter(lambda number: sympy.sympify(number, strict=True))
    if "mpmath" in libraries:
        import mpmath

        return "object", _converter(
            lambda number: mpmath.mpf(1) * (int(number) if isinstance(number, Integral) else number)
        )
    return "rational", _converter(lambda number: Fraction(int(number.numerator), int(number.denominator)))


def _converter(number: Callable[[Any], Any]) -> Callable[[Any, str], Any]:
    def convert(values: Any, what: str) -> Any:
        try:
            array = np.array(values.toarray() if hasattr(values, "toarray") else values, dtype=object)
            return np.array([number(value) for value in array.flat], dtype=object).reshape(array.shape)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be numbers in a regular shape: {error}") from None

    return convert
