"""A ±1 spin is its own statistic. To the sampler it is one unit, which is on in its rarer state."""

import numpy as np

from infogeo.checks import listed
from infogeo.codegen.kernels import kernel
from infogeo.errors import InputError
from infogeo.families.basis import ProductBasis, spin_basis
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.kernels import free_fields, variances
from infogeo.inverse.sites.base import EMPTY, Flags, Reals, Sites, States
from infogeo.methods import Neighbourhood
from infogeo.models.data.moments import Moments, SiteMoments
from infogeo.models.data.samples import Samples
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array


class SpinSites(Sites):
    moments: Moments
    prior_weight, exact_bits = 1.0, 26
    moment_method, regresses_pseudocount = Neighbourhood(), True
    unit_shift, unit_variance, unit_work = 0.5, 0.25, 1

    def __init__(self, moments: Moments) -> None:
        self.moments, self.states, self.free = moments, np.full(moments.size, 2), np.arange(moments.size)
        self.lowest = self.resting = np.full(moments.size, -1, np.int8)
        self.commonest = np.where(moments.means > 0, 1, -1).astype(np.int8)
        self.unit_scales, self.unit_starts = self.commonest.astype(float) / -2, np.zeros(0, np.int64)

    def constant(self) -> Flags:
        return variances(self.moments.means) < EMPTY

    def with_pseudocount(self, pseudocount: float) -> Moments:
        return self.moments.with_pseudocount(pseudocount)

    def least_cells(self, pairs: Pairs) -> Array:
        return cell_probabilities(self.moments, pairs).min(axis=0)

    def free_fields(self) -> Array:
        return free_fields(self.moments.means)

    def basis(self, pairs: Pairs) -> ProductBasis:
        return spin_basis(pairs.size, pairs.where(slice(None)))

    def weighted_rows(self, samples: Samples, pseudocount: float) -> tuple[States, Array]:
        """Each pattern comes once, with its total weight."""
        rows = np.ascontiguousarray(samples.values)
        weights = np.ones(len(rows)) if samples.weights is None else samples.weights
        if pseudocount:
            design = _balanced_design(rows.shape[1])
            rows = np.concatenate([rows, design])
            weights = np.append(weights, np.full(len(design), 4 * pseudocount / len(design)))
        packed = np.ascontiguousarray(np.packbits(rows > 0, axis=1))
        keys = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        totals = np.bincount(pattern, weights).astype(float)
        return rows[first[totals > 0]], totals[totals > 0]

    def conditional_means(self, local: Reals) -> Reals:
        return kernel("infogeo.symbolic.inverse.likelihood.spin_mean_formula")(local)

    def unit_states(self, values: States) -> States:
        return (values != self.commonest).view(np.int8)

    def model(self, fields: Array, couplings: Array, pairs: Pairs) -> Ising:
        return Ising(couplings, fields, names=self.moments.given_names)

    def parameters(self, model: Ising | Potts) -> tuple[Array, Array]:
        assert isinstance(model, Ising)
        return model.fields, model.dense()


def cell_probabilities(moments: SiteMoments, pairs: Pairs) -> Array:
    """The four joint probabilities of each pair of spins, as four rows. Negative ones are refused."""
    (first, second), means = pairs.ends, moments.means
    formula = kernel("infogeo.symbolic.inverse.likelihood.cells_formula")
    cells = np.array(formula(means[first], means[second], moments.covariance[first, second]))
    # Published moments are rounded, so an empty cell may come out a little below zero.
    negative = cells.min(axis=0, initial=0) < -1e-5
    if negative.any():
        found = listed(f"({moments.names[i]}, {moments.names[j]})" for i, j in pairs.where(negative))
        raise InputError(
            f"No ±1 spins have these moments: they give a negative probability to a combination of {found}. "
            "Check that the covariance is of ±1 spins and is divided by the sample count."
        )
    return cells


def _balanced_design(size: int) -> States:
    """Rows in which every pair, and every triple, takes each of its joint values equally often."""
    from scipy.linalg import hadamard

    half = hadamard(1 << (size - 1).bit_length(), dtype=np.int8)[:, :size]
    return np.concatenate([half, -half])
