"""Naive mean-field inversion for Potts data."""

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.inverse.problem import Problem, inverse_covariance, singular
from infogeo.inverse.result import Fit
from infogeo.methods import Method


def fit_naive_potts(problem: Problem, method: Method) -> Fit:
    """The first-order term is bilinear in the indicators' means as it is in spins', so one formula serves."""
    moments, pairs, free = problem.moments, problem.pairs, problem.sites.free
    means, owners = moments.means[free], moments.sites[free]
    inverse, dependent = inverse_covariance(moments.covariance[np.ix_(free, free)])
    undetermined, failure = singular(problem, np.bincount(owners, dependent, pairs.size) > 0)
    inverse *= pairs.matrix(~undetermined)[np.ix_(owners, owners)]
    couplings, fields = np.zeros_like(moments.covariance), problem.sites.free_fields()
    formula = kernel("infogeo.symbolic.inverse.closed_forms.pair_formula", "naive")
    couplings[np.ix_(free, free)], shares, *_ = formula(means[:, None], means, None, inverse, 1.0)
    fields[free] += shares.sum(axis=1)
    return Fit(problem.sites.model(fields, couplings, pairs), method, **failure)
