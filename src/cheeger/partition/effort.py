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


# Tuned on uniform and uneven clouds, meshes and networks.
_FAST = Effort(
    trunk=10_000,
    runs=2,
    starts=8,
    generations=0,
    carried=1,
    cycles=0,
    work=0,
    flows=1,
    flow_width=20,
    band_width=3,
    band_work=0,
)
_DEFAULT = _FAST._replace(
    trunk=30_000,
    runs=6,
    carried=3,
    cycles=2,
    work=500_000,
    flow_width=50,
    band_width=6,
    band_work=0.4,
)
_BEST = Effort(
    trunk=200_000,
    runs=40,
    starts=12,
    generations=3,
    carried=12,
    cycles=6,
    work=12_000_000,
    flows=2,
    flow_width=70,
    band_width=6,
    band_work=5.5,
    regroup=True,
)
EFFORTS = {"fast": _FAST, "default": _DEFAULT, "best": _BEST}
