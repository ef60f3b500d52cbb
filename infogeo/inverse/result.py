"""What ``fit`` returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from infogeo.errors import InputError
from infogeo.methods import Method

if TYPE_CHECKING:
    from infogeo.inverse.agreement import Agreement


class StandardErrors(NamedTuple):
    """The standard errors of the parameters, laid out as the model's own."""

    couplings: Any
    fields: Any


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """One method's answer to the inverse problem.

    Attributes
    ----------
    model
        An ``Ising`` model with dense couplings, or a ``Potts`` model, with the data's names.
    moments
        The data's ``means``, ``covariance`` and ``count``, before any pseudocount.
    failed
        With ``strict=False``, the pairs (i, j) that have no estimate. ``message`` says what they hold.
    converged, iterations
        Whether an iterative method reached its optimum, and in how many steps.
    pseudocount, penalty
        The regularisation that was applied, as in ``fit``.
    notes
        Whatever was left out of the data or treated specially.
    rho
        The edge appearances that ``TRW`` used: a number, or one for each pair in lexicographic order.
    entropy, log_z
        The model's entropy in nats, and its ln Z. Only ``Exact`` gives them.
    levels
        For Potts data, the value that each state of each variable stands for.
    """

    model: Any
    method: Method
    moments: Any = None
    failed: tuple[tuple[int, int], ...] = ()
    converged: bool = True
    iterations: int = 0
    message: str = ""
    pseudocount: float = 0.0
    penalty: float = 0.0
    notes: tuple[str, ...] = ()
    rho: Any = None
    entropy: float | None = None
    log_z: float | None = None
    levels: tuple[tuple[Any, ...], ...] | None = None
    # A functools.partial of a module-level function, so that fits pickle.
    _errors: Callable[[], StandardErrors] | None = None

    @property
    def regularisation(self) -> str:
        """The pseudocount and the penalty, in words."""
        parts = [f"pseudocount {self.pseudocount:g}"] if self.pseudocount else []
        if self.penalty:
            parts.append(
                f"penalty {self.penalty:g} (a Gaussian prior of width {self.penalty**-0.5:.2g} on J)"
            )
        return " and ".join(parts) or "none"

    @cached_property
    def standard_errors(self) -> StandardErrors:
        """The roots of the diagonal of (count · Fisher metric + penalty)⁻¹. They assume independent samples."""
        if self._errors is None:
            raise InputError(
                "Standard errors need a finite fit by Exact(), and the number of samples: give samples, or "
                "Moments(means, covariance, count)."
            )
        return self._errors()

    def agreement(self, samples: int = 20_000, seed: int = 0) -> Agreement:
        """How well the model reproduces the data's moments: exactly if that is quick, or else by sampling."""
        from infogeo.inverse.agreement import agreement

        return agreement(self.model, self.moments, samples, seed)

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("model", repr(self.model)), ("method", self.method.label)]
        rows.append(("regularisation", self.regularisation))
        if self.rho is not None:
            rows.append(("rho", f"{self.rho:.4g}" if isinstance(self.rho, float) else "one for each pair"))
        if self.entropy is not None:
            rows += [("entropy", f"{self.entropy:.6f}"), ("ln Z", f"{self.log_z:.6f}")]
        if self.message:
            rows.append(("failure", self.message))
        return rows + [("note", note) for note in self.notes]

    def __repr__(self) -> str:
        return "\n".join(f"{name:<15} {text}" for name, text in self._rows())

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        rows = (f"<tr>{cell('th', name)}{cell('td', escape(text))}</tr>" for name, text in self._rows())
        return f"<table>{''.join(rows)}</table>"
