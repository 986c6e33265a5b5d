"""Recognising a clean border in a sample too small for neighbours to show it."""

import math

import numpy as np

from cheeger.measure.surface.patchwork.chart import flat_chart
from cheeger.measure.surface.patchwork.models import Labels, fit_quadric, models_for
from cheeger.measure.surface.patchwork.polynomials import monomials
from cheeger.measure.surface.sample import LabelledCloud

_SMALL = 60  # points for each dimension; with more, like neighbours stand out from chance


def is_cleanly_split(cloud: LabelledCloud) -> bool:
    """Say if a quadric splits a small cloud's two classes, and is likelier than chance to do so."""
    count, axes = cloud.points.shape
    if count > _SMALL * axes or not 1 < axes == cloud.dim:
        return False
    offsets = cloud.offsets(cloud.points[cloud.codes.argmax()], np.arange(count))
    coordinates = flat_chart(offsets).coordinates(offsets)
    rows = monomials(coordinates, models_for(axes)[0].basis, 2.0 * cloud.codes - 1)
    fit = fit_quadric(Labels(rows, np.zeros(count), np.ones(count, bool), 0.0), axes)
    by_chance = -math.log((count + 1) * math.comb(count, int(cloud.codes.sum())))
    return fit is not None and fit.posterior.evidence > by_chance
