"""How hard the two-way solver tries."""

from typing import NamedTuple

from cheeger.graph.csr import Graph


class Effort(NamedTuple):
    """The settings of one effort. Work is counted, never timed, so that results repeat."""

    trunk: int  # all the runs share the levels with more edge entries than this
    runs: int  # independent multilevel runs above the trunk
    starts: int  # regions grown on the coarsest graph of a run
    generations: int  # rounds of recombining the runs' cuts
    carried: int  # the most cuts that are taken back through the trunk, and down to the points
    cycles: int  # the most further multilevel cycles on the finest graph
    work: int  # the edge entries that the carried cuts may cover on a level, and the cycles too
    flows: int  # the most rounds of maximum flow on a level
    flow_width: float  # a flow's band, in multiples of the border, times the mean degree
    band_width: float  # a band of points, in multiples of the cells on the border
    band_work: float  # all the bands of points together, in multiples of the largest allowed
    regroup: bool = False  # replace a cloud's cells by clusters that follow the gaps in the sample

    def affords(self, graph: Graph) -> int:
        """Return how many times `work` covers a graph."""
        return self.work // (len(graph.neighbours) + 1)


EFFORTS = {
    "fast": Effort(10_000, 2, 8, 0, 1, 0, 0, 1, 20.0, 3.0, 0.0),
    "default": Effort(30_000, 6, 8, 0, 3, 2, 500_000, 1, 40.0, 6.0, 0.4),
    "best": Effort(200_000, 40, 12, 3, 12, 6, 12_000_000, 2, 70.0, 6.0, 5.5, regroup=True),
}
