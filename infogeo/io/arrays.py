"""NumPy's files, read without unpickling and without trusting their headers."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from infogeo.errors import InfogeoError, InputError
from infogeo.io.files import require_bytes


def read_npy(path: Path) -> NDArray[Any]:
    """The array in a ``.npy`` file."""
    with path.open("rb") as stream, _parsing(".npy"):
        return _read(stream, path.stat().st_size, "The array")


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays in a ``.npz`` file, by name."""
    with path.open("rb") as stream, _parsing(".npz"), zipfile.ZipFile(stream) as archive:
        require_bytes(sum(member.file_size for member in archive.infolist()), "Unpacked, the file")
        arrays = {}
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as content:
                arrays[name] = _read(content, member.file_size, f"The array {name!r}")
        return arrays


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
