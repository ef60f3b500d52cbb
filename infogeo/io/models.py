"""Models from and to files. The extension chooses the format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from infogeo.errors import InfogeoError, InputError
from infogeo.io import edge_list, fg, npz, uai
from infogeo.io.files import FilePath, naming, replacing, require_output
from infogeo.io.potentials import given, simplest_model
from infogeo.models.base import Model

TABLE_READERS = {".uai": uai.read, ".fg": fg.read}
MODEL_READERS = {".npz": npz.read} | dict.fromkeys([".csv", ".tsv", ".txt"], edge_list.read)
WRITERS = {".uai": uai.write, ".fg": fg.write, ".npz": npz.write, ".csv": edge_list.write}


def read_model(path: FilePath, evidence: FilePath | None = None) -> Model:
    """Read a model from a UAI, libDAI (``.fg``), ``.npz`` or CSV edge-list file.

    Parameters
    ----------
    path
        The file. Tables give the simplest class that holds them: ``Ising``, then ``BoltzmannMachine``,
        then ``Potts``. State 0 of a binary variable is the spin −1.
    evidence
        A UAI evidence file, for a ``.uai`` or ``.fg`` model. The observed variables are removed, and Z
        becomes the sum over the states that match.

    Raises
    ------
    InputError
        If the file is missing or damaged, or holds what none of the models can.
    """
    observed = {}
    if evidence is not None:
        with naming(evidence) as file:
            observed = uai.read_evidence(file)
    with naming(path) as file:
        suffix = _suffix(file, TABLE_READERS | MODEL_READERS)
        if suffix in TABLE_READERS:
            network = TABLE_READERS[suffix](file)
            return simplest_model(given(network, observed) if observed else network)
        if evidence is not None:
            raise InputError("Evidence files go with .uai and .fg models. Use model.condition here.")
        return MODEL_READERS[suffix](file)


def write_model(model: Model, path: FilePath, evidence: Mapping[Any, int] | None = None) -> None:
    """Write a model, with its offset and names, as ``.uai``, ``.fg``, ``.npz`` or ``.csv``.

    A write that fails leaves the old file whole. ``.npz`` and ``.csv`` keep every bit; the other two hold
    exponentials, and so keep the parameters to rounding.

    Parameters
    ----------
    model, path
        What to write, and where.
    evidence
        Values as for ``model.condition``, to go in a UAI evidence file named ``path`` + ``".evid"``.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"write_model takes a model and then a path, but got {type(model).__name__}. "
            "A fit holds its model in .model."
        )
    with naming(path) as file, ExitStack() as files:
        suffix = _suffix(file, WRITERS)
        if evidence is not None:
            if suffix not in TABLE_READERS:
                raise InputError("Evidence files go with .uai and .fg models. Write model.condition(...).")
            # State 0 of a spin is −1.
            states = {site: max(value, 0) for site, value in model._fixed(evidence).items()}
            uai.write_evidence(states, files.enter_context(replacing(Path(f"{file}.evid"))))
        WRITERS[suffix](model, files.enter_context(replacing(file)))


def require_model_output(path: FilePath, inputs: Iterable[FilePath | None]) -> None:
    """Refuse a name that chooses no format, or that would replace an input or anything but a saved model."""
    with naming(path) as file:
        _suffix(file, WRITERS)
    require_output(path, "a model as infogeo saves it", _is_saved_model, inputs)


def _is_saved_model(path: Path) -> bool:
    # Three columns of samples can pass for an edge list, so a CSV file must have our header too.
    if path.suffix.lower() == ".csv" and not edge_list.has_written_header(path):
        return False
    try:
        read_model(path)
    except InfogeoError:
        return False
    return True


def _suffix(path: Path, known: Mapping[str, Any]) -> str:
    if path.suffix.lower() not in known:
        raise InputError(f"The name must end in one of {', '.join(known)}, which chooses the format.")
    return path.suffix.lower()
