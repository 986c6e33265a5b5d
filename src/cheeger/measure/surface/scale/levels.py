"""Borders at a scale: where two classes tie for the largest share, once blurred."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.measure.estimate import Estimate
from cheeger.measure.surface.band.contacts import spacing_at
from cheeger.measure.surface.extent.edges import depths_in_cloud, variance_of_ends
from cheeger.measure.surface.extent.region import Meetings, Nodes, Region
from cheeger.measure.surface.mesh.contour import Mesh, contour_of_array
from cheeger.measure.surface.sample import PreparedSample
from cheeger.measure.surface.scale.raster import Image
from cheeger.measure.surface.scale.smoothing import Blurred

# The variance of the volume that nearest-point cells misplace, for each unit of a border's area,
# in spacings. It moves a curved border, and roughens any border.
_MISPLACED = 0.2
_ROUGHENING = 0.07  # half the mean squared slope that a unit of it leaves after a unit blur
_FITTED = 0.25  # the share of these errors that is left when the classes follow a fitted border
_MISSED = 0.4  # times the integral of (curvature × spacing)², for detail that fell between points
_GRID_ERROR = 0.002  # as a share of the area
_MOST_BIAS = 0.15  # as a share of the area of a border that is resolved


class LevelSet(NamedTuple):
    """A border at a scale."""

    mesh: Mesh
    estimate: Estimate


def levels(
    sample: PreparedSample,
    blurred: Blurred,
    meetings: Meetings,
    nothing: Estimate,
    workers: Workers,
) -> Iterator[tuple[tuple[int, int], LevelSet]]:
    """Measure the border of each pair of classes that lead in neighbouring places."""
    shares = blurred.shares
    for pair in _neighbouring_leaders(shares):
        lead = shares[pair[1]] - shares[pair[0]]
        mesh = contour_of_array(blurred.grid, lead)
        if len(shares) > 2:
            centres = mesh.centres()
            leaders = np.argmax([blurred.at(image, centres) for image in shares], axis=0)
            mesh = mesh.where(np.isin(leaders, pair))
        if len(mesh.cells):
            region = Region(sample.cloud, sample.walls, pair, meetings, blurred=True)
            yield pair, _level(mesh, blurred, lead, region, nothing, workers)


def _neighbouring_leaders(shares: list[Image]) -> list[tuple[int, int]]:
    leaders, pairs = np.argmax(shares, axis=0), set()
    for axis in range(leaders.ndim):
        one, other = np.delete(leaders, 0, axis), np.delete(leaders, -1, axis)
        ends = np.sort([one[one != other], other[one != other]], axis=0)
        pairs.update(np.unique(ends[0] * len(shares) + ends[1]).tolist())
    return [divmod(key, len(shares)) for key in sorted(pairs)]


def _level(
    mesh: Mesh, blurred: Blurred, lead: Image, region: Region, nothing: Estimate, workers: Workers
) -> LevelSet:
    cloud, scale, trust = region.cloud, blurred.scale, _FITTED if blurred.fitted else 1.0
    centres = wrap(mesh.centres(), cloud.domain)[0]
    nodes = Nodes(centres, mesh.normals(), np.zeros(centres.shape))
    spacing, clearances = spacing_at(cloud, centres, workers)
    spacing = np.maximum(spacing, region.meetings.grain)
    depths, suspect = depths_in_cloud(
        nodes, clearances, np.maximum(spacing, np.median(spacing)), region, workers
    )
    areas = np.linalg.norm(mesh.vector_areas(), axis=1) * (depths > 0)

    curvature = np.minimum(np.abs(_curvature(blurred, lead, nodes)), 2 / scale)
    misplaced = trust * _MISPLACED * areas * np.minimum(spacing, 2 * scale) ** (cloud.dim + 1)
    excess = float(_ROUGHENING * misplaced.sum() / scale ** (cloud.dim + 1))
    ends = variance_of_ends(2 * areas * (depths < 0.5), spacing, region)  # half is cut off
    missed = trust * _MISSED * areas @ np.minimum(curvature * spacing, 1) ** 2
    estimate = replace(
        nothing,
        value=float(areas.sum()),
        standard_error=math.sqrt(misplaced @ curvature**2 + ends + (excess / 4) ** 2),
        resolved=bool(missed + excess <= _MOST_BIAS * areas.sum()),
        shortfall=float(missed + _GRID_ERROR * areas.sum()),
        excess=excess + float(areas @ suspect),
    )
    return LevelSet(mesh.where(depths > 0), estimate)


def _curvature(blurred: Blurred, image: Image, nodes: Nodes) -> Floats:
    """Return the sum of the principal curvatures of an image's level set, by differences."""
    step, (points, normals, _) = float(blurred.grid.steps.max()), nodes
    middle = blurred.at(image, points)

    def differences(direction: Floats) -> tuple[Floats, Floats]:
        ahead, behind = (blurred.at(image, points + way * step * direction) for way in (1, -1))
        return (ahead - behind) / (2 * step), (ahead + behind - 2 * middle) / step**2

    slope, across = differences(normals)
    laplacian = sum(differences(axis)[1] for axis in np.eye(points.shape[1]))
    curvature: Floats = (laplacian - across) / np.maximum(np.abs(slope), 1e-6 / step)
    return curvature
