"""The thin band of points along each border, which is all that the fit looks at."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.measure.surface.band.contacts import TIE, Contacts, find_contacts, usual_neighbours
from cheeger.measure.surface.band.grain import grain_of, neighbours_across
from cheeger.measure.surface.band.mixing import mixed_classes
from cheeger.measure.surface.band.vote import Vote, hold_vote
from cheeger.measure.surface.sample import Codes, LabelledCloud, PreparedSample

# The odds of like against unlike neighbours below which there is no border: 28% of labels wrong.
_LEAST_ODDS = 2.0
_WIDENINGS = (1, 4, 16)  # multiples of the usual neighbours, tried in turn to reach across a gap
_LEAST_CLOSE = 0.4  # where the classes touch, about two thirds of the band is close
_NEW_BORDER = 4  # a widening at most doubles the band of a border that was already found
_GAP_QUANTILE = 0.02  # the edges that give a gap's width; the very shortest may be flukes
_LEAST_GAP = 0.9  # in spacings; classes that touch may have no shorter edges by chance
_GAP_LEFT = 0.4  # spacings of it stay open, so that the classes do not cross


class Band(NamedTuple):
    """The points along the border between two classes, in an order that their rows do not affect.

    `signs` are the labels as given, +1 for the later class, and `sides` the labels after a vote.
    `spacing` is the local distance between points. The first few points are next to the border, and
    each has a *seed*: the middle of its shortest cut edge. The others are neighbours of their
    `hosts`. Where the classes are `gap` apart, the points were moved to close it.
    """

    points: Floats
    signs: Floats
    sides: Floats
    spacing: Floats
    seeds: Floats
    hosts: NDArray[np.int64]
    gap: float
    on_lattice: bool


class BandSurvey(NamedTuple):
    """The bands and the interleaved pairs, by class number, the vote, and the grain."""

    bands: dict[tuple[int, int], Band]
    mixed: Flags
    vote: Vote
    grain: float


def survey(sample: PreparedSample, contacts: Contacts, clean: bool, workers: Workers) -> BandSurvey:
    """Find the bands. Labels that are known to be `clean` are not doubted."""
    cloud, sizes, _ = sample
    if clean:
        mixed, vote = np.zeros((2, 2), bool), Vote(cloud.codes, 0.0, np.zeros(2, bool))
    else:
        mixed = mixed_classes(contacts, cloud.codes, sizes, _LEAST_ODDS)
        vote = hold_vote(sample, contacts, mixed, workers)
    codes = vote.codes
    voted, grain = cloud._replace(codes=codes), grain_of(cloud, contacts, workers)
    if grain and not mixed.any():
        voted = voted._replace(least_neighbours=neighbours_across(cloud, grain, workers))
        contacts = find_contacts(voted, usual_neighbours(voted), workers)
    borders, gapped = _across_any_gap(voted, contacts, mixed, sizes, workers)
    bands = {
        pair: _band(cloud, codes, border, pair, gapped)
        for pair, border in borders.items()
        if border.close.any()
    }
    return BandSurvey(bands, mixed, vote, grain)


class _Border(NamedTuple):
    """The contacts between two classes, and each one's shortest edge to the other class."""

    contacts: Contacts
    edges: Floats
    close: Flags


def _across_any_gap(
    cloud: LabelledCloud,
    contacts: Contacts,
    mixed: Flags,
    sizes: NDArray[np.int64],
    workers: Workers,
) -> tuple[dict[tuple[int, int], _Border], bool]:
    """Widen the neighbourhoods until the classes touch, and say whether that was needed."""
    usual, earlier = usual_neighbours(cloud), 0
    fewest = float(np.sort(sizes)[-2]) ** (1 - 1 / cloud.dim)  # as along a side of a cube of them
    found: tuple[dict[tuple[int, int], _Border], bool] = {}, False
    for widening in _WIDENINGS:
        contacts = find_contacts(cloud, widening * usual, workers) if widening > 1 else contacts
        borders = dict(_borders(cloud, cloud.codes, contacts, mixed))
        close = sum(np.count_nonzero(border.close) for border in borders.values())
        if close < _NEW_BORDER * earlier:  # the border was merely short, as at a neck
            break
        found = borders, widening > 1
        touching = close > _LEAST_CLOSE * sum(len(border.close) for border in borders.values())
        if mixed.any() or (touching and close >= fewest) or 32 * widening * usual > sizes.sum():
            break
        earlier = int(close) if touching else 0
    return found


def _borders(
    cloud: LabelledCloud, codes: Codes, contacts: Contacts, mixed: Flags
) -> Iterator[tuple[tuple[int, int], _Border]]:
    """Sort the cut edges by the pair of classes that they join."""
    places, ranks = np.nonzero(contacts.unlike(codes))
    partners = contacts.neighbours[places, ranks]
    own, other = codes[contacts.rows[places]], codes[partners]
    keys = np.minimum(own, other).astype(np.int64) * len(mixed) + np.maximum(own, other)
    order = np.argsort(keys, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []:
        pair = divmod(int(keys[group[0]]), len(mixed))
        if not mixed[pair]:
            yield pair, _border(cloud, contacts, places[group], partners[group])


def _border(
    cloud: LabelledCloud, contacts: Contacts, places: NDArray[np.int64], partners: NDArray[np.int32]
) -> _Border:
    """Keep the shortest edge from each place, or the mean of those that tie."""
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    edges = cloud.offsets(cloud.points[contacts.rows[places]], partners)
    lengths = np.sqrt(np.einsum("ij,ij->i", edges, edges))
    ties = lengths < np.repeat(lengths[starts], np.diff(starts, append=len(places))) * (1 + TIE)
    edges = np.add.reduceat(edges * ties[:, None], starts)
    edges /= np.add.reduceat(ties, starts, dtype=float)[:, None]
    contacts = contacts.where(places[starts])
    # On a line, each crossing has a single cut edge, which must not be missed.
    inner = 0.5 ** (1 / cloud.dim) if cloud.dim > 1 else 1.0
    return _Border(contacts, edges, lengths[starts] < contacts.reach * inner)


def _band(
    cloud: LabelledCloud, codes: Codes, border: _Border, pair: tuple[int, int], gapped: bool
) -> Band:
    """Gather the close contacts, shortest edge first, and then their neighbours."""
    contacts, edges = border.contacts.where(border.close), border.edges[border.close]
    lengths = np.sqrt(np.einsum("ij,ij->i", edges, edges))
    # Rounding keeps a lattice's ties, which the coordinates then break.
    depth = np.round((lengths + contacts.reach / 100) / contacts.reach.max(), 7)
    order = np.lexsort((*cloud.points[contacts.rows].T, depth))
    contacts, edges = contacts.where(order), edges[order]

    count = contacts.neighbours.shape[1]
    listed: Integers = np.concatenate([contacts.rows, contacts.neighbours.ravel()])
    rows, first = np.unique(listed, return_index=True)
    close = first < len(edges)
    hosts = np.where(close, first, (first - len(edges)) // count)
    offsets = cloud.offsets(cloud.points[contacts.rows[hosts]], rows)
    distances = np.round(np.einsum("ij,ij->i", offsets, offsets) / contacts.reach[hosts] ** 2, 7)
    order = np.lexsort((*offsets.T, distances, hosts, ~close))
    order = order[np.isin(codes[rows[order]], pair)]
    rows, close, hosts = rows[order], close[order], hosts[order]

    points, given = cloud.points[rows], cloud.codes[rows]
    sides = np.where(codes[rows] == pair[1], 1.0, -1.0)
    signs = np.select([given == pair[1], given == pair[0]], [1.0, -1.0], sides)
    seeds = points[close] + edges * 0.49  # so that the two ends of an edge give different seeds
    spacing = contacts.spacings(cloud.dim)[hosts]
    gapped = gapped and _outreaches_neighbours(cloud, contacts, lengths)
    gap = _gap(lengths, sides[close], float(np.median(spacing)), cloud.dim) if gapped else 0.0
    if gap:
        lengths = np.linalg.norm(edges, axis=1)
        moves = edges * (np.minimum(gap / 2 / lengths, 0.5) * sides[close])[:, None]
        points += moves[hosts] * sides[:, None]
    points, seeds = wrap(points, cloud.domain)[0], wrap(seeds, cloud.domain)[0]
    return Band(
        points,
        signs,
        sides,
        spacing,
        seeds,
        hosts,
        gap,
        on_lattice=2 * len(np.unique(depth)) < len(depth),
    )


def _outreaches_neighbours(cloud: LabelledCloud, contacts: Contacts, lengths: Floats) -> bool:
    """Say if the cut edges are longer than others. Noise in many coordinates lengthens them all."""
    steps = cloud.offsets(cloud.points[contacts.rows], contacts.neighbours[:, 0])
    return bool(np.quantile(lengths, _GAP_QUANTILE) > np.median(np.linalg.norm(steps, axis=1)))


def _gap(lengths: Floats, sides: Floats, spacing: float, dim: int) -> float:
    """Return the width to close, given the shortest cut edges and the sides of their starts."""
    width, counts = np.quantile(lengths, _GAP_QUANTILE), np.unique(sides, return_counts=True)[1]
    # Where the density jumps, chance leaves a gap as wide as the sparse side's spacing.
    by_chance = _LEAST_GAP * spacing * (counts.max() / counts.min()) ** (1 / dim)
    return float(width - _GAP_LEFT * spacing) if width > by_chance else 0.0
