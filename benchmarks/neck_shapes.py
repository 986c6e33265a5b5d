"""Bodies of revolution with a throat of known radius, at any angle and off centre."""

import numpy as np
from scipy.stats import special_ortho_group

#: The radius at a distance along the axis, both in radii of the throat.
PROFILES = {
    "pipe": lambda t: np.where(np.abs(t) < 1, 1, 2.2),
    "hourglass": lambda t: np.sqrt(1 + t**2),
    "slow waist": lambda t: 1.5 - 0.5 * np.cos(t * np.pi / 2.5),
    "two balls": lambda t: np.sqrt(np.maximum(4 - (np.abs(t) - 3**0.5) ** 2, 0)),
    "hole in a plate": lambda t: np.where(np.abs(t) < 0.25, 1, 2.2),
    "funnel": lambda t: 1 + np.where(t < 0, -0.15 * t, 0.6 * t),
}
LENGTH, WIDTH = 2.5, 2.8  # half of each, in radii


class Body:
    def __init__(self, profile, radius, rng, dim=3, upright=False):
        self.profile, self.radius, self.dim = PROFILES[profile], radius, dim
        self.frame = np.eye(dim) if upright else special_ortho_group.rvs(dim, random_state=rng)
        self.half = np.hypot(LENGTH, WIDTH) * radius + 2
        self.centre = self.half + rng.random(dim)
        self.section = np.pi * radius**2 if dim == 3 else 2 * radius

    def along(self, places):
        return (places - self.centre) @ self.frame[0] / self.radius

    def contains(self, places):
        across = np.linalg.norm((places - self.centre) @ self.frame[1:].T, axis=-1) / self.radius
        along = self.along(places)
        return (np.abs(along) < LENGTH) & (across < self.profile(along))

    def ends(self, places):
        return self.along(places) < 0.6 - LENGTH, self.along(places) > LENGTH - 0.6

    def voxels(self, spacing=1.0):
        """Return the mask, the source and the sink."""
        axes = [np.arange(0, 2 * self.half, side) for side in np.broadcast_to(spacing, self.dim)]
        places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return self.contains(places), *self.ends(places)

    def solid(self, rng):
        """Return independent points at a spacing of 1, the source and the sink."""
        points = rng.uniform(0, 2 * self.half, (int((2 * self.half) ** self.dim), self.dim))
        points = points[self.contains(points)]
        return points, *self.ends(points)

    def surface(self, rng):
        """Return the same for the wall alone, which must be smooth."""
        along = np.linspace(-LENGTH, LENGTH, 2001)
        radii = self.profile(along)
        areas = np.cumsum(2 * np.pi * radii * np.hypot(np.gradient(along), np.gradient(radii)))
        count = int(areas[-1] * self.radius**2)
        along = np.interp(rng.uniform(0, areas[-1], count), areas, along)
        turn = self.profile(along) * np.exp(2j * np.pi * rng.random(count))
        points = np.column_stack([along, turn.real, turn.imag]) * self.radius @ self.frame
        return points + self.centre, *self.ends(points + self.centre)

    def mesh(self, rng):
        """Return vertices, the source, the sink and triangles, in rows that spiral round."""
        around = int(2 * np.pi * self.radius)
        steps = np.arange(int(2 * LENGTH * self.radius) * around)
        along = LENGTH * (2 * steps / len(steps) - 1)
        angles = 2 * np.pi * (steps + rng.uniform(-0.2, 0.2, len(steps))) / (around + 0.5)
        along += 0.3 * np.sin(angles) * (1 - (along / LENGTH) ** 2)  # no row follows the throat
        turn = self.profile(along) * np.exp(1j * angles)
        points = np.column_stack([along, turn.real, turn.imag]) * self.radius @ self.frame
        first = steps[: -around - 1, None]
        faces = np.vstack(
            [first + np.array(each) for each in ([0, 1, around + 1], [0, around + 1, around])]
        )
        return points + self.centre, *self.ends(points + self.centre), faces
