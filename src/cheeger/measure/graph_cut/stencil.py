"""The neighbourhoods in which a tally looks around each point."""

from typing import NamedTuple

from cheeger._core.arrays import Floats
from cheeger.geometry.kernels import INDICATOR
from cheeger.geometry.pairs.sums import Neighbourhood
from cheeger.geometry.walls import Walls
from cheeger.measure.graph_cut.caps import cap_share
from cheeger.measure.graph_cut.radius import Survey

_DENSITY_DEGREE = 30  # a count of so many is rarely near zero, even where the density is a third
# The rim is looked for among so many neighbours, which are at most this share of the cloud, and in
# a ball this much wider than the density's: chance then suggests only rims too far off to matter.
_PROBE_DEGREE, _PROBE_SHARE, _PROBE_MARGIN = 150, 0.1, 1.25


class Surroundings(NamedTuple):
    """Density is counted in the `ball`. The cloud ends at `walls`, or at a rim in the `probe`."""

    ball: Neighbourhood
    probe: Neighbourhood
    walls: Walls


class Stencil(NamedTuple):
    """The graph's `edges`, and the `surroundings` that are allowed for, if any.

    Unless the sample is `uniform`, each edge is weighted by the volumes that its ends stand for. A
    tile cannot judge the `density_jump` of the whole cloud, and is given it as `jump`.
    """

    edges: Neighbourhood
    dim: int
    uniform: bool
    surroundings: Surroundings | None = None
    regular: bool = False
    jump: float | None = None

    @property
    def edge_width(self) -> float:
        """The radius of the ball whose caps have the same shares as a point's cut edges.

        That ball has one more dimension, since each slice counts by how far it reaches across.
        """
        return self.edges.radius * self.edges.kernel.width(self.dim)

    @property
    def lens_share(self) -> float:
        """Half of the share of a ball that it has in common with that at an edge's other end.

        Those common points raise the mean of 1 / (the product of the balls' counts) by as much as
        adding this to each count lowers it.
        """
        assert self.surroundings is not None
        mean_length = self.edges.radius * self.edges.kernel.mean_length(self.dim)
        return float(cap_share(mean_length / 2 / self.surroundings.ball.radius, self.dim))

    @property
    def reach(self) -> float:
        """How far from the border a point can matter."""
        return self.edges.reach + (self.surroundings.probe.reach if self.surroundings else 0)

    @property
    def halo(self) -> float:
        """How far from a point the others can bear on its influence."""
        balls = 2 * self.surroundings.ball.reach if self.surroundings else 0
        return max(self.reach, self.edges.reach + balls)


def surroundings_of(edges: Neighbourhood, cloud: Survey, n: int, walls: Walls) -> Surroundings:
    """Size the balls for a cloud of `n` points."""
    ball = _ball(max(cloud.radius_at(_DENSITY_DEGREE), edges.reach), edges.period)
    wide = cloud.radius_at(min(_PROBE_DEGREE, _PROBE_SHARE * n))
    return Surroundings(ball, _ball(max(wide, _PROBE_MARGIN * ball.radius), edges.period), walls)


def _ball(radius: float, period: Floats) -> Neighbourhood:
    radius = min(radius, period.min() / 2)
    return Neighbourhood(INDICATOR, radius, radius, period)
