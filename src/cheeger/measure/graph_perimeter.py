"""The cut of a neighbourhood graph, and the perimeter and total variation that it estimates."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Flags
from cheeger._core.estimate import Estimate
from cheeger._core.labels import as_two_sided
from cheeger._core.validation import as_positive, as_values
from cheeger._core.workers import Progress, Workers
from cheeger.geometry.box import wrap_cloud
from cheeger.geometry.kernels import KernelLike, as_kernel
from cheeger.measure.graph_cut.counting import cut_weight, neighbourhood
from cheeger.measure.graph_cut.estimator import as_options, estimate
from cheeger.measure.graph_cut.source import SampleSource
from cheeger.sampling.sample import Domain, Sample, as_sample


def cut_size(
    points: ArrayLike | Sample,
    labels: ArrayLike,
    radius: float,
    *,
    kernel: KernelLike = "indicator",
    domain: Domain | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> int | float:
    """Count the pairs of points within `radius` of each other that have different labels.

    In general it is Σ η(|xᵢ − xⱼ| / radius) over those pairs. A pair at exactly `radius` counts,
    to a relative tolerance of 1e-9 and the rounding of its coordinates.

    Parameters
    ----------
    points : array-like of shape (n, D), or Sample
    labels : array-like of shape (n,)
        Two distinct values of any type. Rows with a missing label are left out.
    radius : float
    kernel : str or callable, default="indicator"
        η: "indicator" (1 up to t = 1), "triangular" (1 − t), "epanechnikov" (1 − t²), "gaussian"
        (exp(−t²/2) up to t = 4), or a non-increasing function of t, which is cut off where it
        falls to 1e-9 of its peak.
    domain : Box or polygon, optional
        As for `Sample`.
    n_jobs : int, optional
        Threads; by default one for each core.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    int or float
        An int for the indicator.

    Examples
    --------
    >>> cut_size([[0, 0], [1, 0], [0, 1], [5, 5]], ["a", "b", "b", "b"], radius=1)
    2
    """
    workers = Workers(n_jobs, progress)
    sample, inside, _ = _labelled(points, labels, None, domain, workers)
    cloud, period = wrap_cloud(sample.points, sample.box)
    around = neighbourhood(as_kernel(kernel), as_positive(radius, "radius"), cloud, period)
    return cut_weight(cloud, inside, around, workers)


def graph_perimeter(
    points: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    radius: float | None = None,
    volume: float | None = None,
    kernel: KernelLike = "indicator",
    variance: str = "exact",
    dim: int | None = None,
    domain: Domain | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Estimate the perimeter between two classes from the cut of their ε-graph.

    For n points that are uniform on a volume V in d dimensions, with a cut C and a kernel of
    surface tension σ::

        Per ≈ 2 C V² / (n (n − 1) ε^(d+1) σ)

    It works in any dimension and on sparse graphs. Up to five dimensions, `perimeter` is far more
    accurate, and withstands wrong labels. Here they add to the result and widen its interval. It is
    `resolved` only if that interval lies within a tenth of the value.

    Parameters
    ----------
    points, labels, kernel, domain, n_jobs, progress
        As for `cut_size`.
    radius : float, optional
        ε. By default it suits the spacing along the border. With `volume` too, the result is the
        plain formula, and the interval is for the perimeter as seen at that radius, which is less.
    volume : float, optional
        V: declares the sample uniform. Without it, copies are merged, outliers are left out, and
        each point is weighted by its Voronoi cell within the sample's region. That allows for
        uneven density, for clumps and lattices, and for holes and the cloud's outline.
    variance : {"exact", "asymptotic"}, default="exact"
        "exact" is estimated from the edges themselves, and holds on dense and sparse graphs; with
        few edges the interval is that of a count. "asymptotic" gives the paper's interval
        (Theorem 1.8) and test (Proposition 1.9), which hold on dense graphs of uniform samples.
    dim : int, optional
        d, for points on a manifold. It is estimated when omitted.

    Returns
    -------
    Estimate

    References
    ----------
    "Estimating perimeter using graph cuts".

    Examples
    --------
    >>> points = np.random.default_rng(0).random((20_000, 2))
    >>> disc = np.linalg.norm(points - 0.5, axis=1) < 0.25
    >>> round(graph_perimeter(points, disc).value, 1)  # π / 2
    1.6
    """
    workers = Workers(n_jobs, progress)
    sample, inside, left_out = _labelled(points, labels, dim, domain, workers)
    options = as_options(radius, volume, kernel, variance, sample.given_dim)
    source = SampleSource(sample, inside, workers)
    return replace(estimate(source, options, "graph cut"), left_out=left_out)


def total_variation(
    points: ArrayLike | Sample,
    values: ArrayLike,
    *,
    radius: float | None = None,
    volume: float | None = None,
    kernel: KernelLike = "indicator",
    variance: str = "exact",
    dim: int | None = None,
    domain: Domain | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Estimate ∫ |∇u|, over a region or a manifold, from the values of u at points.

    For n points that are uniform on a volume V::

        TV ≈ V² Σᵢ Σⱼ η(|xᵢ − xⱼ| / ε) |uᵢ − uⱼ| / (n² ε^(d+1) σ)

    Parameters
    ----------
    values : array-like of shape (n,)
        u. For values 0 and 1 the result is the perimeter.
    points, radius, volume, kernel, dim, domain, n_jobs, progress
        As for `graph_perimeter`.
    variance : {"exact", "asymptotic"}, default="exact"
        "asymptotic" is known only for a function with two values.

    Returns
    -------
    Estimate

    References
    ----------
    "From graph cuts to isoperimetric inequalities: Convergence rates of Cheeger cuts on data
    clouds", equation 2.1.

    Examples
    --------
    >>> points = np.random.default_rng(0).random((20_000, 2))
    >>> from cheeger import Box
    >>> wave = np.sin(2 * np.pi * points[:, 0])
    >>> round(total_variation(points, wave, domain=Box(0, 1, periodic=True)).value, 1)
    4.0
    """
    sample = as_sample(points, dim, domain, n_jobs)
    heights = as_values(values, len(sample))
    options = as_options(radius, volume, kernel, variance, sample.given_dim)
    low, high = float(heights.min()), float(heights.max())
    is_set = bool(np.all((heights == low) | (heights == high)))
    if variance == "asymptotic" and not is_set:
        raise ValueError('variance="asymptotic" holds only for two distinct values. Use "exact".')
    workers = Workers(n_jobs, progress)
    source = SampleSource(sample, heights > low if is_set else heights, workers)
    step = high - low if is_set else 1.0
    return estimate(source, options, "graph total variation", with_diagonal=True, step=step)


def _labelled(
    points: ArrayLike | Sample,
    labels: ArrayLike,
    dim: int | None,
    domain: Domain | None,
    workers: Workers,
) -> tuple[Sample, Flags, int]:
    """Return the sample of the rows that have a label, those inside, and how many have none."""
    sample = as_sample(points, dim, domain, workers.threads)
    cloud, inside, left_out = as_two_sided(sample.points, labels, workers)
    if left_out:
        domain = sample.outline.polygon if sample.outline else sample.box
        sample = Sample(cloud, dim=sample.given_dim, domain=domain, n_jobs=workers.threads)
    return sample, inside, left_out
