"""Connected pieces, by flooding from pixel to pixel."""

import numpy as np


def pieces(image, periodic):
    """Return the set of pieces, each a frozen set of pixels."""
    left, found = set(np.ndindex(image.shape)), set()
    while left:
        members = [left.pop()]
        for pixel in members:
            for step in np.vstack([np.eye(image.ndim, dtype=int), -np.eye(image.ndim, dtype=int)]):
                near = pixel + step
                near = tuple(np.where(periodic, near % image.shape, near).tolist())
                if near in left and image[near] == image[pixel]:
                    left.remove(near)
                    members.append(near)
        found.add(frozenset(members))
    return found
