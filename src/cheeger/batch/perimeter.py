"""The borders in each specimen."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import cheeger
from cheeger.batch.job import Job
from cheeger.batch.sides import Sides, mask_of, name_of
from cheeger.io import PointSet
from cheeger.io.errors import ChoiceError, FileError, listed, refuse
from cheeger.io.images import Image
from cheeger.measure.estimate import Estimate


class Border(NamedTuple):
    """The two classes or sides of a border, and its size."""

    first: Any
    second: Any
    estimate: Estimate


@dataclass(frozen=True)
class Borders:
    """What `Perimeter` found in one specimen.

    Attributes
    ----------
    borders : list of (label, label, Estimate)
        One for each scale and, if no side was chosen among several classes, each pair that touches.
    classes : tuple
    interfaces : Interfaces or None
        The table of pairs at the last scale, where pairs were measured.
    boundary : Boundary or None
        The border itself, if it was to be drawn and there is one.
    left_out : int
        The rows or pixels with no label, no coordinate or no side.
    """

    borders: list[Border]
    classes: tuple[Any, ...]
    interfaces: Any = None
    boundary: Any = None
    left_out: int = 0

    def rows(self) -> list[dict[str, Any]]:
        """Return each border's sides and estimate, ready for JSON or a data frame."""
        keys = ("inside", "outside") if self.interfaces is None else ("a", "b")
        return [
            dict(zip(keys, sides, strict=True)) | estimate.to_dict()
            for *sides, estimate in self.borders
        ]

    def signed_distance(self, points: Any, *, n_jobs: int | None = None) -> Any:
        """Return each point's distance: infinite with no border, and NaN if classes are mixed."""
        if self.boundary is not None:
            return self.boundary.signed_distance(points, n_jobs=n_jobs)
        return np.full(len(points), np.inf if self.borders[0].estimate.value == 0 else np.nan)


@dataclass(frozen=True, kw_only=True)
class Perimeter(Job[Borders]):
    """Measure the border between two sides or, among several classes, between every pair.

    Parameters
    ----------
    scale : float or sequence of float, optional
    method : {"auto", "graph"}
        The most accurate method, or `graph_perimeter`, which `radius` and `volume` imply.
    draw : bool, default=False
        Also find the `boundary`, where points fill two or three coordinates.
    inside, outside, periodic, dim, n_jobs, progress
        As in `Job`.

    Examples
    --------
    >>> from cheeger import batch
    >>> x, y = np.random.default_rng(0).random((2, 6000))
    >>> slide = np.repeat([1, 2], 3000)
    >>> kind = np.where(np.hypot(x - 0.5, y - 0.5) < slide / 6, "Tumor", "Stroma")
    >>> cheeger.io.write_table("cells.csv", {"Slide": slide, "x": x, "y": y, "label": kind})
    >>> for specimen, found in batch.Perimeter(inside="tumor").run(batch.read("cells.csv")):
    ...     print(specimen.name, round(found.borders[0].estimate.value))
    1 1
    2 2
    """

    scale: float | Sequence[float] | None = None
    method: str = "auto"
    radius: float | None = None
    volume: float | None = None
    draw: bool = False

    def __post_init__(self) -> None:
        if self.counts_edges:
            refuse("cannot go with the graph method, `radius` or `volume`", scale=self.scale)

    @property
    def counts_edges(self) -> bool:
        """Whether the method is that of `graph_perimeter`."""
        return self.method == "graph" or self.radius is not None or self.volume is not None

    @property
    def _scales(self) -> list[Any]:
        return list(np.atleast_1d(np.array(self.scale, object)))

    def _measure(
        self, content: PointSet | Image, classes: tuple[Any, ...], sides: Sides | None
    ) -> Borders:
        if self.counts_edges and isinstance(content, Image):
            raise ChoiceError("The graph `method` is for points, and this is a mask.")
        if sides is None:
            return self._pairs(content, classes)
        settings, boundary = self._settings(content), None
        estimates: Iterable[Estimate]
        if isinstance(content, Image):
            mask = mask_of(content, sides) if self._sided else content.pixels
            left_out = int(np.count_nonzero(np.ma.getmask(mask)))
            estimates = [cheeger.mask_perimeter(mask, scale=s, **settings) for s in self._scales]
        else:
            estimates, boundary = self._between(content, sides, settings)
            left_out = content.skipped + estimates[0].left_out
        named = sides.names(content)
        borders = [Border(*named, replace(each, left_out=left_out)) for each in estimates]
        return Borders(borders, classes, None, boundary, left_out)

    def _between(
        self, cloud: PointSet, sides: Sides, settings: dict[str, Any]
    ) -> tuple[list[Estimate], Any]:
        sample, boundary = (cloud.points, _sides_of(cloud, sides)), None
        if self.draw and len(cloud.columns) in (2, 3) and len(self._scales) == 1:
            # Mixed classes, and points on a surface, have no drawing: `perimeter` reports on both.
            with contextlib.suppress(ValueError):
                boundary = cheeger.boundary(*sample, inside=True, scale=self._scales[0], **settings)
                boundary = replace(boundary, inside=sides.names(cloud)[0])
        if self.counts_edges:
            settings |= {"radius": self.radius, "volume": self.volume}
            return [cheeger.graph_perimeter(*sample, **settings)], boundary
        if boundary is not None:
            return [boundary.estimate], boundary
        if len(self._scales) > 1:
            return list(cheeger.length_curve(*sample, self._scales, **settings)), None
        return [cheeger.perimeter(*sample, scale=self._scales[0], **settings)], None

    def _pairs(self, content: PointSet | Image, classes: tuple[Any, ...]) -> Borders:
        if self.counts_edges:
            raise ChoiceError(f"Give one of the classes {listed(classes)} as `inside`.")
        borders, settings = [], self._settings(content)
        labels: Any = content.pixels if isinstance(content, Image) else content.labels
        for scale in self._scales:
            if isinstance(content, Image):
                table = cheeger.mask_interfaces(labels, scale=scale, **settings)
            else:
                table = cheeger.interfaces(content.points, labels, scale=scale, **settings)
            pairs = table.pairs or {(None, None): table.apart}
            borders += [
                Border(name_of(a, content), name_of(b, content), each)
                for (a, b), each in pairs.items()
            ]
        skipped = content.skipped if isinstance(content, PointSet) else 0
        return Borders(borders, classes, table, None, skipped + table.apart.left_out)


def _sides_of(cloud: PointSet, sides: Sides) -> Any:
    """Return 1 for each point inside, 0 outside and NaN on neither side; or flags, if none is."""
    assert cloud.coded is not None
    side = dict.fromkeys(sides.outside, 0.0) | dict.fromkeys(sides.inside, 1.0)
    by_class = np.array([side.get(label, np.nan) for label in (*cloud.coded.values, None)], "f4")
    labels = cloud.relabelled(by_class)
    if not isinstance(labels, np.ndarray):
        return labels
    if (unknown := np.isnan(labels)).all():
        raise FileError(f"None of the {len(labels):,} rows has a label of either side.")
    return labels if unknown.any() else labels == 1
