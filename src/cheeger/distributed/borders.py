"""`perimeter` and `interfaces`: one worker fits the borders, to the points near them alone."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers, Seed
from cheeger._core.labels import require_two_classes
from cheeger._core.workers import Progress, Workers
from cheeger.distributed.cells import Band, grid_over, near_borders
from cheeger.distributed.chunks import Chunk, Codes, as_chunks
from cheeger.distributed.cloud import Spread, spread
from cheeger.distributed.tasks import each, gathered, require_room
from cheeger.distributed.walls import walls_of
from cheeger.geometry.box import Box
from cheeger.geometry.dimension import as_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.walls import Walls, no_walls
from cheeger.measure.estimate import Estimate
from cheeger.measure.graph_cut.radius import survey
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.question import Answer, interfaces_of
from cheeger.measure.surface.labelled import LabelledCloud, label_sample
from cheeger.measure.surface.measurement import measure
from cheeger.sampling.sample import Sample
from cheeger.sampling.support import Support

# The fit reads the neighbours of the points that have an unlike neighbour: about so many spacings
# deep, by dimension. Where a band is cheap, it is deep enough for the search across a gap too.
_DEPTHS = {1: 400.0, 2: 24.0, 3: 4.0}
_HEADROOM = 1.1  # in a cell's width, so that chance seldom calls for wider ones
_MARGIN = 2  # empty cells beyond each face, which keep it from touching the opposite one
_TAILS = 2.0  # widths of the bulk, beyond which cells repeat
_MOST_COPIES = 1.25  # rows for each distinct point; with more, the band is too thin
_FEWEST = 8  # points, that can have a border
_BYTES_PER_POINT = 150  # of the band, at the peak of the fit


def perimeter(points: Any, labels: Any, *, inside: Any, outside: Any, **options: Any) -> Estimate:
    """Measure the border between two classes of a cloud in chunks."""
    if labels is None or inside is not None or outside is not None:
        raise ValueError("On Dask, `labels` must be given, and have just the two classes.")
    result: Estimate = _measured(_between, points, labels, **options)
    return result


def interfaces(points: Any, labels: Any, **options: Any) -> Interfaces:
    """Measure every border of a cloud in chunks."""
    result: Interfaces = _measured(_table, points, labels, **options)
    return result


class _Whole(NamedTuple):
    """What the fit must know of the points that it is not given."""

    classes: tuple[Any, ...]
    sizes: Integers
    left_out: int
    walls: Walls
    far: Chunk  # of one class, to stand for a cloud with no border
    dim: int | None
    domain: Box | None
    n_jobs: int | None


def _measured(
    finish: Callable[[Answer], Any],
    points: Any,
    labels: Any,
    *,
    scale: float | None,
    dim: int | None,
    domain: Box | None,
    rng: Seed,
    n_jobs: int | None,
    progress: Progress | None,
) -> Any:
    if scale is not None:
        raise ValueError(
            f"`scale` needs every point in one place, and is not available on Dask; got {scale!r}. "
            "Leave it out, or measure a sample in memory: a coarse scale needs few points."
        )
    chunks = as_chunks(points, labels)
    dim = as_dimension(dim, np.empty((0, chunks.axes)))
    cloud = spread(chunks, domain, Workers(n_jobs, progress))
    if finish is _between:
        require_two_classes(cloud.classes)
    cloud = cloud.without_strays()
    commonest = cloud.sample.codes == np.bincount(cloud.sample.codes).argmax()
    far = Chunk(cloud.sample.points[commonest], cloud.sample.codes[commonest], cloud.classes)
    box, copies, result = cloud.reader.domain, 1.0, None
    walled = len(cloud.classes) > 1 and cloud.n >= _FEWEST and len(cloud.outer) > 1
    while result is None:  # twice if the band proves to be full of copies
        walls = walls_of(cloud, 1 / copies, drop_flat=True) if walled else no_walls(0)
        whole = _Whole(cloud.classes, cloud.sizes, cloud.left_out, walls, far, dim, box, n_jobs)
        near = gathered(cloud.each(partial(_select, _band(cloud, dim, copies))))
        (fitted,) = each(partial(_fit, finish, whole, copies), [near])
        copies, result = cloud.compute(fitted, "Fitting the border")
    return result


def _band(cloud: Spread, dim: int | None, copies: float) -> Band:
    """Find the cells that the fit will read, if each point is given `copies` times."""
    sample = cloud.sample.points
    found = survey(sample, dim, cloud.period, Workers(1))
    per_sampled, depth = cloud.n / len(sample), _DEPTHS[found.dim] * copies ** (1 / found.dim)
    width = _HEADROOM * depth * found.radius_at(ball_volume(found.dim) / per_sampled)
    low, high = np.quantile(sample, [0.01, 0.99], axis=0)
    tail = _TAILS * (high - low).max()
    low = np.maximum(cloud.outer.min(axis=0), low - tail) - _MARGIN * width
    high = np.minimum(cloud.outer.max(axis=0), high + tail) + _MARGIN * width
    grid = grid_over(cloud, np.stack([low, high]), width)
    band = near_borders(cloud, grid, crowd=(3 * depth) ** found.dim)
    size = len(band.rows(sample)) * per_sampled
    require_room(
        size * _BYTES_PER_POINT,
        f"Fitting the {size:,.0f} points that lie near another class",
        "use the graph method (`graph_perimeter`), which works in tiles",
    )
    return band


def _select(band: Band, points: Floats, codes: Codes) -> list[Any]:
    rows = band.rows(points)
    return [points.take(rows, axis=0), codes[rows]]


def _fit(
    finish: Callable[[Answer], Any], whole: _Whole, expected: float, near: list[Any]
) -> tuple[float, Any]:
    """Return the rows for each distinct point and, unless that is unexpected, the result."""
    points, codes = near if len(near[0]) >= min(_FEWEST, whole.sizes.sum()) else whole.far[:2]
    codes = codes.astype(np.int32)
    copies = len(points) / len(find_copies(points).first)
    if copies > _MOST_COPIES * expected:
        return copies, None
    sample, workers = Sample(points, dim=whole.dim, domain=whole.domain), Workers(whole.n_jobs)
    labelled = label_sample(sample, codes, len(whole.classes), workers)
    labelled = _as_part_of(whole, labelled, sample.prepared.reach, np.bincount(codes))
    answer = Answer(sample, codes, whole.classes, measure(labelled, workers), whole.left_out)
    return copies, finish(answer)


def _as_part_of(whole: _Whole, band: LabelledCloud, reach: float, given: Integers) -> LabelledCloud:
    """Give a band the whole cloud's sizes and walls. Copies are taken to be as common outside."""
    classes = max(len(whole.sizes), 2)
    sizes, given, kept = (
        np.pad(a, (0, classes - len(a))) for a in (whole.sizes, given, band.sizes)
    )
    sizes = kept + np.rint((sizes - given) * (kept.sum() / given.sum())).astype(np.int64)
    axes = band.cloud.points.shape[1]
    solid = band.cloud.dim == axes == whole.walls.positions.shape[1] > 1
    support = Support(band.support.cloud, reach, whole.walls if solid else no_walls(axes))
    return band._replace(sizes=sizes, support=support, region=support)


def _between(answer: Answer) -> Estimate:
    return answer.border()


def _table(answer: Answer) -> Interfaces:
    return interfaces_of(answer)
