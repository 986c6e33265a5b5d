"""The sizes of the pieces of a sample, and how far they may be off.

Volumes are those of the drawn pieces. A border's size is the fit's estimate, which is corrected for
bias, shared out among the pieces as the drawing shares it.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, sums_by
from cheeger._core.estimate import Estimate
from cheeger._core.labels import MISSING
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.masks.runs import Codes
from cheeger.measure.masks.tally import add_by_pair, add_by_side
from cheeger.measure.question import Answer, interfaces_of
from cheeger.measure.regions.crossings import FRAME
from cheeger.measure.regions.level import Zone
from cheeger.measure.regions.result import Measured, Totals
from cheeger.measure.regions.tiling import Tiling
from cheeger.sampling.sample import Sample
from cheeger.sampling.volume import EDGE_BIAS


class Errors(NamedTuple):
    """What an uncertain border does to a volume. `tests/calibration/regions.py` fits them.

    Attributes
    ----------
    scatter : float
        The variance for each unit of area, over the squared uncertainty, all in spacings.
    shift : float
        The share of that uncertainty by which all of a border may be off in one direction.
    """

    scatter: float
    shift: float


ERRORS = Errors(scatter=3.0, shift=0.2)
_ROUGH = 12**-0.5  # the uncertainty of a border that may lie anywhere within a spacing
_MOST_CORRECTION = 1.25  # an estimate that is further from the drawing is not of the same border


class Accounts(NamedTuple):
    """A sample, the fits of the borders of its classes and of its `edge`, and a level's zone."""

    sample: Sample
    answer: Answer | None
    edge: Answer | None
    zone: Zone | None

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels."""
        return self.answer.classes if self.answer else (True,)

    @property
    def edge_scale(self) -> float | None:
        """The scale of the edge, which is blurred only if there are no labels."""
        return self.edge.border().scale if self.edge else None

    @property
    def spacing(self) -> float:
        """The spacing of the points, or of those at the borders if that is finer."""
        at_borders = self.answer.measurement.fitted.spacing if self.answer else math.inf
        return min(self.sample.spacing, at_borders)


class Borders(NamedTuple):
    """The pieces as drawn.

    Attributes
    ----------
    codes, volumes : ndarray of shape (k,)
    pairs, areas : ndarray of shape (m, 2) and (m,)
        The pieces that touch, and over how much.
    exposed : ndarray of shape (k,)
        The area against voids.
    walls : ndarray of shape (k, 2, dim)
        The area on each low and each high face of the grid, unless it is periodic.
    """

    codes: Codes
    volumes: Floats
    pairs: Integers
    areas: Floats
    exposed: Floats
    walls: Floats

    def among(self, kept: Flags) -> Flags:
        """Mark the pairs of which both pieces are kept."""
        return kept[self.pairs[:, 0]] & kept[self.pairs[:, 1]]

    def by_classes(self, rows: Flags | slice = slice(None)) -> dict[tuple[int, int], float]:
        """Add up some of the areas by pair of classes."""
        pairs, areas = add_by_pair(self.codes[self.pairs[rows]], self.areas[rows])
        return {(a, b): area for (a, b), area in zip(pairs.tolist(), areas.tolist(), strict=True)}


def borders_of(tiling: Tiling, codes: Codes) -> Borders:
    """Draw the pieces, and measure the drawing."""
    drawing, count, dim = tiling.draw(), len(codes), tiling.image.ndim
    owners, others, areas = drawing.owners, drawing.others, drawing.areas()
    shared, exposed, framed = others >= 0, others == MISSING, others == FRAME
    pairs, twice = add_by_pair(np.column_stack([owners[shared], others[shared]]), areas[shared])
    outward = drawing.outward[framed]
    faces = (2 * owners[framed] + (outward.sum(axis=1) > 0)) * dim + abs(outward).argmax(axis=1)
    walls = sums_by(faces, areas[framed], count * 2 * dim).reshape(count, 2, dim)
    walls[..., list(tiling.periodic)] = 0
    against_voids = sums_by(owners[exposed], areas[exposed], count)
    return Borders(codes, drawing.volumes(count), pairs, twice / 2, against_voids, walls)


def measured(
    borders: Borders,
    whole: Borders,
    kept: Flags,
    counts: Integers,
    centres: Floats,
    accounts: Accounts,
) -> Measured:
    """Return the kept pieces. `whole` has the pieces as they were fitted, with none filled."""
    areas = borders.areas * _for_pairs(borders, _corrections(whole, accounts), 1.0)
    both_kept = borders.among(kept)
    columns = np.column_stack([areas * both_kept, areas * ~both_kept])
    shared, by_dropped = add_by_side(borders.pairs, columns, len(kept)).T
    edge = borders.exposed * _edge_correction(whole, accounts) + borders.walls.sum(axis=(1, 2))
    variances, shifts = _doubts(borders, accounts)
    names = np.fromiter(accounts.classes, object)
    alike = len({type(label) for label in names}) == 1
    pieces = Measured(
        label=(np.array(names.tolist()) if alike else names)[borders.codes],
        n=counts.astype(np.int64),
        volume=borders.volumes,
        volume_error=np.sqrt(variances + np.square(shifts).sum(axis=1)),
        perimeter=shared,
        rim=edge + by_dropped,
        touches_edge=edge > 0,
        centres=centres,
    )
    return Measured._make(column[kept] for column in pieces)


def totals(
    borders: Borders, whole: Borders, kept: Flags, counts: Integers, accounts: Accounts
) -> Totals:
    """Add up the kept pieces of each class."""
    sample, answer, edge, zone = accounts
    nothing = answer.noted(answer.measurement.apart) if answer else None
    if nothing is None:
        assert edge is not None
        nothing = edge.noted(edge.measurement.apart)
    interfaces = _interfaces(borders, whole, kept, accounts, nothing)
    variances, shifts = _doubts(borders, accounts)
    free = _free_areas(borders, sample)
    volumes, surfaces = {}, {}
    for code, label in enumerate(accounts.classes):
        own, border = kept & (borders.codes == code), interfaces.of(label)
        error = math.sqrt(variances[own].sum() + np.square(shifts[own].sum(axis=0)).sum())
        volume = dataclasses.replace(
            nothing,
            value=float(borders.volumes[own].sum()),
            standard_error=error,
            resolved=border.resolved,
            overruled=border.overruled,
        )
        volumes[label] = zone.widened(volume, int(counts[own].sum())) if zone else volume
        if edge is None:
            walls = borders.walls[own].sum(axis=0) * sample.region.walls.errors
            error = free[own].sum() * float(np.linalg.norm(walls)) / max(volume.value, 1e-300)
            surfaces[label] = dataclasses.replace(
                nothing, value=float(free[own].sum()), standard_error=error
            )
        else:
            surfaces[label] = _part(
                edge.border(), free[own].sum(), _free_areas(whole, sample).sum()
            )
    return Totals(interfaces, volumes, surfaces)


def _interfaces(
    borders: Borders, whole: Borders, kept: Flags, accounts: Accounts, nothing: Estimate
) -> Interfaces:
    _, answer, _, zone = accounts
    if answer is None:
        return Interfaces((True,), {}, {True: nothing}, nothing)
    before, after = whole.by_classes(), borders.by_classes(borders.among(kept))
    pairs = {}
    for pair, estimate in answer.measurement.pairs.items():
        estimate = zone.widened(estimate) if zone else estimate
        if estimate.mixed or pair not in before:
            pairs[pair] = estimate
        elif pair in after:
            pairs[pair] = _part(estimate, after[pair], before[pair])
    return interfaces_of(answer._replace(measurement=answer.measurement._replace(pairs=pairs)))


def _part(estimate: Estimate, part: float, whole: float) -> Estimate:
    share = float(part / whole) if whole else 0.0
    return dataclasses.replace(
        estimate,
        value=share * estimate.value,
        standard_error=math.sqrt(share) * estimate.standard_error,
        shortfall=share * estimate.shortfall,
        excess=share * estimate.excess,
    )


def _free_areas(borders: Borders, sample: Sample) -> Floats:
    """Return each piece's area against voids, and on walls that are no faces of a given box."""
    box, walls = sample.prepared.cloud.domain, sample.region.walls.positions
    inferred = walls != [box.low, box.high] if box else True
    areas: Floats = borders.exposed + (borders.walls * inferred).sum(axis=(1, 2))
    return areas


def _correction(estimate: Estimate, drawn: float) -> float:
    ratio = estimate.value / drawn if drawn and not estimate.mixed else 1.0
    return min(max(ratio, 1 / _MOST_CORRECTION), _MOST_CORRECTION)


def _corrections(whole: Borders, accounts: Accounts) -> dict[tuple[int, int], float]:
    estimates = accounts.answer.measurement.pairs if accounts.answer else {}
    drawn = whole.by_classes()
    return {pair: _correction(estimates[pair], drawn[pair]) for pair in drawn.keys() & estimates}


def _edge_correction(whole: Borders, accounts: Accounts) -> float:
    if accounts.edge is None or accounts.sample.outline:
        return 1.0
    return _correction(accounts.edge.border(), _free_areas(whole, accounts.sample).sum())


def _for_pairs(borders: Borders, values: dict[tuple[int, int], float], default: float) -> Floats:
    """Look up the classes of each pair of pieces. Pieces are in the order of their classes."""
    return np.array([values.get((a, b), default) for a, b in borders.codes[borders.pairs].tolist()])


def _doubts(borders: Borders, accounts: Accounts) -> tuple[Floats, Floats]:
    """Return each volume's own variance, and its errors from causes that the pieces share.

    Those are a column each for a shift of the borders, of the edge, and of every wall.
    """
    sample, answer, *_ = accounts
    fits = answer.measurement.fitted.borders if answer else {}
    spacings = {pair: float(np.mean(fit.problem.band.spacing)) for pair, fit in fits.items()}
    doubts = {pair: f.sums.terms.doubt / f.sums.terms.area for pair, f in fits.items() if f.sums}
    spacing = _for_pairs(borders, spacings, sample.spacing)
    doubt, patch = spacing * _for_pairs(borders, doubts, _ROUGH), spacing ** (sample.dim - 1)
    columns = np.column_stack([ERRORS.scatter * doubt**2 * patch, ERRORS.shift * doubt])
    variances, shifts = add_by_side(
        borders.pairs, borders.areas[:, None] * columns, len(borders.codes)
    ).T
    at_edge = sample.region.edge_error * sample.spacing
    variances += borders.exposed * at_edge**2 * sample.support.radius ** (sample.dim - 1)
    walls = (borders.walls * sample.region.walls.errors).reshape(len(shifts), 2 * sample.dim)
    return variances, np.column_stack([shifts, EDGE_BIAS * at_edge * borders.exposed, walls])
