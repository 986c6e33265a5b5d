"""Telling flipped labels from true ones, by their neighbours."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.band.contacts import Contacts, away_from, find_contacts
from cheeger.measure.surface.sample import Codes, LabelledCloud, PreparedSample

# The expected number of flipped labels that the first vote may leave, and that may then pass for
# the core of a region.
_SURVIVING_FLIPS, _FALSE_CORES = 0.3, 1e-3
_VOTES = 4  # each peels a layer off a cluster of flips
_MINORITY = 0.45  # of its neighbours; a point that more agree with is never outvoted
_FINE_GRAINED = 0.2  # with this share of unlike neighbours, a class has true islands of that size
_SCATTERED = 0.55  # the same share in a clump of about six points
_NOISY = 0.08  # above this flip rate, a vote needs more neighbours than the usual
_MINGLED = 0.02  # a share of the points, well above what a vote wears off a sharp border
_REDRAWN = 0.2  # the share of changed labels from which the borders are the vote's own making
_LONGEST_ARM = 12  # steps from neighbour to neighbour, by which a region reaches out from its core
# In reaches: a point is one-sided if no neighbour is further behind it than the first, and its
# backers are looked for at the second.
_ONE_SIDED, _BEHIND = 0.4, 4.0
# The least and the most spacings to which a lone point passes for a sliver of a region beyond a
# wall, and the share of the cloud that may lie so deep. A thicker one would hold more points.
_SLIVER, _BY_CHANCE = (0.5, 1.5), 0.04
_BACKERS = 4
_ROWS_AT_ONCE = 1 << 15


class Vote(NamedTuple):
    """The labels after a vote, and the share that were flipped.

    A class is `scattered` if, in places at least, it is too finely mixed to have a shape.
    """

    codes: Codes
    flip_rate: float
    scattered: Flags


def hold_vote(sample: PreparedSample, contacts: Contacts, mixed: Flags, workers: Workers) -> Vote:
    """Correct the labels that seem flipped. `mixed[a, b]` marks classes interleaved in earnest."""
    cloud, sizes, _ = sample
    given, total = cloud.codes, int(sizes.sum())
    voters = _without_sparse_sides(cloud, contacts, workers)
    lone = _lone_points(given, voters, mixed)
    # Flips fall anywhere, so lone points that are far less often inland than others are slivers.
    inland, lone_inland = ~_against_walls(sample, voters), ~_against_walls(sample, lone)
    if len(lone.rows) and lone_inland.mean() <= inland.mean() / 3:
        voters, lone = voters.where(inland), lone.where(lone_inland)
    # A point among unanimous neighbours differs from them as often as any label is wrong.
    flip_rate = len(lone.rows) / max(len(lone.rows) + total - len(voters.rows), 1)
    if flip_rate > _NOISY:
        wider = find_contacts(cloud, 3 * contacts.neighbours.shape[1], workers)
        voters = _without_sparse_sides(cloud, wider, workers)
    codes = _outvote(voters, given, flip_rate, sizes) if flip_rate else given
    scattered = scattered_classes(voters, given, codes, sizes)
    changed = codes != given
    outvoted = np.count_nonzero(~mixed[given[changed], codes[changed]]) / total
    # Flips fall evenly, so far more losers than lone points come from a zone where classes mingle.
    scattered |= outvoted > 2 * flip_rate + _MINGLED
    scattered |= np.count_nonzero(changed) > _REDRAWN * total
    # Few neighbourhoods are unanimous among many flips, so the vote then counts them better.
    return Vote(codes, outvoted if flip_rate > _NOISY else flip_rate, scattered)


def _without_sparse_sides(cloud: LabelledCloud, contacts: Contacts, workers: Workers) -> Contacts:
    """Drop the contacts that are outnumbered only because the density jumps at the border.

    Such a point has all its neighbours on one side, and its own class on the other.
    """
    kept = np.ones(len(contacts.rows), bool)
    like = contacts.counts() - contacts.unlike(cloud.codes).sum(axis=1)
    outnumbered = np.flatnonzero(like <= _MINORITY * contacts.counts())
    for part in chunks(len(outnumbered), _ROWS_AT_ONCE):
        kept[outnumbered[part]] = ~_backed(cloud, contacts.where(outnumbered[part]), workers)
    return contacts.where(kept)


def _backed(cloud: LabelledCloud, contacts: Contacts, workers: Workers) -> Flags:
    points, reach = cloud.points[contacts.rows], contacts.reach
    offsets = cloud.offsets(points[:, None], contacts.neighbours)
    back = away_from(offsets)
    against = np.einsum("ikd,id->ik", offsets, back) * contacts.unlike(cloud.codes)
    marks: Flags = against.max(axis=1) < _ONE_SIDED * reach
    behind = wrap((points + _BEHIND * reach[:, None] * back)[marks], cloud.domain)[0]
    backers, distances = nearest(cloud.tree, behind, _BACKERS, workers)
    # Nearer backers are no sparser than its neighbours; further ones are not behind it at all.
    spread = distances[:, -1] / reach[marks]
    agreeing = cloud.codes[backers] == cloud.codes[contacts.rows[marks], None]
    marks[marks] = (agreeing.sum(axis=1) >= _BACKERS - 1) & (spread > 1) & (spread < _BEHIND)
    return marks


def _lone_points(codes: Codes, contacts: Contacts, mixed: Flags) -> Contacts:
    """Return the points whose neighbours are all of one other class."""
    alone = contacts.where(contacts.unlike(codes).sum(axis=1) == contacts.counts())
    around, own = codes[alone.neighbours], codes[alone.rows]
    unanimous = ((around == around[:, :1]) | (around == own[:, None])).all(axis=1)
    return alone.where(unanimous & ~mixed[own, around[:, 0]])


def _against_walls(sample: PreparedSample, contacts: Contacts) -> Flags:
    """Mark the points that may be all that shows of a region beyond a wall."""
    depths = sample.walls.depths(sample.cloud.points[contacts.rows]).min(axis=(0, 2))
    # In a large cloud, a flip is unlikely to fall even in a thicker layer.
    thickness = _BY_CHANCE / (2 / np.ptp(sample.cloud.tree.corners, axis=0)).sum()
    marks: Flags = depths < np.clip(
        thickness, *np.outer(_SLIVER, contacts.spacings(sample.cloud.dim))
    )
    return marks


def _outvote(contacts: Contacts, codes: Codes, flip_rate: float, sizes: Integers) -> Codes:
    """Give each point that too few neighbours agree with the class that most of them have."""
    count = contacts.neighbours.shape[1]
    flips, given, codes = flip_rate * int(sizes.sum()), codes, codes.copy()
    too_few = min(_most_flipped(count, flip_rate, _SURVIVING_FLIPS / flips), _MINORITY * count)
    for vote in range(_VOTES):
        # Later votes are more lenient, lest they wear a small region away.
        share = 1 - max(too_few - min(vote, 1), 0) / count
        losers = _outnumbered(contacts, codes, share)
        if not len(losers.rows):
            break
        codes[losers.rows] = _winners(losers, codes)
    by_chance = min(_most_flipped(count, flip_rate, _FALSE_CORES / flips), 0.75 * count)
    islands = _coreless(contacts, codes, by_chance / count)
    coarse = _exposure(contacts, given, codes, sizes) < _FINE_GRAINED
    islands = islands.where(coarse[codes[islands.rows]])
    codes[islands.rows] = _winners(islands, codes)
    return codes


def scattered_classes(contacts: Contacts, given: Codes, voted: Codes, sizes: Integers) -> Flags:
    """Mark the classes that lie in clumps of no more than a few points."""
    return _exposure(contacts, given, voted, sizes) > _SCATTERED


def _exposure(contacts: Contacts, given: Codes, voted: Codes, sizes: Integers) -> Floats:
    """Return the share of each class's neighbours that are of another class, after a vote."""
    own, classes = voted[contacts.rows], len(sizes)
    gained = np.bincount(own, None, classes) - np.bincount(given[contacts.rows], None, classes)
    unlike = np.bincount(own, contacts.unlike(voted).sum(axis=1), classes)
    shares: Floats = unlike / np.maximum((sizes + gained) * contacts.neighbours.shape[1], 1)
    return shares


def _winners(losers: Contacts, codes: Codes) -> Codes:
    """Return the median of the other classes around: the commonest, if one has a majority."""
    unlike = losers.unlike(codes)
    around = np.sort(np.where(unlike, codes[losers.neighbours], np.iinfo(np.int32).max), axis=1)
    winners: Codes = around[np.arange(len(around)), (unlike.sum(axis=1) - 1) // 2]
    return winners


def _outnumbered(contacts: Contacts, codes: Codes, share: float) -> Contacts:
    """Return the contacts that have unlike neighbours, and at least this share of them."""
    unlike = contacts.unlike(codes).sum(axis=1)
    return contacts.where((unlike > 0) & (unlike >= share * contacts.counts()))


def _coreless(contacts: Contacts, codes: Codes, by_chance: float) -> Contacts:
    """Return the islands in which no point has more than a chance share of like neighbours."""
    weak = _outnumbered(contacts, codes, 1 - by_chance)
    cored = np.ones(len(codes), bool)
    cored[weak.rows] = False
    for _ in range(_LONGEST_ARM):
        joined = np.any(cored[weak.neighbours] & ~weak.unlike(codes), axis=1)
        cored[weak.rows[joined]] = True
        weak = weak.where(~joined)
        if not joined.any():
            break
    return weak


def _most_flipped(count: int, flip_rate: float, chance: float) -> int:
    """Return the most flipped neighbours that a point has, but for the given chance."""
    beyond = 1.0
    for most in range(count):
        beyond -= math.comb(count, most) * flip_rate**most * (1 - flip_rate) ** (count - most)
        if beyond < chance:
            return most
    return count
