"""Fit the constants of a cloud's edge: `python -m benchmarks.calibration.support`, in a minute.

Points fill balls of known radius. The depth of the true sphere within the inferred support is the
error in the edge's place. Each constant is set so that this error has no mean, under the processes
that it speaks of, and what is left gives the standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import newton

from benchmarks import scenes
from cheeger import Sample, boundary
from cheeger._core.workers import Workers
from cheeger.measure.surface import free
from cheeger.sampling import support, volume

#: By dimension, the balls' radii in spacings, and the number of balls of each.
_BALLS = {
    1: ((100, 300), 150),
    2: ((12, 25, 50), 5),
    3: ((7, 11), 3),
    4: ((5, 7), 2),
    5: ((4, 5), 2),
}
_SPOTS = 400  # on each sphere
_ORDERED = ("jittered", "hex", "hardcore")


class Ball(NamedTuple):
    """A sample with a spacing of 1, and places on its true edge."""

    sample: Sample
    spots: np.ndarray

    def errors(self) -> np.ndarray:
        """Return how far outside the true edge the inferred one lies, at each spot."""
        found = self.sample.support
        vars(found).pop("voids", None)
        return found.depths(self.spots, 2 * found.radius, Workers(1))


def balls(process: str, dim: int) -> list[Ball]:
    rng, (radii, count) = np.random.default_rng([dim, scenes.PROCESSES.index(process)]), _BALLS[dim]
    found = []
    for radius in np.repeat(radii, count):
        points = scenes.draw(process, dim, radius, 1.0, rng)
        points = points[np.linalg.norm(points, axis=1) < radius]
        spots = rng.normal(size=(_SPOTS, dim)) if dim > 1 else np.array([[-1.0], [1.0]])
        spots *= radius / np.linalg.norm(spots, axis=1, keepdims=True)
        found.append(Ball(Sample(points, dim=dim, n_jobs=1), spots))
    return found


def fit(constants: dict, key: int | str, name: str, error) -> None:
    """Set `constants[key]` to the value at which `error()` is 0, and print it."""

    def at(value: float) -> float:
        constants[key] = value
        return error()

    before = constants[key]
    constants[key] = newton(at, before, x1=before + 0.1, tol=0.02, disp=False, maxiter=5)
    print(f"{name:<16}{constants[key]:6.2f}   (now {before})", flush=True)


def mean_error(cases: list[Ball]):
    return lambda: np.mean([ball.errors().mean() for ball in cases])


def mean_error_of_surface(cases: list[Ball]):
    def error(ball: Ball) -> float:
        return -boundary(ball.sample, n_jobs=1).signed_distance(ball.spots, n_jobs=1).mean()

    return lambda: np.mean([error(ball) for ball in cases])


def main() -> None:
    cases = {(process, dim): balls(process, dim) for process in scenes.PROCESSES for dim in (2, 3)}
    for dim in _BALLS:
        independent = cases.get(("poisson", dim)) or balls("poisson", dim)
        fit(support._OVERSHOOT, dim, f"_OVERSHOOT[{dim}]", mean_error(independent))
    for name, processes in (("_OF_CLUMPS", ["thomas"]), ("_OF_ORDER", _ORDERED)):
        chosen = [ball for (kind, _), each in cases.items() if kind in processes for ball in each]
        fit(vars(support), name, name, mean_error(chosen))

    print("\nprocess   dim    mean   at one spot, and shared, over the clumping")
    local, shared = [], []
    for (process, dim), each in cases.items():
        errors = np.array([ball.errors() for ball in each])
        scaled = errors / [[ball.sample.support.texture.clumping] for ball in each]
        local.append(scaled.var(axis=1).mean())
        shared.append(np.mean(scaled.mean(axis=1) ** 2))
        figures = errors.mean(), local[-1] ** 0.5, shared[-1] ** 0.5
        print(f"{process:<10}{dim:3}", *(f"{figure:7.2f}" for figure in figures))
    now = each[0].sample.support.edge_error / each[0].sample.support.texture.clumping
    print(f"\n{'edge_error':<16}{np.mean(local) ** 0.5:6.2f}   (now {now:.2f})")
    print(f"{'EDGE_BIAS':<16}{(sum(shared) / sum(local)) ** 0.5:6.2f}   (now {volume.EDGE_BIAS})")

    for dim in (2, 3):
        even = [ball for process in ("poisson", *_ORDERED) for ball in cases[process, dim][::3]]
        fit(free._INSET, dim, f"_INSET[{dim}]", mean_error_of_surface(even))


if __name__ == "__main__":
    main()
