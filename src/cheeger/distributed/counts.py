"""`cut_size` and `graph_perimeter`, added up over tiles of the points near the border."""

import functools
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.labels import require_two_classes
from cheeger._core.validation import as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.distributed.cells import Band, grid_over, near_borders
from cheeger.distributed.chunks import Codes, as_chunks
from cheeger.distributed.cloud import Spread, spread
from cheeger.distributed.evening import evened, merge_copies
from cheeger.distributed.probes import clumps_around, points_at, window_part
from cheeger.distributed.tasks import Lazy, Parcels, each, keep, require_room
from cheeger.distributed.tiles import Tile, Tiling, tiling_for
from cheeger.distributed.walls import walls_of
from cheeger.geometry.box import Box
from cheeger.geometry.fine_structure import shown_in_part
from cheeger.geometry.grid import GRID_AXES
from cheeger.geometry.kernels import INDICATOR, KernelLike, as_kernel
from cheeger.geometry.pairs.sums import Neighbourhood
from cheeger.geometry.sampling import sample_rows
from cheeger.geometry.tree import build_tree
from cheeger.measure.estimate import Estimate
from cheeger.measure.graph_cut.counting import cross_degrees, neighbourhood
from cheeger.measure.graph_cut.estimator import (
    CloudSource,
    Options,
    as_options,
    estimate,
)
from cheeger.measure.graph_cut.evening import EVENNESS_PROBES, is_uneven
from cheeger.measure.graph_cut.jump import density_jump
from cheeger.measure.graph_cut.radius import SPACING_PROBES, Survey, survey
from cheeger.measure.graph_cut.stencil import Stencil
from cheeger.measure.graph_cut.tally import EdgeTally, border_counts, tally

_CLOSER = 1.2  # than the sample suggests, if the nearest neighbours lie along lines or sections
_CLUMP = 32  # points around a probe: enough for its spacing and its dimension
_BYTES_PER_POINT = 200  # of a tile, at the peak of its tally


def cut_size(
    points: Any,
    labels: Any,
    radius: float,
    *,
    kernel: KernelLike,
    domain: Box | None,
    n_jobs: int | None,
    progress: Progress | None,
) -> int | float:
    """Count the cut of a cloud in chunks."""
    shape, radius = as_kernel(kernel), as_positive(radius, "radius")
    cloud = spread(as_chunks(points, labels), domain, Workers(n_jobs, progress), outer=False)
    require_two_classes(cloud.classes)
    return _cut_weight(
        cloud, False, neighbourhood(shape, radius, cloud.sample.points, cloud.period)
    )


def graph_perimeter(
    points: Any,
    labels: Any,
    *,
    radius: float | None,
    volume: float | None,
    kernel: KernelLike,
    variance: str,
    dim: int | None,
    domain: Box | None,
    n_jobs: int | None,
    progress: Progress | None,
) -> Estimate:
    """Estimate a perimeter from the cut of a cloud in chunks."""
    chunks = as_chunks(points, labels)
    options = as_options(radius, volume, kernel, variance, dim, np.empty((0, chunks.axes)))
    cloud = spread(chunks, domain, Workers(n_jobs, progress))
    require_two_classes(cloud.classes)
    source = _source(cloud, options)
    return replace(estimate(source, options, "graph cut"), left_out=cloud.left_out)


class _Probed(NamedTuple):
    survey: Survey
    distinct_share: float
    uneven: bool


def _source(cloud: Spread, options: Options) -> CloudSource:
    """Answer for chunks what `in_memory` answers for arrays."""
    merging, share = options.volume is None, 1.0
    if merging:
        cloud = cloud.without_strays()
        probed = _probe(cloud, options)
        if probed.uneven and len(cloud.classes) == 2:
            cloud, border = evened(cloud, probed.survey.dim)
            probed = _probe(cloud, options._replace(dim=probed.survey.dim), border)
        probed = _past_fine_structure(cloud, probed, options)
        share = probed.distinct_share
    return CloudSource(
        round(cloud.n * share),
        int(np.ceil(cloud.sizes.min() * share)) if len(cloud.classes) == 2 else 0,
        cloud.sample.points,
        cloud.period,
        functools.cache(lambda: (probed if merging else _probe(cloud, options)).survey),
        lambda: walls_of(cloud if merging else cloud.without_strays(), share),
        partial(_cut_weight, cloud, merging),
        partial(_tally, cloud, merging),
    )


def _probe(cloud: Spread, options: Options, border: Floats | None = None) -> _Probed:
    """Survey the cloud, and take its spacing around some points of its `border` if given."""
    rows = [sample_rows(cloud.n, count) for count in (SPACING_PROBES, EVENNESS_PROBES)]
    probes, alone = points_at(cloud, np.concatenate(rows)), Workers(1)
    for_spacing, for_evenness = np.split(probes, [len(rows[0])])
    for_spacing = for_spacing if border is None else border
    clumps = clumps_around(cloud, probes if border is None else np.vstack([probes, border]), _CLUMP)
    tree = build_tree(clumps.points, cloud.period, alone)
    dim, spacing, pitch = survey(clumps.points, options.dim, cloud.period, alone, tree, for_spacing)
    share = clumps.distinct_share(probes, cloud.period)
    if options.volume is not None:  # copies count as points
        spacing *= share ** (1 / dim)
    uneven = options.volume is None and is_uneven(tree, for_evenness, dim, alone)
    return _Probed(Survey(dim, spacing, pitch), share, uneven)


def _past_fine_structure(cloud: Spread, probed: _Probed, options: Options) -> _Probed:
    """Survey scan lines and sections by the sample, which is too sparse to show them."""
    if cloud.chunks.axes > GRID_AXES:
        return probed
    sample = cloud.sample.points
    afar = survey(sample, options.dim, cloud.period, Workers(1))
    spacing = afar.radius_at(len(sample) / cloud.n / probed.distinct_share)
    if afar.dim == probed.survey.dim and spacing < _CLOSER * probed.survey.spacing:
        return probed
    shown = shown_in_part(window_part(cloud), cloud.period, options.dim)
    found = shown.radius and shown.dim == afar.dim
    return probed._replace(survey=Survey(shown.dim, spacing, shown.radius)) if found else probed


def _cut_weight(cloud: Spread, merging: bool, around: Neighbourhood) -> float:
    weights = []
    if len(cloud.classes) == 2:
        tiles = _tiles(cloud, around.reach, around.reach, merging)
        weights = cloud.compute(each(partial(_count, around), tiles), "Counting pairs")
    return sum(map(int, weights)) if around.kernel == INDICATOR else float(sum(weights))


def _tally(cloud: Spread, merging: bool, stencil: Stencil) -> EdgeTally:
    tiles = _tiles(cloud, stencil.reach, stencil.halo, merging)
    if stencil.surroundings is not None and not stencil.uniform:
        (tiles,) = keep(tiles)
        counts = cloud.compute(each(partial(_on, border_counts, stencil), tiles), "Counting points")
        stencil = stencil._replace(jump=density_jump(np.sum(counts, axis=0), stencil.surroundings))
    tallies = cloud.compute(each(partial(_on, tally, stencil), tiles), "Counting pairs")
    return EdgeTally(*np.sum(tallies, axis=0).tolist())


def _tiles(cloud: Spread, depth: float, halo: float, merging: bool) -> list[Lazy]:
    """Return tiles, marked by side, of the points that may be within `depth` of the other side."""
    sample = cloud.sample.points
    band = near_borders(cloud, grid_over(cloud, sample, depth))
    near, per_sampled = sample[band.rows(sample)], cloud.n / len(sample)
    tiling = tiling_for(cloud, near)
    fullest = per_sampled * max((len(rows) for _, rows in tiling.within(near, halo)), default=0)
    require_room(
        fullest * _BYTES_PER_POINT, f"A tile of {fullest:,.0f} points", "use a smaller `radius`"
    )
    parcels = cloud.each(partial(_parcels, band, tiling, halo))
    tiles = tiling.assembled(parcels, fullest * tiling.size)
    return each(merge_copies, tiles) if merging else tiles


def _parcels(band: Band, tiling: Tiling, halo: float, points: Floats, codes: Codes) -> Parcels:
    rows = band.rows(points)
    return tiling.parcels(points.take(rows, axis=0), codes[rows].astype(np.int8), halo)


def _count(around: Neighbourhood, tile: Tile) -> float:
    inside: Flags = tile.marks > 0
    outer, inner = (tile.points.compress(side, axis=0) for side in (tile.owned & ~inside, inside))
    return float(cross_degrees(outer, inner, around, Workers(1))[0].sum())


def _on(function: Any, stencil: Stencil, tile: Tile) -> Any:
    if not len(tile.points):  # a lone point has no edge either, and gives sums of the right form
        tile = Tile(np.zeros((1, tile.points.shape[1])), np.zeros(1, np.int8), np.zeros(1, bool))
    return function(tile.points, tile.marks > 0, stencil, Workers(1), tile.owned)
