"""The sums from which a graph functional and its variance follow.

They add up over the points, so a cloud can be tallied whole or in tiles that overlap.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, sums_by
from cheeger._core.workers import Workers
from cheeger.geometry.interface import near_interface
from cheeger.geometry.kernels import INDICATOR, ball_volume
from cheeger.geometry.pairs.sums import Neighbourhood, PairSums, Sites, pair_sums
from cheeger.geometry.walls import Walls
from cheeger.measure.graph_cut.counting import cross_degrees
from cheeger.measure.graph_cut.overlap import cap_share, share_within

_FEW_NEIGHBOURS = 5  # a count below this says little of the density


class EdgeTally(NamedTuple):
    """Sums over the edges, each with its term t = η |uᵢ − uⱼ| vᵢ vⱼ, and over the points.

    A point's *influence* is how much the total would fall without it.
    """

    total: float  #: Σ t
    squared_terms: float  #: Σ t²
    squared_influences: float
    walled_off: float  #: the terms of edges that would pass through a wall
    doubtful: float = 0.0  #: the part of the total that rests on very few neighbours


class Stencil(NamedTuple):
    """The graph's `edges`, and the `ball` in which density is counted, unless it is uniform.

    A tile cannot judge the `density_ratio` of the whole cloud, and is given it as `ratio`.
    """

    edges: Neighbourhood
    ball: Neighbourhood | None
    dim: int
    walls: Walls
    ratio: float | None = None

    @property
    def reach(self) -> float:
        """How far from the border a point can matter."""
        return self.edges.reach + (self.ball.reach if self.ball else 0)

    @property
    def halo(self) -> float:
        """How far from a point the others can bear on its influence."""
        return self.reach + (self.ball.reach if self.ball else 0)


def tally(
    points: Floats,
    values: Flags | Floats,
    stencil: Stencil,
    workers: Workers,
    owned: Flags | None = None,
) -> EdgeTally:
    """Tally the `owned` points, or all. Boolean values are two classes, with a border between."""
    owned = np.ones(len(points), bool) if owned is None else owned
    two_sided = values.dtype == bool
    if two_sided:
        sites, rows, degrees, squares = _near_border(points, values.astype(bool), stencil, workers)
        points, owned = sites.points, owned[rows]
        if stencil.ball is not None:
            return _weighted(sites, np.flatnonzero(degrees), True, stencil, owned, workers)
    else:
        sites = Sites(points, values.astype(float), np.ones(len(points)))
        if stencil.ball is not None:
            return _weighted(sites, np.arange(len(points)), False, stencil, owned, workers)
        _, _, degrees, squares = pair_sums(sites, sites, stencil.edges, workers)
    mine = owned & (degrees > 0)
    terms = degrees[mine]
    walled_off = float(terms @ (1 / _kept_edges(stencil, points[mine]) - 1))
    return EdgeTally(terms.sum() / 2, squares[mine].sum() / 2, float(terms @ terms), walled_off / 2)


def border_counts(
    points: Floats, inside: Flags, stencil: Stencil, workers: Workers, owned: Flags
) -> Floats:
    """Return the sums over the `owned` points from which `density_ratio` follows."""
    assert stencil.ball is not None
    sites, rows, degrees, _ = _near_border(points, inside, stencil, workers)
    ends = sites.take(np.flatnonzero(owned[rows] & (degrees > 0)))
    return _counts_by_side(ends.values > 0, pair_sums(ends, sites, stencil.ball, workers))


def _near_border(
    points: Floats, inside: Flags, stencil: Stencil, workers: Workers
) -> tuple[Sites, Integers, Floats, Floats]:
    """Return the points that can matter, their rows, and their `cross_degrees`."""
    sides = near_interface(points, inside, stencil.reach, stencil.edges.period, workers)
    rows = np.concatenate(sides)
    sites = Sites(points.take(rows, axis=0), inside[rows].astype(float), np.ones(len(rows)))
    outer, inner = np.split(sites.points, [len(sides[0])])
    degrees, squares = np.hstack(
        [
            cross_degrees(outer, inner, stencil.edges, workers),
            cross_degrees(inner, outer, stencil.edges, workers),
        ]
    )
    return sites, rows, degrees, squares


def _weighted(
    sites: Sites, ends: Integers, two_sided: bool, stencil: Stencil, owned: Flags, workers: Workers
) -> EdgeTally:
    """Tally with each of the `ends` of edges weighted by v, the volume that it stands for."""
    assert stencil.ball is not None
    active = sites.take(ends)
    around = pair_sums(active, sites, stencil.ball, workers)
    ratio = 1.0
    if two_sided:
        ratio = stencil.ratio or density_ratio(_counts_by_side(active.values > 0, around))
    # Neighbours across a border are counted as if they had this side's density.
    across = np.where(active.values > 0, ratio, 1 / ratio) - 1
    neighbours = around.mass - 1 + across * around.variation
    # An edge's two balls share a lens of points. That raises the mean of 1 / (the product of their
    # counts) by as much as adding half of the lens's share to each count lowers it.
    mean_length = stencil.edges.radius * stencil.edges.kernel.mean_length(stencil.dim)
    counts = neighbours + cap_share(mean_length / 2 / stencil.ball.radius, stencil.dim)
    volume = ball_volume(stencil.dim) * (stencil.ball.radius / stencil.edges.radius) ** stencil.dim
    within = share_within(stencil.walls, active.points, stencil.ball.radius, stencil.dim)
    kept = _kept_edges(stencil, active.points)  # each end of an edge makes up for half the loss
    active = active._replace(masses=volume * within / np.sqrt(kept) / counts)

    edges = pair_sums(active, active, stencil.edges, workers)
    terms = active.masses * edges.variation
    # A point adds its own terms, and takes from its neighbours' by raising their counts.
    losses = pair_sums(sites, active._replace(masses=terms / counts), stencil.ball, workers)
    influences = (
        -losses.mass - (np.where(sites.values > 0, 1 / ratio, ratio) - 1) * losses.variation
    )
    influences[ends] += terms + terms / counts
    mine = owned[ends]
    return EdgeTally(
        terms[mine].sum() / 2,
        (active.masses**2 * edges.squares)[mine].sum() / 2,
        (influences[owned] ** 2).sum(),
        (terms * (1 - kept))[mine].sum() / 2,
        terms[mine & (around.mass <= _FEW_NEIGHBOURS)].sum() / 2,
    )


def _counts_by_side(inside: Flags, around: PairSums) -> Floats:
    """Count, outside and inside, the points, their like neighbours and their unlike ones."""
    amounts = np.ones(len(inside)), around.mass - 1 - around.variation, around.variation
    return np.array([sums_by(inside, each, 2) for each in amounts])


def density_ratio(counts: Floats) -> float:
    """Return the density just inside a border over that just outside.

    The parts of a ball on the two sides make up its volume, whatever the border's shape. So like
    and unlike neighbours, each over their side's density, have the same sum on either side.
    """
    if not counts[0].all():
        return 1.0
    like, unlike = counts[1:] / counts[0]
    outer, inner = like - unlike[::-1]
    # Where the classes are mixed, both differences are noise.
    apart = outer > like[0] / 4 and inner > like[1] / 4
    return float(inner / outer) if apart else 1.0


def _kept_edges(stencil: Stencil, points: Floats) -> Floats:
    """Return the share of each point's cut edges that the walls leave, were they square to it."""
    # Weighing a ball's slices by how far they reach across the border adds one dimension.
    reach = stencil.edges.radius * stencil.edges.kernel.width(stencil.dim)
    return share_within(stencil.walls, points, reach, stencil.dim + 1)


def counting_ball(radius: float, edges: Neighbourhood) -> Neighbourhood:
    """Return the ball for densities: of this radius, unless the edges reach further."""
    radius = min(max(radius, edges.reach), edges.period.min() / 2)
    return Neighbourhood(INDICATOR, radius, radius, edges.period)
