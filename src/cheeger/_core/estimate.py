"""A measured quantity with its uncertainty."""

import math
from dataclasses import dataclass, field, fields
from statistics import NormalDist
from typing import Any, NamedTuple

from cheeger._core.results import json_ready

_COUNTS = ("outliers", "thinned", "overruled")


class ConfidenceInterval(NamedTuple):
    """The limits of a confidence interval."""

    low: float
    high: float


class BoundTest(NamedTuple):
    """A one-sided test. A small `pvalue` is evidence that the quantity exceeds the bound."""

    statistic: float
    pvalue: float


@dataclass(frozen=True, repr=False)
class Estimate:
    """A length, an area or a constant, in the units of the input.

    Attributes
    ----------
    value, standard_error : float
        The estimate and its standard error.
    method : str
        How it was measured.
    dim : int
        The intrinsic dimension of the points.
    n : int
        The number of points used.
    radius, scale : float or None
        The graph's radius and the smoothing scale, where one was used.
    resolved : bool
        False where the sample is too coarse for the boundary.
    mixed : bool
        True where the classes are interleaved and have no interface. `value` is then NaN.
    shortfall, excess : float
        How far bias may have put `value` below, and above, the truth. They widen the interval.
    left_out : int
        The number of rows that had no label.
    outliers, thinned : int
        The rows that lay apart from the cloud, and those that a copy or a near copy stood for.
    overruled : int
        The points that lie on the other side of the border than their label says.
    spacing : float or None
        The side of the square or cube that a typical point has to itself.
    """

    value: float
    standard_error: float
    method: str
    dim: int
    n: int
    radius: float | None = None
    scale: float | None = None
    resolved: bool = True
    mixed: bool = False
    shortfall: float = 0.0
    excess: float = 0.0
    left_out: int = 0
    outliers: int = 0
    thinned: int = 0
    overruled: int = 0
    spacing: float | None = field(default=None, compare=False)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Return limits that hold the true value with the given probability."""
        if not 0 < confidence_level < 1:
            raise ValueError(
                f"confidence_level must lie between 0 and 1, such as 0.95; got {confidence_level}."
            )
        low, high = self._sampling_limits((1 - confidence_level) / 2)
        return ConfidenceInterval(max(low - self.excess, 0.0), high + self.shortfall)

    def test_at_most(self, bound: float) -> BoundTest:
        """Test the hypothesis that the true value is at most `bound`, against its being larger."""
        if not 0 <= bound < math.inf:
            raise ValueError(f"bound must be a finite number, zero or more; got {bound}.")
        statistic = self._standard_score(bound + self.excess)
        return BoundTest(statistic, math.erfc(statistic / math.sqrt(2)) / 2)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes and the 95% interval, ready for JSON."""
        entries = {each.name: getattr(self, each.name) for each in fields(Estimate)}
        return dict(json_ready(entries | {"confidence_interval": self.confidence_interval()}))

    def __repr__(self) -> str:
        if self.mixed:
            parts = ["the classes are mixed and have no interface"]
        else:
            low, high = self.confidence_interval()
            parts = [f"{self.value:.6g}", f"95% interval {low:.6g} to {high:.6g}"]
            parts += [] if self.resolved else ["not resolved"]
        parts += [f"method={self.method!r}", f"n={self.n}"]
        parts += [f"{self.left_out} rows with no label left out"] if self.left_out else []
        parts += [f"{name}={count}" for name in _COUNTS if (count := getattr(self, name))]
        return f"Estimate({', '.join(parts)})"

    def _sampling_limits(self, tail: float) -> tuple[float, float]:
        """Return the limits that sampling error passes with probability `tail` each."""
        margin = -NormalDist().inv_cdf(tail) * self.standard_error
        return self.value - margin, self.value + margin

    def _standard_score(self, truth: float) -> float:
        """Return how unusually high `value` would be, were `truth` the true value."""
        return standard_score(self.value - truth, self.standard_error)


def standard_score(difference: float, standard_error: float) -> float:
    """Divide, taking a standard error of zero as certainty."""
    if standard_error == 0:
        return math.inf if difference > 0 else -math.inf
    return difference / standard_error
