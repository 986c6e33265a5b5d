"""How hard a cut in two tries."""

from typing import NamedTuple

from cheeger.partition.multilevel import Schedule


class Effort(NamedTuple):
    """The settings of one effort."""

    schedule: Schedule
    trunk: int  # all the runs share the levels with more edge entries than this
    network_trunk: int  # the same around an expanding core, where more runs find little more
    starts: int  # regions grown on the coarsest graph of a run
    flows: int  # the most rounds of maximum flow on a level
    flow_width: float  # a flow's band, in multiples of the border, times the mean degree
    band_width: float  # a band of points, in multiples of the cells on the border
    band_work: float  # all the bands of points together, in multiples of the largest allowed
    follow_gaps: bool = False  # replace a cloud's cells by clusters that follow the sample's gaps
    flows_from: int = 0  # coarse levels with fewer vertices get no flows


# Tuned on uniform and uneven clouds, meshes and networks.
EFFORTS = {
    "fast": Effort(
        Schedule(runs=2),
        trunk=10_000,
        network_trunk=4000,
        starts=8,
        flows=1,
        flow_width=20,
        band_width=3,
        band_work=0,
    ),
    "default": Effort(
        Schedule(runs=6, carried=3, cycles=2, work=500_000),
        trunk=30_000,
        network_trunk=4000,
        starts=8,
        flows=1,
        flow_width=50,
        band_width=4,
        band_work=0.25,
    ),
    "best": Effort(
        Schedule(runs=40, generations=3, children=4, carried=12, cycles=6, work=12_000_000),
        trunk=200_000,
        network_trunk=200_000,
        starts=12,
        flows=2,
        flow_width=70,
        band_width=6,
        band_work=5.5,
        follow_gaps=True,
    ),
}
