"""The variance of a tally, and the interval that suits it."""

import math
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist

from cheeger.measure.estimate import Estimate, standard_score
from cheeger.measure.graph_cut.tally import EdgeTally

VARIANCES = ("exact", "asymptotic")
_MANY_EDGES = 100  # worth of information, from which a normal interval is accurate
# An edge's ends lower each other's volumes, which leaves this share of its own variance. It is
# fitted on balls in two to four dimensions.
_EDGE_PART = 0.85
_LEAST_TAIL = 1e-300  # keeps the test statistic finite


@dataclass(frozen=True, repr=False)
class _AsymptoticEstimate(Estimate):
    """The paper's, whose variance is `variance_per_unit` times the perimeter."""

    variance_per_unit: float = 0.0

    def _standard_score(self, truth: float) -> float:
        return standard_score(self.value - truth, math.sqrt(self.variance_per_unit * truth))


@dataclass(frozen=True, repr=False)
class _CountEstimate(Estimate):
    """So few events, each worth `unit`, that they are taken for a Poisson count.

    The interval is Jeffreys', whose coverage is right on average; the test is the exact one.
    """

    unit: float = 0.0

    def _sampling_limits(self, tail: float) -> tuple[float, float]:
        from scipy.special import gammaincinv

        low, high = gammaincinv(self.value / self.unit + 0.5, [tail, 1 - tail]) * self.unit
        return min(float(low), self.value), float(high)

    def _standard_score(self, truth: float) -> float:
        from scipy.special import gammainc

        tail = gammainc(self.value / self.unit, truth / self.unit) if self.value else 1.0
        return -NormalDist().inv_cdf(min(max(float(tail), _LEAST_TAIL), 1 - 1e-16))


def with_asymptotic_interval(plain: Estimate, variance_per_unit: float) -> Estimate:
    """Replace the standard error by the paper's, taking the estimate for the true perimeter."""
    plain = replace(plain, standard_error=math.sqrt(variance_per_unit * plain.value))
    return _AsymptoticEstimate(**asdict(plain), variance_per_unit=variance_per_unit)


def with_fitting_interval(plain: Estimate, one_edge: float) -> Estimate:
    """Switch to a count's interval if there are few edges. One edge would be worth `one_edge`."""
    if plain.value > math.sqrt(_MANY_EDGES) * plain.standard_error:
        return plain
    unit = plain.standard_error * (plain.standard_error / plain.value) if plain.value else one_edge
    return _CountEstimate(**asdict(plain), unit=unit)


def exact_variance(sums: EdgeTally, n: int) -> float:
    """Return the unbiased estimate of the total's variance, over samples of n independent points.

    It can come out too small by chance, and is then replaced by that of independent edges.
    """
    if n < 4:
        return sums.squared_terms
    spread = sums.squared_influences - sums.squared_terms
    spread -= sums.total**2 * (4 * n - 6) / (n * (n - 1))
    variance = spread * n * (n - 1) / ((n - 2) * (n - 3))
    return variance if variance > 0 else sums.squared_terms


def weighted_variance(sums: EdgeTally) -> float:
    """Return the jackknife's variance, less the single edges' part, which it counts twice."""
    return sums.squared_influences - min(
        _EDGE_PART * sums.squared_terms, sums.squared_influences / 2
    )
