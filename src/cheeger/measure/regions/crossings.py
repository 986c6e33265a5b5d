"""Where a border crosses the step from one pixel's centre to the next.

Every vertex of a ring or a surface lies on such a step, and slides only along it. Each centre thus
stays on its own side, and no border can cross itself or another.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger.measure.masks.face_bits import Indices

#: Marks the space beyond the grid, as `MISSING` marks a pixel in no piece.
FRAME = -2

# A crossing lies at most this far from the middle of its step, so that no two of them coincide.
_MOST_OFFSET = 0.49

# Each round moves a vertex two thirds of the way to the mean of its neighbours. Together they
# spread it over two or three pixels, as the windows of `mask_perimeter` do.
_ROUNDS, _PULL = 10, 2 / 3


class Crossings(NamedTuple):
    """Steps out of a piece: from a pixel, whose indices are a row, in an `outward` direction.

    `owners` has the pixel's piece, and `others` that of the next pixel, or `MISSING` or `FRAME`.
    """

    pixels: Indices
    outward: Indices
    owners: Integers
    others: Integers

    def places(self, offsets: Floats) -> Floats:
        """Return the crossings in pixels from the grid's corner, `offsets` past their middles."""
        places: Floats = self.pixels + 0.5 + self.outward * (0.5 + offsets[:, None])
        return places

    def steps(self, shape: tuple[int, ...]) -> Indices:
        """Return a number for each step, which is the same from either end."""
        lower = self.pixels + np.minimum(self.outward, 0) + 1
        axes = np.abs(self.outward).argmax(axis=1)
        return np.asarray(np.ravel_multi_index((axes, *lower.T), (len(shape), *np.add(shape, 1))))


def snapped(offsets: Floats) -> Floats:
    """Limit offsets, and round them to binary fractions, which both sides add up alike."""
    return np.rint(np.clip(offsets, -_MOST_OFFSET, _MOST_OFFSET) * 256) / 256


def smoothing_offsets(places: Floats, outward: Indices, links: Integers, fixed: Flags) -> Floats:
    """Return the offsets that turn a staircase into a smooth border.

    Each vertex is averaged with those that it has `links` to, which are listed both ways. That
    also shrinks every bend, so the local mean of the moves is taken back, as in Vollmer, Mencl and
    Müller's "Improved Laplacian smoothing of noisy surface meshes".
    """
    from scipy import sparse

    tails, heads = links.T
    pulls = np.where(fixed, 0, _PULL)
    shares = (pulls / np.bincount(tails, minlength=len(places)).clip(1))[tails]
    average = sparse.csr_array((shares, (tails, heads)), (len(places),) * 2)
    average += sparse.diags_array(1 - pulls)

    def smoothed(values: Floats) -> Floats:
        for _ in range(_ROUNDS):
            values = average @ values
        return values

    # The faces of a staircase add up to the normal of the slope that it stands for.
    normals = smoothed((outward * ~fixed[:, None]).astype(float))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    heights = np.einsum("ij,ij->i", smoothed(places) - places, normals)
    heights -= smoothed(heights)
    # A step that grazes the border says little about it: this is 1 / cosine, but never over 4.
    cosines = np.einsum("ij,ij->i", normals, outward).clip(0)
    return snapped(heights * cosines / (cosines**2).clip(1 / 16))
