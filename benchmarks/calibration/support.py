"""Fit the constants of a cloud's edge: `python -m benchmarks.calibration.support`, in a minute.

Points fill balls of known radius, some with a void in the middle. The depth of the true edge within
the inferred support is the error in its place. Each constant is set so that this error has no mean,
under the processes that it speaks of, and what is left gives the standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import newton

from benchmarks import scenes
from cheeger import Sample
from cheeger._core.workers import Workers
from cheeger.sampling import support, volume

#: By dimension, the balls' radii in spacings, and the number of balls of each.
_BALLS = {
    1: ((100, 300), 150),
    2: ((15, 30, 60), 14),
    3: ((10, 13, 16), 4),
    4: ((5, 7), 3),
    5: ((4, 5), 3),
}
_SPOTS = 400  # on each edge
_VOID = 0.45  # its radius, over the ball's. Among clumps it would be no wider than their gaps.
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
    for index, radius in enumerate(np.repeat(radii, count)):
        points = scenes.draw(process, dim, radius, 1.0, rng)
        void = _VOID * radius * (index % 2) * (dim in (2, 3) and process != "thomas")
        distances = np.linalg.norm(points, axis=1)
        points = points[(void <= distances) & (distances < radius)]
        spots = rng.normal(size=(_SPOTS, dim)) if dim > 1 else np.array([[-1.0], [1.0]])
        spots *= radius / np.linalg.norm(spots, axis=1, keepdims=True)
        if void:  # it gets its share of the spots, by area
            spots[: round(_SPOTS / (1 + _VOID ** (1 - dim)))] *= _VOID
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


def mean_error(*groups: list[Ball]):
    return lambda: np.mean([np.mean([ball.errors() for ball in each]) for each in groups])


def main() -> None:
    cases = {(process, dim): balls(process, dim) for process in scenes.PROCESSES for dim in (2, 3)}
    for dim in _BALLS:
        independent = cases.get(("poisson", dim)) or balls("poisson", dim)
        fit(support._OVERSHOOT, dim, f"_OVERSHOOT[{dim}]", mean_error(independent))
    for name, processes in (("_OF_CLUMPS", ["thomas"]), ("_OF_ORDER", _ORDERED)):
        chosen = [each for (kind, _), each in cases.items() if kind in processes]
        fit(vars(support), name, name, mean_error(*chosen))

    print("\nprocess   dim    mean   at one spot, and shared, over the clumping")
    local, shared = [], []
    for (process, dim), each in cases.items():
        errors = np.array([ball.errors() for ball in each])
        scaled = errors / [[ball.sample.support.texture.clumping] for ball in each]
        local.append(scaled.var(axis=1).mean())
        shared.append(np.mean(scaled.mean(axis=1) ** 2))
        figures = errors.mean(), local[-1] ** 0.5, shared[-1] ** 0.5
        print(f"{process:<10}{dim:3}", *(f"{figure:7.2f}" for figure in figures))
    print(f"\n_EDGE_ERROR is that of the Poisson process at one spot (now {support._EDGE_ERROR})")
    print(f"{'EDGE_BIAS':<16}{(sum(shared) / sum(local)) ** 0.5:6.2f}   (now {volume.EDGE_BIAS})")


if __name__ == "__main__":
    main()
