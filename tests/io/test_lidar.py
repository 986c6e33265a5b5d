"""Surveys and degrees come out as lengths, in one unit."""

import struct

import laspy
import numpy as np
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct
from pyproj import CRS, Geod, Transformer
from scipy.spatial.distance import pdist

from cheeger.io import read_points
from cheeger.io.degrees import to_metres

POINTS = np.random.default_rng(0).uniform(0, 100, (300, 3)).round(2)
CLASSES = np.arange(300) % 2 + 1


def write(path, points=POINTS, crs=None, keys=None, withheld=False, point_format=6):
    header = laspy.LasHeader(point_format=point_format)
    header.offsets, header.scales = points.min(axis=0), np.ptp(points, axis=0) / 1e9
    if crs:
        header.add_crs(CRS(crs))
    if keys:
        header.vlrs.append(record := GeoKeyDirectoryVlr())
        record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
        record.geo_keys_header.number_of_keys = len(keys)
    survey = laspy.LasData(header)
    survey.xyz, survey.classification = points, CLASSES
    survey.withheld = np.broadcast_to(withheld, 300).astype(np.uint8)
    survey.write(path)
    return path


def geodesics(degrees):
    first, second = np.triu_indices(len(degrees), 1)
    return Geod(ellps="WGS84").inv(*degrees[first].T, *degrees[second].T)[2]


@pytest.mark.parametrize(("suffix", "point_format"), [("las", 3), ("laz", 6)])
def test_withheld_points_are_deleted_points(tmp_path, suffix, point_format):
    withheld = np.arange(300) % 5 == 0
    path = write(tmp_path / f"a.{suffix}", withheld=withheld, point_format=point_format)
    cloud = read_points(path)
    np.testing.assert_allclose(cloud.points, POINTS[~withheld], atol=1e-6)
    assert (cloud.labels.tolist(), cloud.unit) == (CLASSES[~withheld].tolist(), None)
    assert "60" in cloud.table.notes[0]


@pytest.mark.parametrize(
    ("system", "unit", "upward"),
    [
        ({"crs": "EPSG:32633"}, "m", 1),
        ({"crs": "EPSG:2263+5703"}, "US ft", 3937 / 1200),
        ({"keys": {3072: 32610, 4099: 9002}}, "m", 0.3048),
        ({"keys": {3072: 32610, 4096: 6360}}, "m", 1200 / 3937),
        ({"keys": {3072: 32104, 3076: 9003}}, "US ft", 1),
        ({"keys": {2048: 4269, 3072: 32767, 3076: 9002}}, "ft", 1),  # a projection with no code
    ],
)
def test_heights_take_the_unit_of_the_map(tmp_path, system, unit, upward):
    cloud = read_points(write(tmp_path / "a.las", POINTS + 1000, **system))
    np.testing.assert_allclose(cloud.points, (POINTS + 1000) * [1, 1, upward])
    assert cloud.unit == unit


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_degrees_and_web_maps_become_metres(tmp_path, crs):
    degrees = POINTS[:, :2] / 1e5 + [10, 60]
    stored = Transformer.from_crs(4326, crs, always_xy=True).transform(*degrees.T)
    cloud = read_points(write(tmp_path / "a.las", np.column_stack([*stored, POINTS[:, 2]]), crs))
    np.testing.assert_allclose(pdist(cloud.points[:, :2]), geodesics(degrees), atol=1e-4)
    back = cloud.flat_map.to_degrees(cloud.points)
    np.testing.assert_allclose(back, np.column_stack([degrees, POINTS[:, 2]]), atol=1e-6)
    assert cloud.unit == "m"


@pytest.mark.parametrize("corner", [(179, -17), (358, 50), (0, 87)])
def test_a_flat_map_keeps_lengths_anywhere(corner):
    degrees = POINTS[:, :2] / 40 + corner
    metres, flat_map = to_metres(degrees, globe=False)
    np.testing.assert_allclose(pdist(metres), geodesics(degrees), rtol=2e-3)
    np.testing.assert_allclose(flat_map.to_degrees(metres) % 360, degrees % 360, atol=1e-6)


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_an_absurd_size_is_refused(tmp_path, suffix):
    content = write(path := tmp_path / f"a.{suffix}", point_format=3).read_bytes()
    path.write_bytes(content[:107] + struct.pack("<I", 4_000_000_000) + content[111:])
    with pytest.raises(ValueError, match="declares 4,000,000,000 points"):
        read_points(path)
