"""A formula that estimates the couplings or the fields from the moments, with its convention."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from infogeo.errors import InputError
from infogeo.verify.convention import Convention, Request, Setting, at_temperature, parameters_of
from infogeo.verify.language.reading import Definitions
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import Multiply, Node, Number

LARGEST_SIZE = 6  # The sites of the largest model on which a formula is tried.
_VOCABULARY = {"m": 1, "C": 2, "Cinv": 2, "rho": 2, "beta": 0, "T": 0}


@dataclass(frozen=True)
class Estimator:
    """``formula`` gives J[i,j], or with one index h[i]. In that, J stands for ``couplings`` if given."""

    formula: Node
    indices: tuple[str, ...]
    convention: Convention
    beta: Node
    couplings: Node | None = None

    @classmethod
    def of(
        cls,
        formula: Node,
        indices: tuple[str, ...],
        definitions: Definitions,
        request: Request,
        couplings: Node | None = None,
    ) -> "Estimator":
        """Check the names, and put the temperature in."""
        setting = Setting([formula, couplings or formula], definitions, request)
        convention, beta = setting.convention, setting.beta
        if convention.graphs:
            raise InputError("an inverse formula is checked on all graphs; state graphs = any for it")
        if convention.is_scaled:
            raise InputError("scale multiplies a free energy; state scale = 1 for an inverse formula")
        vocabulary = _VOCABULARY | dict.fromkeys(sorted(parameters_of(beta)), 0)
        measure(formula, vocabulary | ({"J": 2} if len(indices) == 1 else {}), indices, LARGEST_SIZE)
        if convention.bodies != (2,):
            raise InputError("an inverse formula is for pair couplings")
        formula = at_temperature(formula, beta)
        return cls(formula, indices, convention, beta, couplings and at_temperature(couplings, beta))

    @cached_property
    def unit(self) -> Node:
        """What multiplies J s s in the logarithm of the weight."""
        return Multiply((Number(Fraction(self.convention.coupling_sign)), self.beta))

    @cached_property
    def parameters(self) -> list[str]:
        """The names in a symbolic temperature."""
        return sorted(parameters_of(self.beta))
