"""A table of features that is read a block at a time, and never copied whole."""

from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.geometry.sampling import sample_rows


class Rows(NamedTuple):
    """The rows `data[chosen]` of an array of any real type, or of a matrix in compressed rows.

    With `unit`, each is read at length 1, so that the squared distance between two rows is twice
    their cosine distance. A row of zeros stays at the origin. With `dense`, a sparse matrix is read
    as arrays.
    """

    data: Any
    chosen: Integers
    unit: bool = False
    dense: bool = False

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

    def sample(self, size: int) -> "Rows":
        """Return the rows that `sample_of` would take, without reading them."""
        return self.take(sample_rows(self.n, size))

    @property
    def is_plain(self) -> bool:
        """Whether the rows are a whole array of float64 as it stands, which need not be read."""
        is_whole = self.n == self.data.shape[0] and np.array_equal(self.chosen, np.arange(self.n))
        return is_whole and not (self.unit or self.is_sparse) and self.data.dtype == np.float64

    def whole(self) -> Floats:
        """Return dense rows as one array, which may be the caller's own: never write to it."""
        return np.require(self.data if self.is_plain else self.read(), None, ["C", "A", "W", "E"])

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
        return block.toarray() if self.is_sparse and self.dense else block


def as_rows(data: Any, unit: bool = False) -> Rows:
    """Return all the rows of a table."""
    return Rows(data, np.arange(data.shape[0]), unit)


def squared_lengths(block: Any) -> Floats:
    """Return the squared length of each row of an array or a sparse matrix."""
    if isinstance(block, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", block, block))
    return np.asarray(block.multiply(block).sum(axis=1)).ravel()
