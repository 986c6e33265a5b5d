"""Recognising a clean border in a sample too small for neighbours to show it."""

import math

import numpy as np

from cheeger.measure.surface.band.mixing import FEWEST_IN_CLASS
from cheeger.measure.surface.patchwork.chart import flat_chart
from cheeger.measure.surface.patchwork.models import FAMILIES, Labels, fit_quadric, models_for
from cheeger.measure.surface.patchwork.polynomials import monomials
from cheeger.measure.surface.sample import PreparedSample

_SMALL = 60  # points for each dimension; with more, like neighbours stand out from chance


def is_cleanly_split(sample: PreparedSample) -> bool:
    """Say if a quadric splits a small cloud's two classes, and is likelier than chance to do so."""
    cloud, sizes, (count, axes) = sample.cloud, sample.sizes, sample.cloud.points.shape
    small = len(sizes) == 2 and sizes.min() >= FEWEST_IN_CLASS and sizes.sum() <= _SMALL * axes
    if not (small and cloud.is_solid and axes > 1 and axes in FAMILIES):
        return False
    offsets = cloud.offsets(cloud.points[cloud.codes.argmax()], np.arange(count))
    coordinates = flat_chart(offsets).coordinates(offsets)
    rows = monomials(coordinates, models_for(axes)[0].basis, 2.0 * cloud.codes - 1)
    fit = fit_quadric(Labels(rows, np.zeros(count), np.ones(count, bool), 0.0), axes)
    by_chance = -math.log((count + 1) * math.comb(count, int(cloud.codes.sum())))
    return fit is not None and fit.posterior.evidence > by_chance
