"""What a regular sample, such as a lattice or a liquid, does to the sums over its neighbours.

The rescaling takes the points for independent. Regular ones lie in shells around each other, so a
ball holds more or fewer of them than its volume says. A smooth kernel still gives their density.
"""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.kernels import Kernel, ball_volume
from cheeger.geometry.pairs.sums import Sites, pair_sums
from cheeger.geometry.sampling import sample_of
from cheeger.measure.graph_cut.stencil import Stencil

_PROBES = 1024  # regular neighbourhoods differ so little that these fix their mean to 0.2%


def _smooth(t: Floats) -> Floats:
    return (1 - t * t) ** 2


def overcount(ends: Floats, sites: Sites, stencil: Stencil, workers: Workers) -> float:
    """Return the factor by which the tally would overstate a known gradient around some `ends`."""
    assert stencil.surroundings is not None
    (ball, probe, _), edges, dim = stencil.surroundings, stencil.edges, stencil.dim
    points = sample_of(ends, _PROBES)
    centres = Sites(points, *np.ones((2, len(points))))
    # Volumes are in units of the edges' ball.
    smooth = pair_sums(centres, sites, probe._replace(kernel=Kernel(_smooth)), workers).mass
    densities = smooth * (dim + 2) * (dim + 4) / 8 * (edges.radius / probe.radius) ** dim
    by_length = Kernel(lambda t: t * edges.kernel.profile(t), edges.kernel.support)
    lengths = pair_sums(centres, sites, edges._replace(kernel=by_length), workers).mass
    per_density = edges.kernel.surface_tension(dim) * dim / (2 * ball_volume(dim - 1))
    counts = pair_sums(centres, sites, ball, workers).mass - 1 + stencil.lens_share
    volumes = (ball.radius / edges.radius) ** dim / counts
    return float(np.mean(volumes**2 * densities * lengths / per_density))
