"""The zone in which a class makes up at least some share of the points."""

import dataclasses
import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Flags
from cheeger._core.estimate import Estimate
from cheeger._core.labels import MISSING, encode
from cheeger._core.workers import Workers
from cheeger.geometry.interpolation import interpolate
from cheeger.measure.question import INSIDE, sides_of
from cheeger.sampling.sample import Sample

# By default the Gaussian is wide enough to give the share at the level, or what is left of it, to
# within this much of itself.
_RELATIVE_ERROR = 0.15


class Zone(NamedTuple):
    """The rows that lie `within` a zone of the class `inside`, as seen at a `scale`.

    So many rows are `unsure`: their share is within a standard error of the level.
    """

    within: Flags
    inside: Any
    scale: float
    unsure: int

    def widened(self, estimate: Estimate, rows: int | None = None) -> Estimate:
        """Allow for the unsure rows, half of which may be misplaced, in a measure of so many."""
        rows = int(min(self.within.sum(), (~self.within).sum())) if rows is None else rows
        doubt = estimate.value * min(self.unsure / 2 / max(rows, 1), 1)
        return dataclasses.replace(
            estimate,
            scale=self.scale,
            shortfall=estimate.shortfall + doubt,
            excess=estimate.excess + doubt,
        )


def zone_of(
    sample: Sample,
    labels: ArrayLike | None,
    sides: tuple[Any, Any],
    level: Any,
    scale: float | None,
    workers: Workers,
) -> Zone:
    """Find where the class inside has at least this share of the points on the two `sides`.

    The share is the mean under a Gaussian: the estimator of Nadaraya's "On estimating regression".
    """
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"`level` must be a share between 0 and 1, such as 0.2; got {level!r}.")
    if labels is None:
        raise ValueError("`level` is the share of a class, and so needs `labels`.")
    (inside, outside), level = sides, float(level)
    codes, classes = encode(labels, len(sample))
    if not classes:
        raise ValueError(f"labels is missing in all {len(codes):,} rows.")
    if inside is None and len(classes) > 2:
        raise ValueError(f"With {len(classes)} classes, `level` needs `inside` to name one.")
    if inside is None and not isinstance(classes[0], bool):
        inside = classes[np.bincount(codes[codes != MISSING]).argmin()]
    side_of, inside = sides_of(classes, inside, outside)
    side = np.append(side_of, MISSING)[codes]
    counted = (side != MISSING) & (side <= INSIDE) & ~sample.outliers
    cloud, places = sample.prepared.cloud, sample.project(sample.points)
    # A Gaussian averages as if over this volume, for a standard deviation of one.
    volume, density = (4 * math.pi) ** (cloud.dim / 2), counted.mean() / sample.spacing**cloud.dim
    if scale is None:
        needed = level * (1 - level) / (_RELATIVE_ERROR * min(level, 1 - level)) ** 2
        scale = (needed / density / volume) ** (1 / cloud.dim)
    options: dict[str, Any] = {"dim": cloud.dim, "domain": cloud.domain, "n_jobs": workers.threads}
    shares = interpolate(places[counted], side[counted] == INSIDE, scale=scale, **options)(places)
    error = math.sqrt(level * (1 - level) / (density * volume * scale**cloud.dim))
    return Zone(shares >= level, inside, scale, int(np.count_nonzero(abs(shares - level) < error)))
