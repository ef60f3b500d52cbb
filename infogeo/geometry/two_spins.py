"""The formulas behind the pictures of two spins, ready to be compiled to NumPy or JavaScript."""

import sympy

from infogeo.expansion import expand
from infogeo.geometry.charts import expectation_chart, natural_chart
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.kernel_spec import Formula


def from_theta() -> Formula:
    """(h_0, h_1, J) → m_0, m_1, ⟨s_0 s_1⟩ and ψ."""
    chart = natural_chart(2)
    return Formula(chart.coordinates, (*chart.dual, chart.potential))


def from_mixed() -> Formula:
    """(m_0, m_1, J) → h_0, h_1, ⟨s_0 s_1⟩ and φ. Two spins are a tree, so Bethe's covariance is exact."""
    chart, coupling = expectation_chart(2), natural_chart(2).coordinates[2]
    first, second, product = chart.coordinates
    covariance = bethe.stationary_covariance().subs(
        {bethe.m_i: first, bethe.m_j: second, bethe.t: sympy.tanh(coupling)}
    )
    results = (*chart.dual[:2], product, chart.potential)
    return Formula((first, second, coupling), results, ((product, first * second + covariance),))


def divergence() -> Formula:
    """θ(p) and then θ(q) → D(p‖q)."""
    p, q = sympy.symbols("p:3"), sympy.symbols("q:3")
    return Formula((*p, *q), (natural_chart(2).kl(p, q),))


def free_energy(order: int) -> Formula:
    """(m_0, m_1, h_0, h_1, J) → Tanaka's G_n, its gradient by m, and the upper triangle of its Hessian."""
    theta, means = natural_chart(2).coordinates, expectation_chart(2).coordinates[:2]
    series = expand(order).on([(0, 1)], entropy=True)
    series = series.subs({symbol: sympy.Symbol(symbol.name) for symbol in series.free_symbols})
    energy = -series - theta[0] * means[0] - theta[1] * means[1]
    slopes = [energy.diff(mean) for mean in means]
    bends = (slopes[0].diff(means[0]), slopes[0].diff(means[1]), slopes[1].diff(means[1]))
    return Formula((*means, *theta), (energy, *slopes, *bends))
