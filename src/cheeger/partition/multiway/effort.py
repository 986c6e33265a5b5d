"""How hard a cut into many parts tries."""

from typing import NamedTuple

from cheeger.partition.multilevel import Schedule


class Effort(NamedTuple):
    """The settings of one effort."""

    schedule: Schedule
    trunk: int  # all the runs share the levels with more vertices than this
    trials: int  # splits and merges tried for each part
    vertices_per_run: int = 600  # a small graph has few cuts worth finding, and gets fewer runs


#: One descent along the basins, for cuts that only inform a choice.
ROUGH = Effort(Schedule(runs=0), trunk=3000, trials=3)
EFFORTS = {
    "fast": Effort(Schedule(runs=1, generations=1), trunk=3000, trials=3),
    "default": Effort(
        Schedule(runs=6, generations=1, parents=8, cycles=1, work=2_000_000), trunk=12_000, trials=5
    ),
    "best": Effort(
        Schedule(runs=24, generations=4, children=3, parents=8, cycles=4, work=10**10),
        trunk=100_000,
        trials=16,
        vertices_per_run=1,
    ),
}
