"""The walls of a cloud in chunks, from its outermost points and the density behind them."""

from functools import partial

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.distributed.chunks import Codes
from cheeger.distributed.cloud import Spread
from cheeger.distributed.tasks import fold
from cheeger.geometry.box import Box
from cheeger.geometry.walls import Layers, Outskirts, Walls, walls_around


def walls_of(cloud: Spread, share: float, *, drop_flat: bool = False) -> Walls:
    """Find the walls of a cloud with this `share` of distinct rows, less its flat axes if asked."""
    outer, domain, axes = cloud.outer, cloud.reader.domain, np.arange(cloud.chunks.axes)
    if drop_flat:
        axes = np.flatnonzero(np.ptp(outer, axis=0))
        outer = outer[:, axes]
        if domain is not None and len(axes) < len(domain.low):
            domain = Box(*(np.take(e, axes) for e in (domain.low, domain.high, domain.periodic)))

    def count(layers: Layers) -> Floats:
        in_chunks = cloud.each(partial(_count, layers._replace(axis=int(axes[layers.axis]))))
        return np.asarray(share * cloud.compute(fold(sum, in_chunks), "Finding the walls"))

    sample = cloud.sample.points[:, axes]
    return walls_around(Outskirts(outer, sample, round(cloud.n * share), count), domain)


def _count(layers: Layers, points: Floats, _: Codes) -> Integers:
    return layers.histogram(points)
