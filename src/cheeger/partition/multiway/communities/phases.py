"""The phases of a multilevel search for contrast or modularity."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from cheeger._core.arrays import Floats, Integers
from cheeger.graph.csr import Graph, Indices, contract, renumbered
from cheeger.partition.coarsen import Ladder, Level
from cheeger.partition.multilevel import Refiner
from cheeger.partition.multiway.communities.agglomeration import Agglomeration
from cheeger.partition.multiway.communities.moves import move_vertices, new_sweep
from cheeger.partition.multiway.communities.objective import (
    NO_CENTROIDS,
    NO_FEATURES,
    Goal,
    Prices,
    appraise,
    mean_features,
)
from cheeger.partition.multiway.parts import Parts, as_parts
from cheeger.partition.multiway.phases import Partition

_COARSE_PER_PART, _LEAST_COARSE = 4, 60  # vertices; coarsening stops at their sum
# At this price on Σp^1.5, times the root of that number, a vertex joins a group of the coarsest
# size if they share 7.5% of its weight. The price halves at each level that keeps the second share
# of its vertices, and at the third nothing is left to gather.
_FIRST_PRICE, _STALLED, _LEAST_PRICE = 0.1, 0.8, 1e-3
_GATHERING_PASSES, _REFINING_PASSES = 4, 6  # within blocks, one pass of gathering serves


class Communities(NamedTuple):
    """The `Phases` for a `goal`, which merge the coarsest graph's vertices so many `starts` times.

    The `features` are those of one graph: the coarsest for `start`, and the given one for `score`.
    """

    goal: Goal
    starts: int
    features: Floats = NO_FEATURES
    work: float = np.inf  # the coarsest graph's edges that the starts cover, over the finest's

    @property
    def refiners(self) -> tuple[Refiner[Partition], ...]:
        """Moves alone."""
        return (self._moves,)

    def ladder(self, graph: Graph, rng: Generator, blocks: Integers | None) -> Ladder:
        """Gather vertices as the Louvain method does, until there are a few for each part."""
        ladder, fewest = Ladder(graph, []), _COARSE_PER_PART * self.goal.k + _LEAST_COARSE
        prices = Prices(1.0, 0.0, 0.0, _FIRST_PRICE * fewest**0.5, 0.0)
        if self.goal.k == 0:
            fewest, prices = 0, Prices(1.0, 0.0, self.goal.resolution, 0.0, 0.0)
        while fewest < _STALLED * graph.n and len(graph.weights):
            parts, spare = _single_vertices(graph), graph.n - fewest
            sweep = new_sweep(graph, rng, blocks)
            for _ in range(_GATHERING_PASSES if blocks is None else 1):
                spare = move_vertices(graph, prices, parts, NO_CENTROIDS, sweep, spare)[1]
            count = fewest + spare
            if count == graph.n and prices.power < _LEAST_PRICE:
                break
            if count > _STALLED * graph.n:
                prices = prices._replace(power=prices.power / 2)
            if count < graph.n:
                groups = renumbered(parts.labels)
                graph = contract(graph, groups, count)
                ladder.levels.append(Level(graph, groups))
                blocks = None if blocks is None else blocks[parts.members > 0]
        return ladder

    def on_top_of(self, ladder: Ladder) -> "Communities":
        """Return these phases with the features of a ladder's top, and the starts that it affords.

        Where most edges join clusters, the top keeps them, and each start is dear.
        """
        starts = min(
            self.starts, self.work * len(ladder.graph.weights) / (len(ladder.top.weights) + 1)
        )
        phases = self._replace(starts=max(int(starts), min(self.starts, 1)))
        if self.features.size == 0:
            return phases
        means = mean_features(ladder.graph, self.features, ladder.owners(), ladder.top.counts)
        return phases._replace(features=means)

    def start(self, graph: Graph, labels: Integers | None, rng: Generator) -> Partition:
        """Merge the vertices in several ways, or split and merge the parts of the best so far.

        If the number of parts is free, the ladder has gathered all that gain by it.
        """
        found = np.arange(graph.n) if labels is None or self.goal.k == 0 else labels
        if self.goal.k and self.starts:
            merging = Agglomeration(graph, self.features, found, rng)
            lowest, found = merging.down_to(self.goal, by_ratio=True), merging.labels
            for turn in range(1, self.starts + (labels is not None)):
                merging = Agglomeration(graph, self.features, np.arange(graph.n), rng)
                if labels is not None or turn > 1:
                    merging.within(found, self.goal, int(self.goal.k * rng.uniform(1.3, 2.5)) + 1)
                if (value := merging.down_to(self.goal, by_ratio=turn % 2 == 0)) < lowest:
                    lowest, found = value, merging.labels
        return Partition(as_parts(graph, found, int(found.max()) + 1), np.ones(graph.n, bool))

    def project(self, graph: Graph, coarse: Partition, groups: Indices) -> Partition:
        """Give each vertex the part of its group."""
        return coarse.projected(groups)

    def labels(self, state: Partition) -> Indices:
        """Return the part of each vertex."""
        return state.parts.labels

    def score(self, graph: Graph, state: Partition) -> float:
        """Return the objective, fines included."""
        parts = state.parts
        means = mean_features(graph, self.features, parts.labels, parts.counts)
        return appraise(self.goal, parts, means)[0]

    def _moves(self, graph: Graph, state: Partition, rng: Generator) -> Partition:
        """Follow the graph alone: features would flatten the borders, as they do for k-means."""
        sweep, spare = new_sweep(graph, rng), 0 if self.goal.k else graph.n
        for _ in range(_REFINING_PASSES):
            prices = appraise(self.goal, state.parts, NO_FEATURES)[1]
            if move_vertices(graph, prices, state.parts, NO_CENTROIDS, sweep, spare)[0] == 0:
                break
        return state


def _single_vertices(graph: Graph) -> Parts:
    labels, members = np.arange(graph.n, dtype=np.int32), np.ones(graph.n, np.int32)
    return Parts(labels, np.zeros(graph.n), graph.sizes.copy(), graph.counts.copy(), members)
