"""How hard the two-way solver tries."""

from typing import NamedTuple


class Effort(NamedTuple):
    """The settings of one effort. Work is counted, never timed, so that results repeat."""

    trunk: int  # all the runs share the levels with more edge entries than this
    runs: int  # independent multilevel runs above the trunk
    starts: int  # regions grown on the coarsest graph of a run
    generations: int  # rounds of recombining the runs' cuts
    carried: int  # cuts taken back through the trunk, and then down to the points
    cycles: int  # further multilevel cycles on the finest graph
    flows: int  # the most rounds of maximum flow on one level
    flow_width: float  # a flow's band, in multiples of the border, times the mean degree
    band_width: float  # a band of points, in multiples of the cells on the border
    regroup: bool = False  # replace a cloud's cells by clusters that follow the gaps in the sample


EFFORTS = {
    "fast": Effort(20_000, 2, 8, 0, 1, 0, 0, 0.0, 4.0),
    "default": Effort(30_000, 8, 8, 1, 3, 1, 1, 40.0, 5.0),
    "best": Effort(200_000, 32, 12, 8, 4, 3, 2, 80.0, 5.0, regroup=True),
}
