"""The sums from which a graph functional and its variance follow.

They add up over the points, so a cloud can be tallied whole or in tiles that overlap.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.interface import near_interface
from cheeger.geometry.pairs.sums import Sites, pair_sums
from cheeger.geometry.sampling import sample_rows
from cheeger.measure.graph_cut.counting import cross_degrees
from cheeger.measure.graph_cut.jump import density_jump, neighbour_counts
from cheeger.measure.graph_cut.rim import Rim, rim_around
from cheeger.measure.graph_cut.stencil import Stencil
from cheeger.measure.graph_cut.volumes import kept_edges, with_volumes

_FEW_NEIGHBOURS = 5  # a count below this says little of the density
_SHORTER = 0.7  # edges of this share of the radius hide half as much
_MOST_PROBED = 8192  # of a function's points: they fix the rim's part to well within its doubt


class EdgeTally(NamedTuple):
    """Sums over the edges, each with its term t = η |uᵢ − uⱼ| vᵢ vⱼ, and over the points.

    A point's *influence* is how much the total would fall without it.
    """

    total: float  #: Σ t
    squared_terms: float  #: Σ t²
    squared_influences: float
    lost: float = 0.0  #: the terms of edges that would pass through a wall or the rim
    misread: float = 0.0  #: how far slopes in density can have moved the total
    doubtful: float = 0.0  #: the part of the total that rests on very few neighbours
    smoothed: float = 0.0  #: what the edges' length hides of a function's hills


class _Band(NamedTuple):
    """The `sites` that can matter, which of them are `owned`, and the rows of the edges' `ends`."""

    sites: Sites
    owned: Flags
    ends: Integers
    two_sided: bool


def tally(
    points: Floats,
    values: Flags | Floats,
    stencil: Stencil,
    workers: Workers,
    owned: Flags | None = None,
) -> EdgeTally:
    """Tally the `owned` points, or all. Boolean values are two classes, with a border between."""
    owned = np.ones(len(points), bool) if owned is None else owned
    if values.dtype == bool:
        band, degrees, squares = _near_border(points, values.astype(bool), stencil, workers, owned)
    else:
        sites = Sites(points, values.astype(float), np.ones(len(points)))
        band = _Band(sites, owned, np.arange(len(points)), False)
        if stencil.uniform:
            _, _, degrees, squares = pair_sums(sites, sites, stencil.edges, workers)
    if stencil.uniform:
        return _unweighted(band, degrees, squares, stencil, workers)
    return _weighted(band, stencil, workers)


def border_counts(
    points: Floats, inside: Flags, stencil: Stencil, workers: Workers, owned: Flags
) -> Floats:
    """Return the `neighbour_counts` of the `owned` points."""
    assert stencil.surroundings is not None
    band = _near_border(points, inside, stencil, workers, owned)[0]
    ends = band.sites.take(band.ends[band.owned[band.ends]])
    balls = stencil.surroundings.ball, stencil.surroundings.probe
    return neighbour_counts(ends.values, *(pair_sums(ends, band.sites, b, workers) for b in balls))


def _near_border(
    points: Floats, inside: Flags, stencil: Stencil, workers: Workers, owned: Flags
) -> tuple[_Band, Floats, Floats]:
    """Return the points that can matter, and their `cross_degrees`."""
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
    return _Band(sites, owned[rows], np.flatnonzero(degrees), True), degrees, squares


def _unweighted(
    band: _Band, degrees: Floats, squares: Floats, stencil: Stencil, workers: Workers
) -> EdgeTally:
    """Tally a uniform sample, from the sums of each site's terms and of their `squares`."""
    mine = np.flatnonzero(band.owned & (degrees > 0))
    terms, lost, smoothed = degrees[mine], 0.0, 0.0
    if stencil.surroundings is not None:
        weights, rim = _at_rim(band, mine, terms, stencil, workers)
        lost = float(terms @ (1 / kept_edges(stencil, band.sites.points[mine]) - 1))
        lost += float(weights @ (1 / rim.kept - 1))
        if not band.two_sided:
            smoothed = _smoothed(terms, band.sites, None, stencil, workers)
    sums = terms.sum() / 2, squares[mine].sum() / 2, float(terms @ terms)
    return EdgeTally(*sums, lost / 2, smoothed=smoothed)


def _weighted(band: _Band, stencil: Stencil, workers: Workers) -> EdgeTally:
    """Tally with each end of an edge weighted by v, the volume that it stands for."""
    assert stencil.surroundings is not None
    (ball, probe, _), sites = stencil.surroundings, band.sites
    ends, jump = sites.take(band.ends), stencil.jump
    around = pair_sums(ends, sites, ball, workers)
    if jump is None and band.two_sided:
        seen = neighbour_counts(ends.values, around, pair_sums(ends, sites, probe, workers))
        jump = density_jump(seen, stencil.surroundings)
    # Neighbours across a border are counted as if they had this side's density.
    across = np.where(sites.values > 0, jump or 1.0, 1 / (jump or 1.0))
    neighbours = around.mass - 1 + (across[band.ends] - 1) * around.variation
    counts = neighbours + stencil.lens_share
    ends = with_volumes(ends, neighbours, sites, stencil, workers)

    edges = pair_sums(ends, ends, stencil.edges, workers)
    terms = ends.masses * edges.variation
    # A point adds its own terms, and takes from its neighbours' by raising their counts.
    losses = pair_sums(sites, ends._replace(masses=terms / counts), ball, workers)
    influences = -losses.mass - (1 / across - 1) * losses.variation
    influences[band.ends] += terms + terms / counts

    mine = band.owned[band.ends]
    evened = band._replace(sites=sites._replace(masses=1 / np.sqrt(across)))
    weights, rim = _at_rim(evened, band.ends[mine], terms[mine], stencil, workers)
    lost = terms[mine] @ (1 - kept_edges(stencil, ends.points)[mine])
    restored = weights * rim.within**2 / rim.kept
    return EdgeTally(
        (terms[mine].sum() + restored.sum() - weights.sum()) / 2,
        (ends.masses**2 * edges.squares)[mine].sum() / 2,
        (influences[band.owned] ** 2).sum(),
        float(lost + restored @ (1 - rim.kept)) / 2,
        float(weights @ rim.misread) / 2,
        terms[mine & (around.mass <= _FEW_NEIGHBOURS)].sum() / 2,
        0.0 if band.two_sided else _smoothed(terms, sites, neighbours, stencil, workers),
    )


def _smoothed(
    terms: Floats, sites: Sites, neighbours: Floats | None, stencil: Stencil, workers: Workers
) -> float:
    """Return what the `terms` would gain with edges of no length, judging by shorter ones.

    The loss goes as the square of the radius. `neighbours` are None if the sample is uniform.
    """
    edges = stencil.edges._replace(
        radius=_SHORTER * stencil.edges.radius, reach=_SHORTER * stencil.edges.reach
    )
    scale = _SHORTER ** -(stencil.dim + 1)
    if neighbours is not None:
        sites = with_volumes(sites, neighbours, sites, stencil._replace(edges=edges), workers)
        scale = _SHORTER ** (stencil.dim - 1)
    gain = scale * sites.masses @ pair_sums(sites, sites, edges, workers).variation - terms.sum()
    return max(float(gain) / 2 / (1 - _SHORTER**2), 0.0)


def _at_rim(
    band: _Band, rows: Integers, terms: Floats, stencil: Stencil, workers: Workers
) -> tuple[Floats, Rim]:
    """Probe every end along a border, or a sample of a function's. Return what each stands for."""
    probed = sample_rows(len(rows), len(rows) if band.two_sided else _MOST_PROBED)
    rim = rim_around(band.sites.points[rows[probed]], band.sites, stencil, workers)
    return terms[probed] * len(rows) / max(len(probed), 1), rim
