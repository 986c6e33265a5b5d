"""A clustering, and what can be asked of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cheeger._core.arrays import Flags, Integers
from cheeger._core.results import json_ready
from cheeger._core.workers import Workers
from cheeger.cluster.evidence import Evidence
from cheeger.cluster.sources import Labeller


@dataclass(frozen=True, eq=False)
class Clustering:
    """What `find_clusters` finds, by rows of its input. `CheegerClustering` describes each part."""

    labels: Integers
    set_aside: Flags
    objective: str
    value: float
    n_neighbors: int | None
    evidence: Evidence | None
    labeller: Labeller

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    def predict(self, data: Any, workers: Workers) -> Integers:
        """Label the rows of a table from `as_table`, as wide as the one that was clustered."""
        return self.labeller.label(data, np.arange(data.shape[0]), workers).astype(np.int64)

    def to_dict(self) -> dict[str, Any]:
        """Return a summary that is ready for JSON."""
        summary = {
            "value": self.value,
            "objective": self.objective,
            "n_clusters": self.n_clusters,
            "sizes": np.bincount(self.labels),
            "n": len(self.labels),
            "n_neighbors": self.n_neighbors,
            "set_aside": np.count_nonzero(self.set_aside),
            "evidence": self.evidence and self.evidence.to_dict(),
        }
        return dict(json_ready(summary))
