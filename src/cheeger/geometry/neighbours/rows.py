"""A table of features that is read a block at a time, and never copied whole."""

from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers

#: Distances that differ by less than this fraction are tied, and the earlier row comes first. It
#: is well above the rounding that a change of units or origin brings.
TIE = 1e-6


class Rows(NamedTuple):
    """The rows `data[chosen]` of an array of any real type, or of a matrix in compressed rows.

    With `unit`, each is read at length 1, so that the squared distance between two rows is twice
    their cosine distance. A row of zeros stays at the origin.
    """

    data: Any
    chosen: Integers
    unit: bool = False

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.chosen)

    @property
    def width(self) -> int:
        """The number of features."""
        return int(self.data.shape[1])

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are those of a sparse matrix."""
        return not isinstance(self.data, np.ndarray)

    def take(self, part: slice | Integers) -> "Rows":
        """Return some of the rows, without reading them."""
        return self._replace(chosen=self.chosen[part])

    def read(self) -> Any:
        """Return the rows as a new array, or a new sparse matrix, of float64."""
        if self.is_sparse:
            block = self.data[self.chosen].astype(np.float64)
        else:
            block = np.require(self.data[self.chosen], np.float64, ["C", "W", "E"])
        if self.unit:
            lengths = np.sqrt(squared_lengths(block))
            lengths[lengths == 0] = 1
            if self.is_sparse:
                block.data /= np.repeat(lengths, np.diff(block.indptr))
            else:
                block /= lengths[:, None]
        return block


def as_rows(data: Any, unit: bool = False) -> Rows:
    """Return all the rows of a table."""
    return Rows(data, np.arange(data.shape[0]), unit)


def squared_lengths(block: Any) -> Floats:
    """Return the squared length of each row of an array or a sparse matrix."""
    if isinstance(block, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", block, block))
    return np.asarray(block.multiply(block).sum(axis=1)).ravel()
