"""From the rows that were given to the space that they sample, and from its sets back to rows."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.continuum.relax import diffuse
from cheeger.continuum.sifting import sifted
from cheeger.continuum.space import Space, build_space
from cheeger.continuum.subsample import (
    Subsample,
    even_sample,
    finer_in,
)
from cheeger.geometry.box import Box, as_box, shortest, upright, wrap_cloud
from cheeger.geometry.dimension import as_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.queries import nearest
from cheeger.graph.csr import numbered
from cheeger.measure.estimate import Estimate
from cheeger.measure.perimeter import perimeter

_FEWEST_ALONG = 6  # the points along a border that can be measured well, in neighbourhoods
_RINGS = 3  # of neighbours around a border: the room that it needs to move and to be blurred


class SampledSpace(NamedTuple):
    """A space, the sample that gave it, and how the rows of the input lie in that."""

    space: Space
    sample: Subsample
    places: Integers  # of each row in the sample's cloud; for a stray, of the nearest point
    strays: int

    @property
    def n(self) -> int:
        """The number of distinct points that describe the space."""
        return len(self.sample.cloud.points)

    def finer_along(self, side: Flags, workers: Workers) -> "SampledSpace | None":
        """Bring back points around a border that is too short or too sharply bent to measure."""
        space, near = self.space, self.space.near
        along = near.on_border(side)
        is_short = np.count_nonzero(along) < _FEWEST_ALONG * near.indices.shape[1]
        if not is_short and not space.is_in_groove(along):
            return None
        is_settled = self.sample.settled[self.sample.kept.rows[along]].any()
        if is_settled or not self.sample.has_spare[near.widened(along, 1)].any():
            return None
        sample = finer_in(self.sample, near.widened(along, _RINGS), workers)
        return self._replace(space=_space_of(sample, workers), sample=sample)

    def fit(self, share: Floats, whole: bool) -> Estimate:
        """Measure a set with `perimeter`, on the vertices or the `whole` cloud, in space units."""
        space, points, side = self.space, self.space.near.points, share > 0.5
        if whole:
            points, side = self.sample.cloud.points / space.unit, self.inside(share)
        return perimeter(points, side, dim=space.dim, domain=space.domain, n_jobs=1)

    def labels(self, share: Floats) -> Flags:
        """Mark the rows of the input that lie in a set."""
        return self.inside(share)[self.places]

    def inside(self, share: Floats) -> Flags:
        """Mark the points of the cloud, placing the border within the cells that it crosses."""
        space, near, owners = self.space, self.space.near, self.sample.kept.owners
        inside: Flags = (share > 0.5)[owners]
        is_crossed = (share > 0) & (share < 1) & (space.members > 1)
        if not len(crossed := np.flatnonzero(is_crossed)):
            return inside
        blurred = diffuse(space, share, 1)[0]
        level, places = _level(space, blurred, share), numbered(is_crossed)
        pulls = space.slopes[crossed] @ space.gradients(blurred, crossed)[..., None]
        gradients = np.empty((len(crossed), len(near.period)))  # in the input's coordinates
        for part in chunks(len(crossed), near.chunk):
            gradients[part] = (pulls[part].mT @ near.offsets(crossed[part]))[:, 0]
        rows = np.flatnonzero(is_crossed[owners])
        for part in chunks(len(rows), near.chunk * near.indices.shape[1]):
            points, own = self.sample.cloud.points[rows[part]] / space.unit, owners[rows[part]]
            steps = shortest(points - near.points[own], near.period)
            rises = np.einsum("ij,ij->i", steps, gradients[places[own]])
            inside[rows[part]] = blurred[own] + rises > level
        return inside


def _level(space: Space, blurred: Floats, share: Floats) -> float:
    """Return the level above which the `blurred` values hold the volume of the set."""
    order = np.argsort(-blurred, kind="stable")
    held = np.cumsum(space.graph.sizes[order])
    return float(np.interp(space.graph.sizes @ share, held, blurred[order]))


def sample_space(
    points: Floats, dim: int | None, domain: Box | None, workers: Workers, least: float = 0
) -> SampledSpace:
    """Merge copies, leave out strays, thin what is left to `least` points or more, and weigh it."""
    dim, box = as_dimension(dim, points), as_box(domain, points.shape[1])
    wrapped, box = wrap_cloud(points, box)[0], upright(box)[1]
    copies = find_copies(wrapped)
    distinct = wrapped[copies.first] if len(copies.first) < len(points) else wrapped
    sample, rows, stray = sifted(distinct, dim, box, least, workers)
    sample = even_sample(sample, workers)

    places = np.full(len(distinct), -1)
    places[rows] = np.arange(len(rows))
    dropped = np.flatnonzero(places < 0)
    places[dropped] = nearest(sample.cloud.tree, distinct[dropped], 1, workers)[0][:, 0]
    strays = int(copies.counts[stray].sum())
    return SampledSpace(_space_of(sample, workers), sample, places[copies.inverse], strays)


def _space_of(sample: Subsample, workers: Workers) -> Space:
    return build_space(sample.near, sample.kept.members.astype(float), sample.cloud.domain, workers)
