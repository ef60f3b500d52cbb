"""A text of whitespace-separated numbers, as in the UAI and libDAI formats."""

import contextlib
import math
import re
import sys

import numpy as np

from infogeo.errors import InputError
from infogeo.io.files import require_parsing_memory
from infogeo.models.validation import Array, Indices

_COMMENT = re.compile(r"(?:#|//).*")
_COMMENT_LINE = re.compile(r"\n[ \t]*(?:[cC]\b|%).*")
_SCIENTIFIC = re.compile(r"\+?(\d{1,300}\.?\d*|\.\d+)(?:[eE]([-+]?\d{1,101}))?")


class Tokens:
    """A cursor over the words of a text. It never allocates more than the text can fill."""

    def __init__(self, text: str) -> None:
        require_parsing_memory(text, per_word=115)
        self._text = _COMMENT_LINE.sub("\n", "\n" + _COMMENT.sub("", text))[1:]
        self.words = self._text.split()
        self.place = 0

    def skip(self, count: int, what: str) -> int:
        """Pass over some words, and return the place of the first."""
        if count > len(self.words) - self.place:
            raise InputError(
                f"The file ends early: {count:,} more numbers should follow for {what}, but only "
                f"{len(self.words) - self.place:,} do. It is truncated, or a count in it is wrong."
            )
        self.place += count
        return self.place - count

    def integers(self, count: int, what: str) -> list[int]:
        """The next few whole numbers, none negative."""
        self.place = self.skip(count, what)  # Only to refuse a count that the text cannot fill.
        return [self.integer(what) for _ in range(count)]

    def integer(self, what: str) -> int:
        word = self.words[self.skip(1, what)]
        if not word.isdecimal() or len(word) > 18:
            raise self.error(f"{what} must be a whole number below 10^18, not {word[:30]!r}.")
        return int(word)

    def line_lengths(self) -> list[int]:
        return [len(line.split()) for line in self._text.split("\n")]

    def require_end(self, last: str = "the last table. A count in the file may be too small.") -> None:
        if self.place < len(self.words):
            raise self.error(f"more follows {last}", self.place)

    def log_weights(self, places: Indices) -> Array:
        """The logarithms of the weights at some places, even of those beyond the range of floats."""
        words = [self.words[place] for place in places.ravel().tolist()]
        weights = np.zeros(len(words))
        with contextlib.suppress(ValueError):
            weights = np.fromiter(map(float, words), float, len(words))
        ordinary = (weights >= sys.float_info.min) & (weights < np.inf)
        logs = np.log(weights, out=np.full_like(weights, -np.inf), where=ordinary)
        for index in np.flatnonzero(~ordinary).tolist():
            if words[index] != "0":
                logs[index] = self._log_weight(int(places.flat[index]))
        return logs.reshape(places.shape)

    def _log_weight(self, place: int) -> float:
        word = self.words[place]
        parts = _SCIENTIFIC.fullmatch(word.removeprefix("-"))
        if not parts or (word[0] == "-" and float(parts[1])):
            hint = "Use a decimal point." if "," in word else "Tables hold weights, not their logarithms."
            raise self.error(f"{word[:30]!r} is not a finite number of at least 0. {hint}", place)
        mantissa = float(parts[1])
        return math.log(mantissa) + int(parts[2] or 0) * math.log(10) if mantissa else -math.inf

    def error(self, message: str, place: int | None = None) -> InputError:
        """An error that gives the line of a word, by default the last one read."""
        place = self.place - 1 if place is None else place
        line = np.cumsum(self.line_lengths()).searchsorted(place, side="right") + 1
        return InputError(f"Line {line}: {message}")
