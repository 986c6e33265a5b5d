"""The voids that a cloud encloses."""

import numpy as np

from cheeger._core.workers import Workers
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.sampling.support import Support

_NEIGHBOURS = 12  # of each ball, through which the balls of one void hang together


def count_holes(support: Support) -> int | None:
    """Count the voids that stay within the cloud's bounding box, or None without a lattice."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not support.has_lattice or not support.even_radius:
        return None
    (centres, radii), tree, workers = support.voids, support.cloud.tree, Workers(1)
    if not len(radii):
        return 0
    among = build_tree(centres, tree.period, workers)
    others, distances = nearest(among, centres, min(_NEIGHBOURS, len(radii)), workers)
    starts, ranks = np.nonzero(distances < radii[:, None] + radii[others])
    links = coo_array((np.ones(len(starts)), (starts, others[starts, ranks])), (len(radii),) * 2)
    count, voids = connected_components(links, directed=False)
    depths = np.minimum(centres - tree.corners[0], tree.corners[1] - centres)
    reaches_out = (depths[:, np.isinf(tree.period)] < radii[:, None] / 2).any(axis=1)
    return int(count - len(np.unique(voids[reaches_out])))
