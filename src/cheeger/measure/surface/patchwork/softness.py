"""How soft the transition between two classes is, as the evidence of some small windows has it.

In a window, the labels are taken to be the sign of a Gaussian process plus noise, as in chapter 3
of Rasmussen and Williams, "Gaussian processes for machine learning" (2006). The *softness* is the
deviation of that noise times the process's length scale, and so is about 1.5 times the width of the
transition. Exact labels on a rough border look soft too, so a smooth process with noise competes
with a rough one that has none.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import Tree
from cheeger.measure.surface.band.survey import Band
from cheeger.measure.surface.patchwork.posterior import infer

_WINDOWS = 24
_WINDOW_POINTS = {2: 56, 3: 80}  # about ten spacings of a curve, and five across a surface
_SOFTNESSES = (0.3, 0.48, 0.75, 1.15, 1.7, 2.5)  # in spacings, as are the length scales
_SMOOTH_SCALES, _ROUGH_SCALES = (2.5, 5.0, 11.0), (3.0, 8.0, 25.0)
# The rough kernel is exp(-r^1.5). Its borders have the dimension 1.25, as coastlines do.
_ROUGH_POWER = 1.5
_LEFT_OVER = 0.05  # of the least variance that a kernel's factor is to show, the share it may miss
# Log odds for each window. Real rough borders are no Gaussian process, and fit one worse by this.
_HANDICAP = 0.15
_PLAINLY_SHARP = 2.0  # log odds, at which the first windows settle the matter
_SHARP = 0.1  # a softness that the spacing of the points hides


class Softness(NamedTuple):
    """A softness, and the log `odds` for it against exact labels.

    `errors` is the share of the points next to the border that lie on its wrong side.
    """

    value: float = 0.0
    errors: float = 0.0
    odds: float = -math.inf


class _Window(NamedTuple):
    """Distances between points in spacings, their labels, and marks for those at the border."""

    distances: Floats
    signs: Floats
    flip_rates: Floats
    close: Flags


def softness_of(band: Band, tree: Tree, dim: int, workers: Workers) -> Softness:
    """Raise the softness for as long as the evidence grows."""
    count = min(_WINDOW_POINTS[min(dim, 3)], len(band.points))
    wanted = min(_WINDOWS, 2 * len(band.points) // count)
    centres = band.seeds[(np.arange(wanted) * 2 + 1) * len(band.seeds) // (2 * wanted)]
    members = np.sort(nearest(tree, centres, count, workers).indices, axis=1)
    spacing = float(np.median(band.spacing))
    windows: list[_Window] = []
    smooth: list[list[Floats]] = []
    sharp = best = np.zeros(2)  # the evidence, and the errors
    for centre, rows in zip(centres, members, strict=True):
        offsets = shortest(band.points[rows] - centre, tree.period) / spacing
        distances = np.linalg.norm(offsets[:, None] - offsets, axis=2)
        window = _Window(distances, band.signs[rows], band.flip_rates[rows], rows < len(band.seeds))
        windows.append(window)
        smooth.append([_factor(window, scale, 2.0) for scale in _SMOOTH_SCALES])
        sharp = sharp + _evidence(window, smooth[-1], _SHARP)
        best = best + _evidence(window, smooth[-1], _SOFTNESSES[0])
        if sharp[0] - best[0] > _PLAINLY_SHARP * (
            1 - len(windows) / wanted
        ):  # Wald's sequential test
            return Softness()
    chosen = _SOFTNESSES[0]
    for softness in _SOFTNESSES[1:]:
        trial = np.sum(
            [_evidence(*each, softness) for each in zip(windows, smooth, strict=True)], 0
        )
        if trial[0] <= best[0]:
            break
        best, chosen = trial, softness
    rough = sum(
        _evidence(window, [_factor(window, scale, _ROUGH_POWER) for scale in _ROUGH_SCALES], 0.0)[0]
        for window in windows
    )
    distinct = len(np.unique(members)) / members.size  # windows that overlap say the same twice
    odds = distinct * (best[0] - max(rough + _HANDICAP * wanted, sharp[0]))
    return Softness(chosen * spacing, best[1] / np.count_nonzero(members < len(band.seeds)), odds)


def _factor(window: _Window, scale: float, power: float) -> Floats:
    """Return rows whose products are the kernel exp(-r^power / 2), times the labels' signs."""
    kernel = np.exp(-((window.distances / scale) ** power) / 2)
    rows = np.zeros_like(kernel)
    rank = _pivoted_cholesky(rows, kernel, np.ones(len(rows)), _LEFT_OVER * (_SHARP / scale) ** 2)
    return np.ascontiguousarray(rows[:, :rank] * window.signs[:, None])


def _evidence(window: _Window, factors: list[Floats], softness: float) -> Floats:
    """Return the labels' log probability and the errors at the border, averaged over the scales."""
    values, errors = np.full(len(factors), -float(len(window.signs))), np.zeros(len(factors))
    for index, rows in enumerate(factors):
        prior = np.ones(rows.shape[1])
        if found := infer(
            rows, prior, window.flip_rates, (softness / _SMOOTH_SCALES[index]) ** 2, np.inf, np.inf
        ):
            # A fit contradicts fewer labels than the true border does, and one to the others more.
            wrong = (rows @ found.mean < 0) / 2 + (found.scores < 0) / 2
            values[index], errors[index] = found.evidence, wrong @ window.close
    weights = np.exp(values - values.max())
    return np.array([values.max() + math.log(weights.mean()), weights @ errors / weights.sum()])


@compiled(borrows=True, reorder=True)
def _pivoted_cholesky(rows: Floats, kernel: Floats, left: Floats, tolerance: float) -> int:
    """Fill columns of `rows` until no variance that is `left` passes the tolerance. Count them."""
    for rank in range(len(left)):
        pivot = 0
        for i in range(len(left)):
            pivot = i if left[i] > left[pivot] else pivot
        if left[pivot] <= tolerance:
            return rank
        deviation = math.sqrt(left[pivot])
        for i in range(len(left)):
            explained = 0.0
            for j in range(rank):
                explained += rows[i, j] * rows[pivot, j]
            rows[i, rank] = (kernel[i, pivot] - explained) / deviation
            left[i] -= rows[i, rank] ** 2
    return len(left)
