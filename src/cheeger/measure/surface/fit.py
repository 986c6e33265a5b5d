"""Fitting and measuring every border of a sample."""

from typing import NamedTuple

from cheeger._core.workers import Workers
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.area import Sums, integrate
from cheeger.measure.surface.band import Survey
from cheeger.measure.surface.patches import Patch, Problem, cover
from cheeger.measure.surface.region import Region
from cheeger.measure.surface.sample import Sample


class Border(NamedTuple):
    """The patches fitted between two classes, what they were fitted to, and their integrals."""

    problem: Problem
    region: Region
    patches: list[Patch]
    sums: Sums


def fit_borders(sample: Sample, survey: Survey, workers: Workers) -> dict[tuple[int, int], Border]:
    """Fit each band of a survey, and keep those that have a border."""
    cloud, borders = sample.cloud._replace(codes=survey.codes), {}
    bordered = {code for pair in survey.bands for code in pair}
    for pair, band in survey.bands.items():
        trees = (build_tree(part, cloud.tree.period, workers) for part in (band.points, band.seeds))
        problem = Problem(band, next(trees), next(trees), cloud.dim, cloud.domain, survey.flip_rate)
        region = Region(cloud, sample.walls, pair, sorted(bordered - set(pair)), band.gap)
        patches = cover(problem, workers)
        sums = integrate(patches, problem, region, workers) if patches else None
        if sums is not None:
            borders[pair] = Border(problem, region, patches, sums)
    return borders
