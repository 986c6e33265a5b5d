"""The length or area of the borders between labelled points."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Seed
from cheeger._core.labels import as_labelled, as_two_sided
from cheeger._core.validation import as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.geometry.box import Box
from cheeger.measure.estimate import Estimate
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.length_curve import LengthCurve
from cheeger.measure.surface.measurement import Measurement, measure, typical_spacing
from cheeger.measure.surface.sample import PreparedSample, prepare

_SCALES_PER_DOUBLING = 2
_COARSEST_SCALE = 0.1  # of the cloud's width


def perimeter(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    scale: float | None = None,
    dim: int | None = None,
    domain: Box | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Measure the border between two classes of points, within the region that the points fill.

    The border is fitted as a patchwork of polynomial surfaces that separate the classes, and its
    area is integrated. The density may vary or jump, and some labels may be wrong. Above five
    dimensions the answer is that of `graph_perimeter`.

    Parameters
    ----------
    points : array-like of shape (n, D)
        The coordinates. Repeated points count once.
    labels : array-like of shape (n,)
        Two distinct values of any type. Rows with a missing label are left out.
    scale : float, optional
        Blur the labelled region with a Gaussian of this standard deviation, and measure where it
        is one half. A rough border has a length only at a scale.
    dim : int, optional
        The dimension of the surface or manifold on which the points lie. Estimated if omitted.
    domain : Box, optional
        The box that holds the points. Needed only to make axes periodic.
    rng : int or numpy.random.Generator, default=0
        Accepted as in the other functions. The fit draws no random numbers, so it is not used.
    n_jobs : int, optional
        The number of threads; all cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    Estimate
        A length in two dimensions, an area in three, and a count of crossings in one. `resolved` is
        False where the border has corners or detail as fine as the spacing of the points, and
        `mixed` is True, with no value, where the classes are interleaved.

    Examples
    --------
    >>> points = np.random.default_rng(0).random((5000, 2))
    >>> result = perimeter(points, np.linalg.norm(points - 0.5, axis=1) < 0.25)
    >>> round(result.value, 2)
    1.57
    """
    workers = Workers(n_jobs, progress)
    scale = None if scale is None else as_positive(scale, "`scale`")
    coordinates, inside, left_out = as_two_sided(points, labels)
    sample = prepare(coordinates, inside.astype(np.int32), dim, domain, workers)
    return measure(sample, scale, workers).between((0, 1), left_out)


def interfaces(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    scale: float | None = None,
    dim: int | None = None,
    domain: Box | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Interfaces:
    """Measure the border between every pair of classes, counting each shared border once.

    The parameters are those of `perimeter`, but `labels` may have any number of values. At a
    `scale`, each place belongs to the class with the largest blurred share.

    Returns
    -------
    Interfaces

    Examples
    --------
    >>> points = np.random.default_rng(0).random((5000, 2))
    >>> layers = np.digitize(points[:, 0], [0.3, 0.6])
    >>> result = interfaces(points, layers)
    >>> [round(e.value, 2) for e in (result[0, 1], result[0, 2], result.of(1))]
    [1.0, 0.0, 2.0]
    """
    workers = Workers(n_jobs, progress)
    scale = None if scale is None else as_positive(scale, "`scale`")
    coordinates, codes, classes, left_out = as_labelled(points, labels)
    sample = prepare(coordinates, codes, dim, domain, workers)
    return interfaces_of(sample, classes, scale, left_out, workers)


def interfaces_of(
    sample: PreparedSample,
    classes: tuple[Any, ...],
    scale: float | None,
    left_out: int,
    workers: Workers,
) -> Interfaces:
    """Measure a prepared sample, and name its classes."""
    found = measure(sample, scale, workers)
    pairs = {
        (classes[a], classes[b]): found.between((a, b), left_out) for a, b in sorted(found.pairs)
    }
    totals = {
        label: dataclasses.replace(_total(found, code, sample, workers), left_out=left_out)
        for code, label in enumerate(classes)
    }
    return Interfaces(classes, pairs, totals, dataclasses.replace(found.apart, left_out=left_out))


def _total(found: Measurement, code: int, sample: PreparedSample, workers: Workers) -> Estimate:
    """Add up a class's borders, or measure them afresh if some classes are interleaved."""
    parts = [estimate for pair, estimate in found.pairs.items() if code in pair]
    if len(sample.sizes) > 2 and any(estimate.mixed for estimate in found.pairs.values()):
        return measure(sample.one_against_rest(code), found.apart.scale, workers).between((0, 1))
    if len(parts) < 2:
        return parts[0] if parts else found.apart
    return dataclasses.replace(
        parts[0],
        value=sum(part.value for part in parts),
        standard_error=math.hypot(*(part.standard_error for part in parts)),
        resolved=all(part.resolved for part in parts),
        shortfall=sum(part.shortfall for part in parts),
        excess=sum(part.excess for part in parts),
    )


def length_curve(
    points: ArrayLike,
    labels: ArrayLike,
    scales: Sequence[float] | ArrayLike | None = None,
    *,
    dim: int | None = None,
    domain: Box | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> LengthCurve:
    """Measure a border at several scales.

    A smooth border keeps its length as the scale shrinks, and a rough one keeps growing. The other
    parameters are those of `perimeter`.

    Parameters
    ----------
    scales : array-like of float, optional
        By default they run from the spacing of the points to a tenth of the cloud's width.

    Returns
    -------
    LengthCurve

    Examples
    --------
    >>> points = np.random.default_rng(0).random((20000, 2))
    >>> wavy = points[:, 1] < 0.5 + 0.02 * np.sin(20 * np.pi * points[:, 0])
    >>> length_curve(points, wavy, [0.01, 0.05]).values.round(1)
    array([1.2, 1. ])
    """
    workers = Workers(n_jobs, progress)
    coordinates, inside, left_out = as_two_sided(points, labels)
    sample = prepare(coordinates, inside.astype(np.int32), dim, domain, workers)
    if scales is None:
        finest = typical_spacing(sample.cloud, workers)
        coarsest = max(
            _COARSEST_SCALE * np.ptp(sample.cloud.tree.corners, axis=0).max(), 2 * finest
        )
        count = 1 + round(_SCALES_PER_DOUBLING * math.log2(coarsest / finest))
        scales = np.geomspace(finest, coarsest, count)
    checked = [as_positive(scale, "each of `scales`") for scale in np.ravel(scales).tolist()]
    return LengthCurve(
        tuple(measure(sample, scale, workers).between((0, 1), left_out) for scale in checked)
    )
