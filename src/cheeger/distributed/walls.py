"""The walls of a cloud in chunks, from its outermost points and the density behind them."""

from functools import partial

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.distributed.chunks import Codes
from cheeger.distributed.cloud import Spread
from cheeger.distributed.tasks import fold
from cheeger.geometry.walls import FEWEST_IN_LAYERS, Walls, find_walls
from cheeger.measure.surface.sample import without_constant_axes

_BINS = 4096  # across the layers behind a face: a bin is far thinner than the wall's error
_DOUBT = 1.3  # the factor by which the census's sample may misjudge their density


def walls_of(cloud: Spread, share: float, *, drop_flat: bool = False) -> Walls:
    """Find the walls of a cloud with this `share` of distinct rows, less its flat axes if asked."""
    outer, domain, axes = cloud.outer, cloud.reader.domain, np.arange(cloud.chunks.axes)
    if drop_flat:
        axes = np.flatnonzero(np.ptp(outer, axis=0))
        outer, domain = without_constant_axes(outer, domain)
    return find_walls(outer, round(cloud.n * share), domain, partial(_trend, cloud, share, axes))


def _trend(
    cloud: Spread,
    share: float,
    axes: Integers,
    axis: int,
    inward: float,
    bottom: float,
    top: float,
    least_rise: float,
) -> tuple[float, float] | None:
    """Fit the line to a histogram, unless the sample shows that it cannot rise enough."""
    count = partial(_histogram, int(axes[axis]), inward, (bottom, top))
    expected = count(*cloud.sample[:2]).sum() * share * cloud.n / len(cloud.sample.points)
    if expected * least_rise > _DOUBT * (top - bottom):
        return None
    counts = share * cloud.compute(fold(sum, cloud.each(count)), "Finding the walls")
    if counts.sum() <= FEWEST_IN_LAYERS:
        return None
    heights = (np.arange(_BINS) + 0.5) * (top - bottom) / _BINS
    rise, start = np.polyfit(counts.cumsum() - counts / 2, heights, 1, w=np.sqrt(counts)).tolist()
    return (rise, start + bottom) if rise > least_rise else None


def _histogram(
    axis: int, inward: float, span: tuple[float, float], points: Floats, _: Codes
) -> Integers:
    return np.histogram(inward * points[:, axis], _BINS, span)[0]
