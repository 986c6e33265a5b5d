"""Names for the array types that pass between the parts, and typed forms of two NumPy calls."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | None

#: Gives a kernel's argument one compiled type, whatever array it came from, as mypy's plain `int`.
as_int = cast(Callable[[Any], int], np.int64)


def sums_by(groups: Integers | Flags, amounts: Floats, count: int = 0) -> Floats:
    """Add up the amounts in each group, of which there are at least `count`."""
    return np.bincount(groups, amounts, count).astype(np.float64, copy=False)
