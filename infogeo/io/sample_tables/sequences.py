"""Aligned sequences, in FASTA or one to a line, as a table with one letter in each cell."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.io.delimited import TextRow
from infogeo.memory import require_memory
from infogeo.models.data.entries import is_binary_cell

# In these dialects lower case and dots are insertions, which belong to no column of the alignment.
INSERTION_SUFFIXES = (".a2m", ".a3m")
# Any comments, a line that starts with >, and a sequence.
FASTA_START = re.compile(r"(?:\s*+[;#].*+)*+(?:\s*+>.*+)++\s*+[\w\-+.*? ]++$", re.MULTILINE)
_INSERTION = re.compile(r"[a-z.]")
_ANY_LETTERS = re.compile(r"[A-Za-z\-+.*?]{2,}")
_HEADING = re.compile(r"(?i:seq(uences?)?)|[A-Za-z]\d+")
_STRAY = re.compile(r"[^A-Za-z0-9\-+.*?]")
# Short words in lower case are more likely categories, unless they spell DNA.
_SEQUENCE = re.compile(r"[A-Z\-.*?]{2,}|[ACGTUNacgtun\-.]{3,}|[A-Za-z\-.*?]{12,}")


def fasta(text: str, insertions: bool) -> NDArray[np.uint8]:
    """The sequences of a FASTA file, which may be wrapped. With ``insertions``, those are removed."""
    records: list[tuple[str, list[str]]] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if line.startswith(">"):
            records.append((f"{line[:30]!r} on line {number}", []))
        elif line and line[0] not in ";#":
            records[-1][1].append(_INSERTION.sub("", line) if insertions else line)
    return _aligned([(where, "".join(parts).replace(" ", "")) for where, parts in records])


def are_sequences(rows: list[TextRow]) -> bool:
    """Whether most rows are a run of letters, alone or after a name of their own."""
    if max(len(row.cells) for row in rows[1:] or rows) > 2:
        return False
    names = [row.cells[0] for row in rows if len(row.cells) == 2]
    lasts = [row.cells[-1].strip() for row in rows]
    # A lone column of categories would leave nothing to fit, so any words of one length will do.
    is_lone = not names and len(set(map(len, lasts[1:]))) == 1
    pattern = _ANY_LETTERS if is_lone else _SEQUENCE
    found = [cell for cell in lasts if pattern.fullmatch(cell) and not is_binary_cell(cell)]
    if 2 * len(found) <= len(rows) or len(set(names)) < len(names):
        return False
    if names and (len(found[-1]) < 4 or not set(names).isdisjoint(found)):
        return False
    # Words such as HIGH and LOW differ in length too, but they are short and they repeat.
    return len(set(map(len, found[1:]))) <= 1 or 2 * len(set(found)) > len(found) or len(found[-1]) >= 12


def plain(rows: list[TextRow], header: bool | None) -> tuple[NDArray[np.uint8], tuple[str, ...]]:
    """The sequences in the last cells of some rows, and a note on any heading above them."""
    found = [(f"on line {row.line}", row.cells[-1].strip()) for row in rows]
    if header is None:
        first = found[0][1]
        is_misfit = not _SEQUENCE.fullmatch(first) and len(first) != len(found[-1][1])
        header = is_misfit or bool(_HEADING.fullmatch(first))
    notes = (f"Skipped the heading on line {rows[0].line}.",) if header else ()
    return _aligned(found[1:] if header else found), notes


def _aligned(sequences: list[tuple[str, str]]) -> NDArray[np.uint8]:
    """Letters in upper case, with a dot as the gap that it stands for. Strings of + and - become 1 and 0."""
    lengths = Counter(len(letters) for _, letters in sequences if letters)
    if not lengths:
        raise InputError("The file holds no sequences.")
    length = lengths.most_common(1)[0][0]
    for where, letters in sequences:
        if stray := _STRAY.search(letters):
            raise InputError(f"The sequence {where} holds {stray[0]!r}, which is no letter or gap.")
        if len(letters) != length:
            raise InputError(
                f"The sequence {where} has {len(letters):,} letters, but most have {length:,}. The "
                "sequences must be aligned, with - for a gap."
            )
    require_memory(10 * length * len(sequences), "Reading the alignment", "Take fewer sequences.")
    joined = "".join(letters for _, letters in sequences).upper().replace(".", "-")
    if "+" in joined and not joined.strip("+-"):
        joined = joined.replace("+", "1").replace("-", "0")
    return np.frombuffer(joined.encode(), np.uint8).reshape(-1, length)
