"""Methods for ``solve`` and ``fit``, as frozen settings. They hold no algorithms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from infogeo.checks import require_count
from infogeo.errors import InputError


@dataclass(frozen=True)
class Method:
    """Base class of the methods."""

    @property
    def label(self) -> str:
        """The name under which tables and messages show the method."""
        return type(self).__name__


@dataclass(frozen=True)
class Exact(Method):
    """The exact answer: enumeration or elimination in ``solve``, maximum likelihood in ``fit``."""

    algorithm: Literal["auto", "enumeration", "elimination"] = "auto"

    def __post_init__(self) -> None:
        if self.algorithm not in ("auto", "enumeration", "elimination"):
            raise InputError(
                f"algorithm must be 'auto', 'enumeration' or 'elimination', not {self.algorithm!r}."
            )


@dataclass(frozen=True)
class Plefka(Method):
    """The Plefka expansion, cut after ``order``: 1 is naive mean field and 2 is TAP.

    It suits weak couplings, dense ones above all; at strong coupling higher orders are worse.
    ``"auto"`` picks the order, resums the series and estimates its error.
    """

    order: int | Literal["auto"] = 2

    def __post_init__(self) -> None:
        if self.order != "auto":
            object.__setattr__(self, "order", require_count(self.order, "order (unless it is 'auto')"))

    @property
    def label(self) -> str:
        names: dict[int | str, str] = {1: "Naive", 2: "TAP"}
        return names.get(self.order, f"Plefka({self.order})")


@dataclass(frozen=True)
class Bethe(Method):
    """The Bethe approximation: exact on trees, poor where short loops are strongly coupled."""


@dataclass(frozen=True)
class TRW(Method):
    """The tree-reweighted approximation, an upper bound on ln Z for valid edge appearances ``rho``.

    ``rho`` is ``None`` (a valid default), ``"uniform"``, ``"optimal"``, a number, or values per edge.
    """

    rho: Any = None


@dataclass(frozen=True)
class EdgeApproximation(Method):
    """Your own approximation for ±1 spins: −φ(m) = Σ H(m_i) + Σ_edges term(m_i, m_j, J_ij).

    ``term`` takes three SymPy symbols and returns an expression that vanishes with J. The mean-field
    equations, the linear response and the inverse problem are derived from it.
    """

    term: Callable[[Any, Any, Any], Any]
    name: str = "EdgeApproximation"

    def __post_init__(self) -> None:
        if not callable(self.term):
            raise InputError(f"term must be a function of m_i, m_j and J, not {self.term!r}.")

    @property
    def label(self) -> str:
        return str(self.name)


@dataclass(frozen=True)
class IndependentPair(Method):
    """Fit each pair as if it were alone. It takes every indirect correlation for a coupling."""


@dataclass(frozen=True)
class SessakMonasson(Method):
    """Sessak and Monasson's resummation of loops and pairs: excellent at weak coupling, poor at strong."""


@dataclass(frozen=True)
class CorrelationSeries(Method):
    """The expansion of the couplings in the correlations, cut after ``order``. It needs them all small."""

    order: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", require_count(self.order, "order"))

    @property
    def label(self) -> str:
        return f"CorrelationSeries({self.order})"


@dataclass(frozen=True)
class Neighbourhood(Method):
    """Fit each spin and its neighbours exactly, from the moments alone. It suits sparse graphs best.

    ``size`` is the most spins in one such cluster. The cost doubles with each one.
    """

    size: int | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", require_count(self.size, "size", least=2))


@dataclass(frozen=True)
class Pseudolikelihood(Method):
    """Maximise the product of each spin's probability given the others. It needs samples."""


@dataclass(frozen=True)
class MonteCarlo(Method):
    """Maximum likelihood by sampling, until fresh chains have the data's moments within sampling error.

    The same ``seed`` gives the same fit.
    """

    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", require_count(self.seed, "seed", least=0))
