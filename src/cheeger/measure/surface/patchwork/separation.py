"""Recognising a clean border in a sample too small for neighbours to show it."""

import math

import numpy as np

from cheeger.measure.surface.band.denoise import FEWEST_IN_CLASS
from cheeger.measure.surface.labelled import LabelledCloud
from cheeger.measure.surface.patchwork.chart import flat_chart
from cheeger.measure.surface.patchwork.models import FAMILIES, Labels, fit_quadric, models_for
from cheeger.measure.surface.patchwork.polynomials import monomials

_SMALL = 60  # points for each dimension; with more, like neighbours stand out from chance


def is_cleanly_split(labelled: LabelledCloud) -> bool:
    """Say if a quadric splits a small cloud's two classes, and is likelier than chance to do so."""
    cloud, codes, sizes = labelled[:3]
    count, axes = cloud.points.shape
    small = len(sizes) == 2 and sizes.min() >= FEWEST_IN_CLASS and sizes.sum() <= _SMALL * axes
    if not (small and cloud.is_solid and axes > 1 and axes in FAMILIES):
        return False
    offsets = cloud.offsets(cloud.points[codes.argmax()], np.arange(count))
    coordinates = flat_chart(offsets).coordinates(offsets)
    rows = monomials(coordinates, models_for(axes)[0].basis, 2.0 * codes - 1)
    fit = fit_quadric(Labels(rows, np.zeros(count), np.ones(count, bool), 0.0), axes)
    by_chance = -math.log((count + 1) * math.comb(count, int(codes.sum())))
    return fit is not None and fit.posterior.evidence > by_chance
