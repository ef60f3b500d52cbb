"""Reading and replacing files, with errors that name the file."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from infogeo.errors import InfogeoError, InputError, TooLargeError

FilePath = str | os.PathLike[str]
MAX_BYTES = 2 * 10**9


class OversizedFileError(InputError, TooLargeError):
    """A file describes more than the limit. It may be damaged, or just too large."""


@contextmanager
def naming(path: FilePath) -> Iterator[Path]:
    """Put the file's name in every error raised inside, the operating system's included."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"Expected the path of a file, not {repr(path)[:60]}.")
    try:
        yield Path(path).expanduser()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except InfogeoError as error:
        raise type(error)(f"{path}: {error}") from None


def read_text(path: Path) -> str:
    """A UTF-8 file without its byte-order mark, and with any line ends as newlines."""
    require_bytes(path.stat().st_size, "The file")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not UTF-8 text. Save the file as UTF-8 (in a spreadsheet, 'CSV UTF-8'), and "
            "unpack it if it is compressed."
        ) from None
    if "\0" in text:
        raise InputError("The file holds NUL bytes, so it is binary or UTF-16. Save it as UTF-8 text.")
    if not text or text.isspace():
        raise InputError("The file is empty.")
    return text


def require_bytes(size: int, what: str) -> None:
    """Refuse to load more than the limit."""
    if size > MAX_BYTES:
        raise OversizedFileError(
            f"{what} takes {size // 10**6:,} MB; the limit is {MAX_BYTES // 10**6:,} MB."
        )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only once it is complete."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
