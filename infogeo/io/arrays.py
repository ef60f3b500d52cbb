"""NumPy's and MATLAB's files, read without unpickling and without trusting their headers."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from infogeo.errors import InfogeoError, InputError
from infogeo.io.files import require_bytes

MATLAB_BYTES = {"logical": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "single": 4}


def read_npy(path: Path) -> NDArray[Any]:
    with path.open("rb") as stream, _parsing(".npy"):
        return _read(stream, path.stat().st_size, "The array")


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as stream, _parsing(".npz"), zipfile.ZipFile(stream) as archive:
        require_bytes(sum(member.file_size for member in archive.infolist()), "Unpacked, the file")
        arrays = {}
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as content:
                arrays[name] = _read(content, member.file_size, f"The array {name!r}")
        return arrays


def read_mat(path: Path) -> dict[str, NDArray[Any]]:
    """The dense and sparse arrays in a MATLAB file, by name. A cell array of text becomes a vector of it."""
    from scipy.io import loadmat, whosmat

    with path.open("rb") as stream, _parsing("MATLAB"):
        if stream.read(10).startswith((b"MATLAB 7.3", b"# Created", b"\x89HDF")):
            raise InputError("This is MATLAB's HDF5 format, or Octave's own. Save it again with save -v7.")
        stream.seek(0)
        held = whosmat(stream)
        sizes = (math.prod(shape) * MATLAB_BYTES.get(kind, 8) for _, shape, kind in held if kind != "sparse")
        require_bytes(sum(sizes), "Unpacked, the file")
        arrays = loadmat(stream)
        return {name: _texts(arrays[name], kind) for name, _, kind in held}


def _texts(array: NDArray[Any], kind: str) -> NDArray[Any]:
    if kind == "char":
        return np.char.rstrip(array)
    if kind == "cell" and all(cell.dtype.kind == "U" and cell.size == 1 for cell in array.flat):
        return np.array([cell.item() for cell in array.flat]).reshape(array.shape).squeeze()
    return array


def _read(stream: IO[bytes], size: int, what: str) -> NDArray[Any]:
    header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{what} holds pickled Python objects, which could run code and are never loaded. "
            "Save it as numbers or strings."
        )
    # Zeros are left out of the product, since a shape such as (10^12, 0) is as much of a lie.
    if math.prod(filter(None, shape)) * max(dtype.itemsize, 1) > size:
        raise InputError(f"{what} claims the shape {shape}, but has only {size:,} bytes. It is damaged.")
    require_bytes(size, what)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    try:
        yield
    except (InfogeoError, MemoryError):
        raise
    except Exception as error:  # zipfile, its codecs and NumPy raise a dozen unrelated types on damage.
        raise InputError(f"This is not a readable {kind} file: {str(error)[:200]}.") from None
