"""Coordinates of about unit size for the points of one patch."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.measure.surface.patchwork.polynomials import basis_of, monomials

_LIFT_DEGREES = {1: 6, 2: 5, 3: 4, 4: 4, 5: 4}
# By dimension, the usual size of a coefficient of the lift. Only a small one tames the ripples at a
# crease, but a large one is needed for the wide caps that a chart must span in many dimensions.
_COEFFICIENT = {1: 0.07, 2: 0.07, 3: 0.3, 4: 0.5, 5: 0.5}
_LEAST_RIDGE = 1e-9  # a band is too thin to fix every coefficient across it
_MOST_HEIGHT = 0.42  # over the chart's radius, which a sphere's cap reaches at a slope of 60°


class Chart(NamedTuple):
    """The point with coordinates `u` is at `origin + scale * u` from the patch's centre.

    On a manifold it is at `origin + scale * monomials(u) @ lift`, where `u` lies along the rows of
    `frame`. `misfit` is the points' distance from that, over `scale`.
    """

    origin: Floats
    scale: float
    frame: Floats | None = None
    lift: Floats | None = None
    misfit: float = 0.0

    def coordinates(self, offsets: Floats) -> Floats:
        """Return the coordinates of points, given as offsets from the patch's centre."""
        scaled = (offsets - self.origin) / self.scale
        return scaled if self.frame is None else scaled @ self.frame.T

    def embed(self, coordinates: Floats, normals: Floats) -> tuple[Floats, Floats, Floats]:
        """Carry pieces of a surface into space: their offsets, normals, and stretch of area."""
        dim = coordinates.shape[1]
        stretch = np.full(len(coordinates), self.scale ** (dim - 1))
        if self.lift is None:
            return self.origin + self.scale * coordinates, normals, stretch
        basis = basis_of(dim, _LIFT_DEGREES[dim])
        terms = monomials(coordinates, basis)
        tangents = np.moveaxis(terms @ (basis.derivative @ self.lift), 0, 1)
        metric = tangents @ tangents.mT
        raised = np.linalg.solve(metric, normals[..., None])[..., 0]
        lengths = np.sqrt(np.einsum("ia,ia->i", raised, normals))
        normals = np.einsum("ia,iab->ib", raised / lengths[:, None], tangents)
        stretch *= np.sqrt(np.linalg.det(metric)) * lengths
        return self.origin + self.scale * terms @ self.lift, normals, stretch


def flat_chart(offsets: Floats) -> Chart:
    """Centre and scale some points."""
    origin = np.ones(len(offsets)) @ offsets / len(offsets)
    centred = offsets - origin
    return Chart(origin, float(np.einsum("ij,ij->i", centred, centred).max()) ** 0.5 or 1.0)


def curved_chart(offsets: Floats, dim: int) -> tuple[Chart, bool]:
    """Fit the manifold as a graph over a plane, and say if it bends too far to be one."""
    origin, scale = flat_chart(offsets)[:2]
    scaled = (offsets - origin) / scale
    frame = np.linalg.svd(scaled, full_matrices=len(scaled) < dim)[2][:dim]
    terms = monomials(scaled @ frame.T, basis_of(dim, _LIFT_DEGREES[dim]))
    heights = scaled - scaled @ frame.T @ frame
    gram, moments, identity = terms.T @ terms, terms.T @ heights, np.eye(terms.shape[1])
    lift = np.linalg.solve(gram + _LEAST_RIDGE * len(terms) * identity, moments)
    spare = max(len(terms) - len(gram), len(terms) / 4)
    misfit = np.sqrt(np.square(terms @ lift - heights).sum() / spare)
    # The worse the fit, the more wildly it would swing just outside the band, unless held back.
    ridge = _LEAST_RIDGE * len(terms) + (misfit / _COEFFICIENT[dim]) ** 2
    lift = np.linalg.solve(gram + ridge * identity, moments)
    lift[1 : dim + 1] += frame[::-1]  # the linear monomials run from the last axis to the first
    steep = np.linalg.norm(heights, axis=1).max() > _MOST_HEIGHT
    return Chart(origin, scale, frame, lift, float(misfit)), bool(steep)
