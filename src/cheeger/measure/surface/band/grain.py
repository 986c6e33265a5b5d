"""The size of the gaps that are usual in a cloud whose points come in clumps."""

import math

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest, wrap
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_of, sample_rows
from cheeger.measure.surface.band.contacts import Contacts, spacing_at
from cheeger.measure.surface.sample import LabelledCloud

_CHORDS = 512
_CHORD_CUBE = 1000  # points in a cube as wide as a chord is long, enough to leave its clump
# Of the logarithm of the volume that a point has to itself: the standard deviation along a border,
# and the median change along a chord. Both are near 0.3 in an even sample, and 0.5 among holes.
# Wider gaps, in spacings, need the larger change to pass for those between clumps.
_UNEVEN, _CLUMPED = 0.35, ((2.0, 3.0), (0.46, 0.58))
_FEWEST_CONTACTS = 50  # that can show a border to be even
_WIDE = 0.85  # the quantile of the gaps that gives the grain
_MOST_SKEW = 2.5  # times the grain that the median gives; wider gaps are true holes
_LEAST_GRAIN = 1.3  # spacings; a density that merely varies gives about 1
# Clumps have a width of their own, so the rare gaps between them exceed the common ones by more
# than those between points do.
_TAIL = 1.5
# A neighbourhood holds the points of so many full cells of the grain's size, up to a limit.
_CELLS_ACROSS, _MOST_NEIGHBOURS = 2.0, 256
_FEWEST_GRAINS = 100  # in the bounding box; with fewer, the clumps are the shape of the cloud


def grain_of(cloud: LabelledCloud, contacts: Contacts, workers: Workers) -> float:
    """Return the spacing of an even sample with gaps as wide as the cloud's, or 0 if not clumped.

    The gaps are measured at the middles of chords between points, which avoids the outside.
    """
    dim = cloud.dim
    if dim == 1 or not cloud.is_solid or cloud.least_neighbours:
        return 0.0
    log_volumes = dim * np.log(contacts.spacings(dim))
    if len(log_volumes) > _FEWEST_CONTACTS and log_volumes.std() < _UNEVEN:
        return 0.0
    starts = _spread_over(cloud)
    spacing = spacing_at(cloud, starts, workers)[0]
    ends = _chord_ends(cloud, starts, spacing * _CHORD_CUBE ** (1 / dim), workers)
    change = dim * np.median(np.abs(np.log(spacing_at(cloud, ends, workers)[0] / spacing)))
    middles = wrap(starts + shortest(ends - starts, cloud.tree.period) / 2, cloud.domain)[0]
    gaps = nearest(cloud.tree, middles, 1, workers).distances[:, 0]
    widening = _even_spacing(gaps / spacing, _WIDE, dim)
    if widening < _LEAST_GRAIN or change < np.interp(widening, *_CLUMPED):
        return 0.0
    grain = min(_even_spacing(gaps, _WIDE, dim), _MOST_SKEW * _even_spacing(gaps, 0.5, dim))
    many = _FEWEST_GRAINS * grain**dim < np.ptp(cloud.tree.corners, axis=0).prod()
    return _TAIL * grain if many else 0.0


def neighbours_across(cloud: LabelledCloud, grain: float, workers: Workers) -> int:
    """Return the neighbours that reach from a clump across the usual gaps to the next ones."""
    spacing = np.median(spacing_at(cloud, _spread_over(cloud), workers)[0])
    return min(int(_CELLS_ACROSS * (grain / spacing) ** cloud.dim), _MOST_NEIGHBOURS)


def _spread_over(cloud: LabelledCloud) -> Floats:
    """Draw points from some leaves of the tree, in a way that the order of rows does not affect."""
    order, starts = cloud.tree.blocks.order, cloud.tree.blocks.starts
    leaves = sample_rows(len(starts) - 1, _CHORDS)
    points = cloud.points[np.concatenate([order[starts[i] : starts[i + 1]] for i in leaves])]
    return sample_of(points[np.lexsort(points.T)], _CHORDS)


def _chord_ends(cloud: LabelledCloud, starts: Floats, lengths: Floats, workers: Workers) -> Floats:
    """Go some lengths from each start towards another, and return the nearest points there."""
    steps = shortest(np.roll(starts, len(starts) // 2, axis=0) - starts, cloud.tree.period)
    steps *= np.minimum(lengths / np.linalg.norm(steps, axis=1), 1)[:, None]
    aims = wrap(starts + steps, cloud.domain)[0]
    return cloud.points[nearest(cloud.tree, aims, 1, workers).indices[:, 0]]


def _even_spacing(gaps: Floats, quantile: float, dim: int) -> float:
    """Return the spacing of a Poisson sample whose gaps have the same quantile."""
    return float(
        np.quantile(gaps, quantile) / (-math.log1p(-quantile) / ball_volume(dim)) ** (1 / dim)
    )
