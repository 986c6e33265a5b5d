"""The rates and the rules for the radius that the two papers give."""

import math
from typing import NamedTuple

from cheeger._core.validation import as_count, as_positive


class Rule(NamedTuple):
    """Exponents of n: with ε ~ n^radius, the error is of order n^error."""

    radius: float
    error: float


def regime(n: int, radius: float, dim: int) -> str:
    """Name the regime of the graph on `n` uniform points of unit volume.

    It is "connected" from ε = (log n / n)^(1/d), "dense" from n^(−1/d), and "sparse" from
    n^(−2/(d+1)). Below that it is "empty": the cut has no edges, and the estimate collapses to 0.

    Examples
    --------
    >>> [regime(10_000, radius, dim=2) for radius in (0.1, 0.02, 0.005, 0.001)]
    ['connected', 'dense', 'sparse', 'empty']
    """
    n, radius, dim = as_count(n, "n", least=3), as_positive(radius, "radius"), as_count(dim, "dim")
    if radius >= (math.log(n) / n) ** (1 / dim):
        return "connected"
    if radius >= n ** (-1 / dim):
        return "dense"
    return "sparse" if radius >= n ** (-2 / (dim + 1)) else "empty"


def fluctuation(n: int, radius: float, dim: int) -> float:
    """Return f(n, ε), the order of the graph perimeter's standard deviation.

    It is 1 / √(nε) in dense graphs and 1 / (n ε^((d+1)/2)) in sparse ones, whichever is larger
    (equation 5 of "Estimating perimeter using graph cuts").

    Examples
    --------
    >>> fluctuation(10_000, 0.04, dim=2)
    0.05
    """
    n, radius, dim = as_count(n, "n"), as_positive(radius, "radius"), as_count(dim, "dim")
    return max(1 / math.sqrt(n * radius), 1 / (n * math.sqrt(radius ** (dim + 1))))


def perimeter_rule(dim: int, *, meets_edge: bool = False) -> Rule:
    """Return the scaling that balances the graph perimeter's bias against f(n, ε).

    The bias is of order ε² for a smooth set, or ε if the set meets the edge of the domain. For the
    first case, "Estimating perimeter using graph cuts" prints the two exponents swapped.

    Examples
    --------
    >>> perimeter_rule(2)
    Rule(radius=-0.2, error=-0.4)
    """
    order = 1 if meets_edge else 2
    radius = -min(1 / (2 * order + 1), 2 / (as_count(dim, "dim") + 1 + 2 * order))
    return Rule(radius, order * radius)


def cheeger_rule(dim: int) -> Rule:
    """Return the scaling at which the graph's Cheeger constant is proved to converge.

    This is Remark 2.3 of "From graph cuts to isoperimetric inequalities". The error is a bound.

    Examples
    --------
    >>> cheeger_rule(2)
    Rule(radius=-0.3, error=-0.1)
    """
    steps = 2 + 4 * as_count(dim, "dim")
    return Rule(-3 / steps, -1 / steps)
