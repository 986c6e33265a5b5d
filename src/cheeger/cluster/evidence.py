"""What `n_clusters="auto"` found at each number of clusters."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.results import json_ready


@dataclass(frozen=True, eq=False)
class Evidence:
    """Why `n_clusters="auto"` chose its number, and what else would serve.

    Attributes
    ----------
    chosen : int
        The number with the highest score.
    n_clusters : ndarray of int
        The numbers that were weighed.
    objective_values : ndarray
        The contrast of a quick cut into each.
    scores : ndarray
        How well each would agree with all the others, as an adjusted Rand index, when each of those
        counts by how clearly it stands out. 1 cluster scores 1 if it is chosen, and otherwise 0.
    structure : float or None
        Above 1 where there are clearer clusters than chance would make.
    levels : dict
        The label of each row, by the number of clusters: first the chosen number, and then the
        others that stand out, the clearest first.
    """

    chosen: int
    n_clusters: Integers
    objective_values: Floats
    scores: Floats
    structure: float | None = None
    levels: dict[int, Integers] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, ready for JSON, with only the numbers of the `levels`."""
        return dict(json_ready(vars(self) | {"levels": np.array(list(self.levels), int)}))
