"""Terms written by hand, to hold against the derived ones."""


def tap(m_i, m_j, J):
    return J * m_i * m_j + J**2 * (1 - m_i**2) * (1 - m_j**2) / 2
