"""The borders of a prepared sample, by whichever method suits its dimension and the scale."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags
from cheeger._core.workers import Workers
from cheeger.measure.estimate import Estimate
from cheeger.measure.graph_perimeter import graph_perimeter
from cheeger.measure.surface.area.borders import fit_borders
from cheeger.measure.surface.area.calibration import METHOD, estimate_from
from cheeger.measure.surface.band.contacts import Contacts, find_contacts, usual_neighbours
from cheeger.measure.surface.band.grain import grain_of
from cheeger.measure.surface.band.mixing import FEWEST_IN_CLASS, mixed_classes
from cheeger.measure.surface.band.survey import survey
from cheeger.measure.surface.band.vote import hold_vote, scattered_classes
from cheeger.measure.surface.extent.region import Meetings
from cheeger.measure.surface.mesh.contour import Mesh
from cheeger.measure.surface.mesh.distance import ruler_for
from cheeger.measure.surface.mesh.outline import outline
from cheeger.measure.surface.patchwork.separation import is_cleanly_split
from cheeger.measure.surface.sample import LabelledCloud, PreparedSample
from cheeger.measure.surface.scale.levels import levels
from cheeger.measure.surface.scale.raster import Territories
from cheeger.measure.surface.scale.smoothing import blur, relabelled

Pair = tuple[int, int]

MOST_FITTED_DIM = 5
# In spacings. A finer blur would only trace the jagged cells around the points.
_FINEST_SCALE = 0.45
_FITTED_SCALE = 4.0  # below it, those cells still lengthen a smooth border, so the fit is used
# A blur finds a border between classes that overlap a great deal, and in many dimensions most
# points are near the border, so there only a lack of significance counts as mixing.
_LOW_ODDS = 1.1
# In scales, the size of the pieces of a scattered class's border that come and go independently.
_BY_CHANCE = 6.0
# There, too, a vote misses the flips near the border. Their edges are up to this share of the cut,
# times the flip rate and the squared dimension, as seen in six to ten dimensions.
_SURVIVING_FLIPS = 0.4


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
        return replace(self.pairs.get(pair, self.apart), left_out=left_out)


def measure(sample: PreparedSample, scale: float | None, workers: Workers) -> Measurement:
    """Measure every border of a sample. With no scale, it may hold only the points near them."""
    if np.count_nonzero(sample.sizes) < 2:
        nothing = replace(_nothing(sample, METHOD), scale=scale, resolved=True)
        return Measurement({}, nothing, lambda: None, lambda: sample.cloud.codes == 1)
    contacts = find_contacts(sample.cloud, usual_neighbours(sample.cloud), workers)
    if scale is not None:
        found = _at_scale(sample, contacts, scale, workers)
        pairs = {pair: replace(estimate, scale=scale) for pair, estimate in found.pairs.items()}
        return found._replace(pairs=pairs, apart=replace(found.apart, scale=scale))
    return _unblurred(sample, contacts, workers)


def typical_spacing(cloud: LabelledCloud, workers: Workers) -> float:
    """Return the median spacing along the borders or, if there are none, a rough one."""
    return _spacing(cloud, find_contacts(cloud, usual_neighbours(cloud), workers))


def _spacing(cloud: LabelledCloud, contacts: Contacts) -> float:
    if len(contacts.rows):
        return float(np.median(contacts.spacings(cloud.dim)))
    return float(np.ptp(cloud.tree.corners, axis=0).max() / len(cloud.points) ** (1 / cloud.dim))


def _nothing(sample: PreparedSample, method: str) -> Estimate:
    resolved = bool(np.all((sample.sizes == 0) | (sample.sizes >= FEWEST_IN_CLASS)))
    return Estimate(0.0, 0.0, method, sample.cloud.dim, int(sample.sizes.sum()), resolved=resolved)


def _as_mixed(marks: Flags, nothing: Estimate) -> dict[Pair, Estimate]:
    mixed = replace(nothing, value=math.nan, standard_error=math.nan, resolved=False, mixed=True)
    return {(int(a), int(b)): mixed for a, b in np.argwhere(np.triu(marks))}


def _unblurred(sample: PreparedSample, contacts: Contacts, workers: Workers) -> Measurement:
    if sample.cloud.dim > MOST_FITTED_DIM:
        return _by_graph(sample, contacts, workers)
    return _fitted(sample, contacts, workers)


def _fitted(
    sample: PreparedSample, contacts: Contacts, workers: Workers, only_smooth: bool = False
) -> Measurement:
    found = survey(sample, contacts, is_cleanly_split(sample), workers)
    borders, nothing = fit_borders(sample, found, only_smooth, workers), _nothing(sample, METHOD)
    pairs = {pair: estimate_from(b.sums, b.problem, nothing.n) for pair, b in borders.items()}
    mixed = found.mixed.copy()
    for pair, border in borders.items():
        terms = border.sums.terms
        if scattered := bool(found.vote.scattered[list(pair)].any()):
            pairs[pair] = replace(pairs[pair], resolved=False)
        # On a line there is no rough border: crossings that crowd together are a mixture.
        mixed[pair] = nothing.dim == 1 and (scattered or terms.forced > terms.area / 2)
    if found.bands and not borders:  # the classes touch, but too little to be fitted
        nothing = replace(nothing, resolved=False)
    return Measurement(
        pairs | _as_mixed(mixed, nothing),
        nothing,
        lambda: outline(borders[0, 1], sample, workers) if (0, 1) in borders else None,
        lambda: found.vote.codes == 1,
    )


def _by_graph(sample: PreparedSample, contacts: Contacts, workers: Workers) -> Measurement:
    cloud = sample.cloud
    points, codes, dim, domain = cloud.points, cloud.codes, cloud.dim, cloud.domain
    mixed = mixed_classes(contacts, codes, sample.sizes, _LOW_ODDS)
    voted = hold_vote(sample, contacts, mixed, workers)
    codes = voted.codes if voted.flip_rate else codes
    false_share = 1 - math.exp(-_SURVIVING_FLIPS * dim**2 * voted.flip_rate)
    nothing = _nothing(sample, "graph cut")
    pairs = _as_mixed(mixed, nothing)
    places, ranks = np.nonzero(contacts.unlike(codes))
    ends = np.sort(
        [codes[contacts.rows[places]], codes[contacts.neighbours[places, ranks]]], axis=0
    )
    for a, b in np.unique(ends, axis=1).T.tolist():
        if not mixed[a, b]:
            rows = (codes == a) | (codes == b)
            found = graph_perimeter(
                points[rows], codes[rows] == b, dim=dim, domain=domain, n_jobs=workers.threads
            )
            excess = found.excess + false_share * found.value
            pairs[a, b] = replace(found, excess=excess, resolved=found.resolved and not false_share)
    return Measurement(pairs, nothing, lambda: None, lambda: codes == 1)


def _at_scale(
    sample: PreparedSample, contacts: Contacts, scale: float, workers: Workers
) -> Measurement:
    cloud = sample.cloud
    spacing = _spacing(cloud, contacts)
    if scale < _FINEST_SCALE * spacing or not len(contacts.rows):
        return _unblurred(sample, contacts, workers)
    mixed = mixed_classes(contacts, cloud.codes, sample.sizes, _LOW_ODDS)
    mixed &= not is_cleanly_split(sample)
    if cloud.is_solid and cloud.dim in (2, 3):
        found = _on_a_grid(sample, scale, contacts, workers)
    else:
        found = measure(relabelled(sample, scale, workers), None, workers)
    scattered = scattered_classes(contacts, cloud.codes, cloud.codes, sample.sizes)
    by_chance = {
        pair: _left_to_chance(estimate, scale)
        for pair, estimate in found.pairs.items()
        if scattered[list(pair)].any()
    }
    return found._replace(pairs=found.pairs | by_chance | _as_mixed(mixed, found.apart))


def _left_to_chance(estimate: Estimate, scale: float) -> Estimate:
    """Widen the error of a scattered class's border, which another sample would draw elsewhere."""
    variance = _BY_CHANCE * estimate.value * scale ** (estimate.dim - 1)
    error = math.sqrt(estimate.standard_error**2 + variance)
    return replace(estimate, standard_error=error, resolved=False)


def _on_a_grid(
    sample: PreparedSample, scale: float, contacts: Contacts, workers: Workers
) -> Measurement:
    cloud = sample.cloud
    grain = grain_of(cloud, contacts, workers)
    meetings = Meetings(cloud.points[contacts.rows], contacts.spacings(cloud.dim), grain)
    spacing = _spacing(cloud, contacts)
    territories = Territories(cloud, len(sample.sizes), spacing)
    if len(sample.sizes) == 2 and scale < _FITTED_SCALE * spacing:
        fitted = _fitted(sample, contacts, workers, only_smooth=True)
        if fitted.between((0, 1)).resolved and (mesh := fitted.mesh()):
            voted = cloud._replace(codes=fitted.inside().astype(np.int32))
            territories = Territories(voted, 2, spacing, ruler_for(mesh, cloud))
    blurred = blur(sample, territories, scale, workers)
    nothing = _nothing(sample, "smoothed contour")
    found = dict(levels(sample, blurred, meetings, nothing, workers))
    return Measurement(
        {pair: level.estimate for pair, level in found.items()},
        nothing,
        lambda: found[0, 1].mesh if (0, 1) in found else None,
        lambda: blurred.at(blurred.shares[1], cloud.points) > 0.5,
    )
