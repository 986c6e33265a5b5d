"""The borders of a prepared sample, by whichever method suits its dimension and the scale."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags
from cheeger._core.workers import Workers
from cheeger.measure.estimate import Estimate
from cheeger.measure.surface.band import Survey, survey
from cheeger.measure.surface.calibration import METHOD, estimate_from
from cheeger.measure.surface.contacts import (
    FEWEST_IN_CLASS,
    Cloud,
    Contacts,
    find_contacts,
    mixed_classes,
    usual_neighbours,
)
from cheeger.measure.surface.contour import Mesh
from cheeger.measure.surface.fit import fit_borders
from cheeger.measure.surface.outline import outline
from cheeger.measure.surface.sample import Sample
from cheeger.measure.surface.smoothing import blur, levels

Pair = tuple[int, int]

MOST_FITTED_DIM = 5
# In spacings. A finer blur would only trace the jagged cells around the points.
_FINEST_SCALE = 0.45
_ODDS_AT_A_SCALE = 1.1  # a blur can find a border between classes that overlap a great deal


class Measurement(NamedTuple):
    """The estimates for the pairs of classes that touch or mix, and the zero for the others.

    For two classes, `mesh()` draws the border and `inside()` says which points it encloses.
    """

    pairs: dict[Pair, Estimate]
    apart: Estimate
    mesh: Callable[[], Mesh | None]
    inside: Callable[[], Flags]

    def between(self, pair: Pair, left_out: int = 0) -> Estimate:
        """Return one pair's estimate, with the number of rows that had no label."""
        return dataclasses.replace(self.pairs.get(pair, self.apart), left_out=left_out)


def measure(sample: Sample, scale: float | None, workers: Workers) -> Measurement:
    """Measure every border of a sample, which may hold only the points near them."""
    if scale is None:
        return _fitted(sample, survey(sample.cloud, sample.sizes, workers), workers)
    cloud = sample.cloud
    contacts = find_contacts(cloud, usual_neighbours(cloud), workers)
    spacing = typical_spacing(cloud, contacts)
    if scale < _FINEST_SCALE * spacing:
        found = measure(sample, None, workers)
    else:
        mixed = mixed_classes(contacts, cloud.codes, sample.sizes, _ODDS_AT_A_SCALE)
        found = _blurred(sample, scale, spacing, mixed, workers)
    pairs = {pair: dataclasses.replace(e, scale=scale) for pair, e in found.pairs.items()}
    return found._replace(pairs=pairs, apart=dataclasses.replace(found.apart, scale=scale))


def typical_spacing(cloud: Cloud, contacts: Contacts) -> float:
    """Return the median spacing along the borders or, if there are none, a rough one."""
    if len(contacts.rows):
        return float(np.median(contacts.spacings(cloud.dim)))
    return float(np.ptp(cloud.tree.boxes[0], axis=0).max() / len(cloud.points) ** (1 / cloud.dim))


def _nothing(sample: Sample, method: str) -> Estimate:
    resolved = bool(np.all((sample.sizes == 0) | (sample.sizes >= FEWEST_IN_CLASS)))
    return Estimate(0.0, 0.0, method, sample.cloud.dim, int(sample.sizes.sum()), resolved=resolved)


def _mixed(nothing: Estimate) -> Estimate:
    return dataclasses.replace(
        nothing, value=math.nan, standard_error=math.nan, resolved=False, mixed=True
    )


def _fitted(sample: Sample, found: Survey, workers: Workers) -> Measurement:
    borders, nothing = fit_borders(sample, found, workers), _nothing(sample, METHOD)
    pairs = {
        pair: estimate_from(sums, problem, nothing.n)
        for pair, (problem, _, _, sums) in borders.items()
    }
    pairs |= dict.fromkeys(found.mixed, _mixed(nothing))
    return Measurement(
        pairs,
        nothing,
        lambda: outline(borders[0, 1], sample, workers) if (0, 1) in borders else None,
        lambda: found.codes == 1,
    )


def _blurred(
    sample: Sample, scale: float, spacing: float, mixed: Flags, workers: Workers
) -> Measurement:
    blurred, nothing = blur(sample, scale, spacing, workers), _nothing(sample, "smoothed contour")
    found = dict(levels(sample, blurred, workers))
    pairs = {
        pair: dataclasses.replace(
            nothing,
            value=level.area,
            standard_error=level.standard_error,
            shortfall=level.shortfall,
            excess=level.excess,
            resolved=level.shortfall + level.excess < 0.05 * level.area,
        )
        for pair, level in found.items()
    }
    pairs |= {(a, b): _mixed(nothing) for a, b in np.argwhere(np.triu(mixed)).tolist()}
    return Measurement(
        pairs,
        nothing,
        lambda: found[0, 1].mesh if (0, 1) in found else None,
        lambda: blurred.at(blurred.shares[1], sample.cloud.points) > 0.5,
    )
