"""Fitting and measuring every border of a sample."""

from typing import NamedTuple

import numpy as np

from cheeger._core.workers import Workers
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.area.sums import Sums, integrate
from cheeger.measure.surface.band.survey import BandSurvey
from cheeger.measure.surface.extent.region import Meetings, Region, Rivals
from cheeger.measure.surface.patchwork.cover import Problem, cover
from cheeger.measure.surface.patchwork.patch import Patch
from cheeger.measure.surface.sample import PreparedSample


class Border(NamedTuple):
    """The patches fitted between two classes, what they were fitted to, and their integrals."""

    problem: Problem
    region: Region
    patches: list[Patch]
    sums: Sums


def fit_borders(
    sample: PreparedSample, survey: BandSurvey, only_smooth: bool, workers: Workers
) -> dict[tuple[int, int], Border]:
    """Fit each band of a survey, and keep those that have a border."""
    cloud, problems = sample.cloud._replace(codes=survey.vote.codes), {}
    for pair, band in survey.bands.items():
        tree, seeds = (build_tree(p, cloud.tree.period, workers) for p in (band.points, band.seeds))
        problems[pair] = Problem(
            band, tree, seeds, cloud.dim, cloud.domain, survey.vote.flip_rate, survey.grain
        )
    patchworks = {pair: cover(problem, only_smooth, workers) for pair, problem in problems.items()}
    bordered, borders = np.zeros(len(sample.sizes), bool), {}
    bordered[[code for pair in patchworks for code in pair]] = True
    for pair, problem in problems.items():
        rivals = Rivals(bordered & ~np.isin(np.arange(len(bordered)), pair), patchworks)
        band = problem.band
        meetings = Meetings(band.seeds, band.spacing[: len(band.seeds)], survey.grain)
        region = Region(cloud, sample.walls, pair, meetings, band.gap)
        region = region._replace(rivals=rivals) if rivals.marks.any() else region
        if patchworks[pair] and (sums := integrate(patchworks[pair], problem, region, workers)):
            borders[pair] = Border(problem, region, patchworks[pair], sums)
    return borders
