"""The border itself, and the distance to it."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cheeger._core.arrays import Floats, Seed
from cheeger._core.labels import as_labelled, require_two_classes
from cheeger._core.results import json_ready
from cheeger._core.validation import as_points, as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.geometry.box import Box
from cheeger.measure.estimate import Estimate
from cheeger.measure.surface.measurement import measure
from cheeger.measure.surface.mesh.contour import Mesh
from cheeger.measure.surface.mesh.distance import Ruler, ruler_for, signed_distances
from cheeger.measure.surface.sample import LabelledCloud, prepare


@dataclass(frozen=True, repr=False, eq=False)
class Boundary:
    """The border around one class, as segments in a plane or triangles in space.

    Attributes
    ----------
    vertices : ndarray of shape (m, D)
    cells : ndarray of shape (k, D)
        Rows of `vertices`. A segment has the inside on its left; a triangle runs anticlockwise as
        seen from outside.
    inside : label
        The class that is inside.
    estimate : Estimate
        What `perimeter` gives. Being corrected for bias, it differs from the cells' sum.
    """

    vertices: Floats
    cells: NDArray[np.int64]
    inside: Any
    estimate: Estimate
    _cloud: LabelledCloud = field(kw_only=True)

    def signed_distance(self, points: ArrayLike, *, n_jobs: int | None = None) -> Floats:
        """Return each point's distance to the border, negative inside; infinite with no border."""
        queries = as_points(np.atleast_2d(points))
        if queries.shape[1] != self.vertices.shape[1]:
            raise ValueError(
                f"points must have {self.vertices.shape[1]} coordinates, as the boundary has; got "
                f"{queries.shape[1]}."
            )
        return signed_distances(self._ruler, self._cloud, queries, Workers(n_jobs))

    def lines(self) -> list[Floats]:
        """Join the segments of a border in the plane. A closed line ends on its first vertex."""
        if self.vertices.shape[1] != 2:
            raise ValueError("Only a boundary in two coordinates has lines; use `cells` in three.")
        following = dict(self.cells.tolist())
        loose_ends = np.setdiff1d(self.cells[:, 0], self.cells[:, 1])
        lines = []
        for start in [*loose_ends.tolist(), *following]:
            line = [start]
            while line[-1] in following:
                line.append(following.pop(line[-1]))
            lines += [self.vertices[line]] if len(line) > 1 else []
        return lines

    def to_geojson(self) -> dict[str, Any]:
        """Return a border in the plane as a GeoJSON collection, with a feature for each line."""
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "LineString", "coordinates": line.tolist()},
                "properties": {"inside": json_ready(self.inside)},
            }
            for line in self.lines()
        ]
        return {"type": "FeatureCollection", "features": features}

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate's entries, `inside`, `vertices` and `cells`, ready for JSON."""
        mesh = {"vertices": self.vertices.tolist(), "cells": self.cells.tolist()}
        return self.estimate.to_dict() | {"inside": json_ready(self.inside)} | mesh

    def __repr__(self) -> str:
        kind = "segments" if self.vertices.shape[1] == 2 else "triangles"
        return f"Boundary({len(self.cells)} {kind} around {self.inside!r}, {self.estimate!r})"

    @functools.cached_property
    def _ruler(self) -> Ruler | None:
        return ruler_for(Mesh(self.vertices, self.cells), self._cloud)


def boundary(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    inside: Any = None,
    scale: float | None = None,
    dim: int | None = None,
    domain: Box | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Boundary:
    """Draw the border that `perimeter` measures, for points that fill a plane or a volume.

    The other parameters are those of `perimeter`.

    Parameters
    ----------
    inside : label, optional
        The class that is inside, against all the others. By default there must be two classes, and
        it is the one that sorts last, such as True. If there is only one class, and it is not
        this one, every point is outside.

    Returns
    -------
    Boundary

    Raises
    ------
    ValueError
        If the classes are mixed and have no interface.

    Examples
    --------
    >>> points = np.random.default_rng(0).random((5000, 2))
    >>> border = boundary(points, np.linalg.norm(points - 0.5, axis=1) < 0.25)
    >>> border.signed_distance([[0.5, 0.5], [0.5, 0.9]]).round(2)
    array([-0.25,  0.15])
    """
    workers = Workers(n_jobs, progress)
    scale = None if scale is None else as_positive(scale, "`scale`")
    coordinates, codes, classes, left_out = as_labelled(points, labels)
    if inside is None:
        require_two_classes(classes)
        inside = True if isinstance(classes[0], bool) else classes[-1]
    elif inside not in classes and len(classes) > 1:
        raise ValueError(
            f"`inside` must be one of the labels, such as {classes[0]!r}; got {inside!r}."
        )
    axes = coordinates.shape[1]
    within = np.array([label == inside for label in classes], np.int32)
    sample = prepare(coordinates, within[codes], dim, domain, workers)
    if axes not in (2, 3) or not sample.cloud.is_solid:
        raise ValueError(
            f"A boundary is drawn for points that fill 2 or 3 coordinates; these have {axes} and "
            f"fill {sample.cloud.dim}. Pass only the coordinates that they fill."
        )
    found = measure(sample, scale, workers)
    estimate = found.between((0, 1), left_out)
    if estimate.mixed:
        raise ValueError("The classes are mixed and have no interface to draw.")
    mesh = found.mesh() or Mesh(np.empty((0, axes)), np.empty((0, axes), np.int64))
    cloud = sample.cloud._replace(codes=found.inside().astype(np.int32))
    return Boundary(*mesh, inside, estimate, _cloud=cloud)
