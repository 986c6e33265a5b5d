"""Longitude and latitude as metres on the Earth's surface."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats

LONGITUDE, LATITUDE = ("lon", "long", "lng", "longitude"), ("lat", "latitude")
_RADIUS, _SQUARED_ECCENTRICITY = 6_378_137.0, 6.694_379_990_14e-3  # WGS 84
# Within this many metres of its centre, a flat map shortens no length by more than 0.2%.
_WIDEST_MAP = 400e3


class FlatMap(NamedTuple):
    """The plane that touches the Earth at `centre`. Its `axes` are east, north and up."""

    centre: Floats
    axes: Floats

    def to_degrees(self, metres: Floats) -> Floats:
        """Return the longitude and latitude of places on the map."""
        drop = np.sum(metres**2, axis=1) / (2 * _RADIUS)
        return _degrees(self.centre + np.column_stack([metres, -drop]) @ self.axes)


def to_metres(degrees: Floats, *, globe: bool) -> tuple[Floats, FlatMap | None]:
    """Place rows of longitude and latitude on a flat map or, if wide or asked to, a globe."""
    places = _on_globe(degrees)
    middle = _degrees(places.mean(axis=0, keepdims=True))
    centre = _on_globe(middle)[0]
    if globe or np.linalg.norm(places - centre, axis=1).max() > _WIDEST_MAP:
        return places, None
    east, up = _upward(middle * [1, 0] + [90, 0])[0], _upward(middle)[0]
    axes = np.array([east, np.cross(up, east), up])
    return (places - centre) @ axes[:2].T, FlatMap(centre, axes)


def _upward(degrees: Floats) -> Floats:
    longitude, latitude = np.radians(degrees, dtype=np.float64).T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _on_globe(degrees: Floats) -> Floats:
    up = _upward(degrees)
    curvature = _RADIUS / np.sqrt(1 - _SQUARED_ECCENTRICITY * up[:, 2:] ** 2)
    places: Floats = curvature * up * [1, 1, 1 - _SQUARED_ECCENTRICITY]
    return places


def _degrees(places: Floats) -> Floats:
    x, y, z = places.T
    latitude = np.arctan2(z, (1 - _SQUARED_ECCENTRICITY) * np.hypot(x, y))
    degrees: Floats = np.degrees(np.column_stack([np.arctan2(y, x), latitude]))
    return degrees
