"""Longitude and latitude as metres on the Earth's surface."""

from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats

LONGITUDE, LATITUDE = ("lon", "long", "lng", "longitude"), ("lat", "latitude")
_DEGREES, _GEOCENTRIC = "EPSG:4326", "EPSG:4978"  # both of WGS 84
# Within this many metres of its centre, a flat map shortens no length by more than 0.2%.
_WIDEST_MAP = 400e3


class FlatMap(NamedTuple):
    """The plane that touches the Earth at a place, in metres east and north of it."""

    longitude: float
    latitude: float

    def from_degrees(self, degrees: Floats) -> Floats:
        """Return the places on the map of rows of longitude and latitude."""
        return np.column_stack(self._projection()(*degrees.T))

    def to_degrees(self, metres: Floats) -> Floats:
        """Return the longitude and latitude of places on the map, and their heights if any."""
        return np.column_stack([*self._projection()(*metres.T[:2], inverse=True), metres[:, 2:]])

    def _projection(self) -> Any:
        from pyproj import Proj

        return Proj(proj="ortho", lon_0=self.longitude, lat_0=self.latitude, ellps="WGS84")


def to_metres(degrees: Floats, *, globe: bool) -> tuple[Floats, FlatMap | None]:
    """Place rows of longitude and latitude on a flat map or, if wide or asked to, a globe."""
    places = _transform(np.column_stack([degrees, np.zeros(len(degrees))]), _DEGREES, _GEOCENTRIC)
    centre = places.mean(axis=0, keepdims=True)
    if globe or np.linalg.norm(places - centre, axis=1).max() > _WIDEST_MAP:
        return places, None
    flat_map = FlatMap(*_transform(centre, _GEOCENTRIC, _DEGREES)[0, :2].tolist())
    return flat_map.from_degrees(degrees), flat_map


def in_degrees(places: Floats, crs: Any) -> Floats:
    """Return the longitude and latitude of rows of x and y in a coordinate reference system."""
    return _transform(places, crs.to_2d(), _DEGREES)


def is_to_scale(crs: Any) -> bool:
    """Tell whether coordinates are lengths on the ground, unlike degrees or a web map's metres."""
    plane = crs.to_2d()
    projection = (plane.source_crs if plane.is_bound else plane).coordinate_operation
    method = projection.method_name if projection else ""
    stretched = method.startswith(("Mercator", "Popular Visualisation", "Equidistant Cylindrical"))
    return not (crs.is_geographic or stretched)


def epsg_unit(code: int | None) -> float | None:
    """Return the metres in a unit of length that GeoTIFF's keys give by its EPSG code."""
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)


def _transform(places: Floats, source: Any, target: str) -> Floats:
    from pyproj import Transformer

    transformer = Transformer.from_crs(source, target, always_xy=True)
    return np.column_stack(transformer.transform(*places.T))
