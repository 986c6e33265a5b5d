"""How the length of a border changes with the scale at which it is measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.estimate import Estimate


@dataclass(frozen=True, repr=False)
class LengthCurve:
    """One estimate for each scale. Iterating gives the estimates."""

    estimates: tuple[Estimate, ...]

    @property
    def scales(self) -> Floats:
        """The standard deviations of the blur."""
        return np.array([estimate.scale for estimate in self], float)

    @property
    def values(self) -> Floats:
        """The length or area at each scale."""
        return np.array([estimate.value for estimate in self], float)

    def to_dict(self) -> dict[str, Any]:
        """Return the estimates as `results`, ready for JSON."""
        return {"results": [estimate.to_dict() for estimate in self]}

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def __getitem__(self, index: int) -> Estimate:
        return self.estimates[index]

    def __repr__(self) -> str:
        lines = [f"  scale {estimate.scale:.4g}: {estimate!r}" for estimate in self]
        return "\n".join([f"LengthCurve({len(self)} scales)", *lines])
