"""Telling classes that have a border from classes that are interleaved."""

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags
from cheeger.measure.surface.band.contacts import Contacts
from cheeger.measure.surface.sample import Codes

#: A class with fewer points is too small to be told from noise.
FEWEST_IN_CLASS = 5


def mixed_classes(
    contacts: Contacts, codes: Codes, sizes: NDArray[np.int64], least_odds: float
) -> Flags:
    """Mark the pairs of classes whose points keep to their own kind little more than by chance.

    With labels at random, like pairs multiply to the square of unlike pairs. Two classes have a
    border only if the product is `least_odds` times as large, and significantly so.
    """
    unlike, classes = contacts.unlike(codes), len(sizes)
    own = np.broadcast_to(codes[contacts.rows, None], unlike.shape)[unlike].astype(np.int64)
    pairs = np.bincount(own * classes + codes[contacts.neighbours[unlike]], minlength=classes**2)
    across = pairs.reshape(classes, classes)
    each = contacts.counts().mean() if len(contacts.rows) else 0.0
    like = np.maximum(sizes * each - across.sum(axis=1), 0)
    by_chance = across * across.T / np.maximum(np.maximum.outer(like, like), 1)
    needed = least_odds * by_chance + 3 * np.sqrt(2 * by_chance)  # most pairs are counted twice
    # A class that is scattered among several others owes its like pairs to each of them in part.
    own_kind = like[:, None] * across / np.maximum(across.sum(axis=1, keepdims=True), 1)
    marks: Flags = np.where(like[:, None] < like, own_kind, own_kind.T) < needed
    marks |= marks.T
    marks &= np.minimum.outer(sizes, sizes) >= FEWEST_IN_CLASS
    return marks
