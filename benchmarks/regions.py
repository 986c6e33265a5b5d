"""Regions: volumes beside Voronoi cells, coverage, droplets, real tissue, and the time of a table."""

import math

import numpy as np
from scipy import stats
from scipy.spatial import cKDTree

import cheeger
from benchmarks import scenes
from cheeger import shapes


def scene_volume(scene):
    """Rebuild a scene's shapes from its seed, and integrate the volume of the class True."""
    traits = scene.traits
    rngs, dim, n = np.random.default_rng([1, traits["seed"]]).spawn(5), traits["dim"], traits["n"]
    domain = scenes.make_domain(traits["domain"], dim, n, rngs[1])
    spacing = ((1 + traits["contrast"]) / 2) ** (1 / dim)
    body, _ = scenes.make_shape(traits["shape"], dim, n, domain, spacing, rngs[2])
    places = (2 * stats.qmc.Sobol(dim, seed=0).random_base2(18) - 1) * domain.reach
    inside = body.contains(places[domain.contains(places)])
    return inside.sum() / len(places) * (2 * domain.reach) ** dim


def smooth_shapes(dim):
    """Yield a name, a set in the unit cube, and its volume."""
    axes = np.array([0.4, 0.2, 0.3][:dim])
    ball = math.pi * (4 / 3) ** (dim - 2)
    yield "Ball", shapes.Ball(dim, 0.3), ball * 0.3**dim
    yield "Ellipsoid", shapes.Ellipsoid(dim, axes, 0.5), ball * axes.prod()
    for petals in (3, 5):
        flower = shapes.Flower(dim, 0.3, 0.25, petals)
        yield f"Flower, {petals} petals", flower, flower.volume


def beside_voronoi(repeats=8):
    for dim, n in ((2, 5000), (3, 20_000)):
        nodes, box = stats.qmc.Sobol(dim, seed=0).random_base2(19), cheeger.Box(0, 1)
        for name, shape, truth in smooth_shapes(dim):
            errors = []
            for seed in range(100, 100 + repeats):
                points, labels = shape.sample(n, rng=seed)
                ours = cheeger.regions(points, labels, domain=box, n_jobs=1).volume(True).value
                # Only the nodes that the cells misplace count, so the quadrature adds little.
                near = nodes[np.abs(shape.level(nodes)) < np.inf]
                misplaced = (
                    labels[cKDTree(points).query(near)[1]].sum() - shape.contains(near).sum()
                )
                errors.append([ours / truth - 1, misplaced / len(nodes) / truth])
            ours, cells = 100 * np.sqrt(np.mean(np.square(errors), axis=0))
            yield name, dim, ours, cells, ours / cells


def droplets(seed, spacing_jitter=None):
    """Droplets of radius 4 to 8 spacings, across the faces of a periodic cube."""
    rng, side = np.random.default_rng(seed), 40
    points = rng.uniform(0, side, (side**3, 3))
    centres = np.array([[0, 0, 0], [20, 20, 0], [20, 0, 20], [0, 20, 20]]) + rng.uniform(
        -2, 2, (4, 3)
    )
    radii = np.array([8, 6.5, 5, 4])
    offsets = (points[:, None] - centres + side / 2) % side - side / 2
    labels = (np.linalg.norm(offsets, axis=2) < radii).any(axis=1)
    return points, labels, cheeger.Box(0, side, periodic=True), radii
