"""The length or area of the borders between labelled points."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Seed
from cheeger._core.estimate import Estimate
from cheeger._core.validation import as_generator, as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.length_curve import LengthCurve
from cheeger.measure.question import all_borders, as_scale, interfaces_of, one_border
from cheeger.sampling.sample import Domain, Sample, as_sample

_SCALES_PER_DOUBLING = 2
_COARSEST_SCALE = 0.1  # of the cloud's width


def perimeter(
    points: ArrayLike | Sample,
    labels: ArrayLike | None = None,
    *,
    inside: Any = None,
    outside: Any = None,
    scale: float | None = None,
    dim: int | None = None,
    domain: Domain | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Measure the border between two classes of points, within the region that the points fill.

    The border is fitted as a patchwork of polynomial surfaces that separate the classes, and its
    area is integrated. The density may vary or jump, some labels may be wrong, and those near the
    border may be unsure. Above five dimensions the answer is that of `graph_perimeter`.

    Parameters
    ----------
    points : array-like of shape (n, D), or Sample
        The coordinates. Repeated points count once, and outliers are left out.
    labels : array-like of shape (n,), optional
        Two distinct values of any type. Rows with a missing label are left out.
        With no labels, the cloud's own free surface is measured: all round it and its voids, but
        not on a face of a given `Box`.
    inside, outside : label or list of labels, optional
        The classes on each side, where there are more than two. `outside` is by default all the
        others. A class that is on neither keeps any region that it fills, and is ignored where it
        is scattered.
    scale : float, optional
        Blur the labelled region with a Gaussian of this standard deviation, and measure where it
        is one half. A rough border has a length only at a scale.
    dim : int, optional
        The dimension of the surface or manifold on which the points lie. Estimated if omitted.
    domain : Box or polygon, optional
        A box that makes axes periodic or, in the plane, an outline that replaces the inferred one.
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
    workers, scale, _ = Workers(n_jobs, progress), as_scale(scale), as_generator(rng)
    sample = as_sample(points, dim, domain, n_jobs)
    if labels is None and sample.outline and scale is None:
        length = sample.outline.polygon.length
        return sample.noted(Estimate(length, 0.0, "outline", 2, len(sample.prepared.rows)))
    return one_border(sample, labels, inside, outside, workers).at(scale, workers).border()


def interfaces(
    points: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    scale: float | None = None,
    dim: int | None = None,
    domain: Domain | None = None,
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
    workers, scale, _ = Workers(n_jobs, progress), as_scale(scale), as_generator(rng)
    answer = all_borders(as_sample(points, dim, domain, n_jobs), labels, workers)
    return interfaces_of(answer.at(scale, workers))


def length_curve(
    points: ArrayLike | Sample,
    labels: ArrayLike | None = None,
    scales: Sequence[float] | ArrayLike | None = None,
    *,
    inside: Any = None,
    outside: Any = None,
    dim: int | None = None,
    domain: Domain | None = None,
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
    workers, _ = Workers(n_jobs, progress), as_generator(rng)
    sample = as_sample(points, dim, domain, n_jobs)
    answer = one_border(sample, labels, inside, outside, workers)
    if scales is None:
        finest = answer.measurement.fitted.spacing
        if not finest > 0:
            raise ValueError("A single point has no spacing from which to choose `scales`.")
        width = np.ptp(sample.prepared.cloud.tree.corners, axis=0).max()
        coarsest = max(_COARSEST_SCALE * width, 2 * finest)
        count = 1 + round(_SCALES_PER_DOUBLING * math.log2(coarsest / finest))
        scales = np.geomspace(finest, coarsest, count)
    checked = [as_positive(scale, "each of `scales`") for scale in np.ravel(scales).tolist()]
    return LengthCurve(tuple(answer.at(scale, workers).border() for scale in checked))
