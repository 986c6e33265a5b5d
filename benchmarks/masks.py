"""`mask_perimeter` beside scikit-image: error on shapes of known size, then time and memory."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import measure

import cheeger
from benchmarks.harness import print_table, timed
from cheeger import shapes

REPEATS = 30
#: Name, dimension, pixels a side, spacing, and the shape in the unit cube for a generator.
CASES = [
    ("Disc, radius 200", 2, 420, 1, lambda rng: jittered_ball(2, 200, 420, rng)),
    ("Disc, radius 10", 2, 32, 1, lambda rng: jittered_ball(2, 10, 32, rng)),
    ("Square, side 100, any angle", 2, 150, 1, lambda rng: shapes.Cuboid.turned(2, 100 / 150, rng)),
    ("Ball, radius 20", 3, 56, 1, lambda rng: jittered_ball(3, 20, 56, rng)),
    ("Ball, radius 20, 4:1 voxels", 3, 56, (4, 1, 1), lambda rng: jittered_ball(3, 20, 56, rng)),
    ("Ball, radius 5", 3, 20, 1, lambda rng: jittered_ball(3, 5, 20, rng)),
    ("Cube, side 25, any angle", 3, 47, 1, lambda rng: shapes.Cuboid.turned(3, 25 / 47, rng)),
    ("The same, 4:1 voxels", 3, 48, (4, 1, 1), lambda rng: shapes.Cuboid.turned(3, 25 / 48, rng)),
]


def jittered_ball(dim, radius, size, rng):
    return shapes.Ball(dim, radius / size, 0.5 + rng.uniform(-2, 2, dim) / size)


def marching_cubes(mask, spacing=(1, 1, 1), blur=0):
    volume = ndimage.gaussian_filter(mask.astype(np.float32), blur) if blur else mask
    vertices, triangles, *_ = measure.marching_cubes(volume, 0.5, spacing=tuple(spacing))
    return measure.mesh_surface_area(vertices, triangles)


def peers(mask, spacing):
    if mask.ndim == 2:
        return measure.perimeter(mask), measure.perimeter_crofton(mask)
    return marching_cubes(mask, spacing), marching_cubes(mask, spacing, blur=1)


def accuracy():
    for name, dim, size, steps, make in CASES:
        rng, spacing, errors, covered = (
            np.random.default_rng(1),
            np.broadcast_to(steps, dim),
            [],
            [],
        )
        for _ in range(REPEATS):
            shape = make(rng)
            mask, truth = shape.mask(tuple(size // spacing)), shape.perimeter * size ** (dim - 1)
            ours = cheeger.mask_perimeter(mask, spacing=spacing, n_jobs=1)
            low, high = ours.confidence_interval()
            covered.append(low <= truth <= high)
            errors.append(100 * (np.array([ours.value, *peers(mask, spacing)]) / truth - 1))
        worst = [max(column, key=abs) for column in np.transpose(errors)]
        yield name, *(f"{error:+.2f}" for error in worst), f"{np.mean(covered):.0%}"


def foam(shape, blur):
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return ndimage.gaussian_filter(noise, blur) > 0


def speed(data):
    images = {"Ball, 56³": shapes.Ball(3).mask(56), "Foam, 300³": foam((300,) * 3, 5)}
    if data is not None:
        images["Berea sandstone, 200³"] = (
            cheeger.io.read_image(data / "images/berea_200cube.tif") > 0
        )
    images["Foam, 4000²"] = foam((4000, 4000), 6)
    for name, mask in images.items():
        peer = marching_cubes if mask.ndim == 3 else measure.perimeter_crofton
        ours = timed(lambda mask=mask: cheeger.mask_perimeter(mask, n_jobs=1))
        theirs = timed(lambda mask=mask, peer=peer: peer(mask))
        yield (
            name,
            ours.seconds,
            theirs.seconds,
            theirs.seconds / ours.seconds,
            ours.megabytes,
            theirs.megabytes,
        )


def larger_jobs():
    cells = ndimage.label(foam((200,) * 3, 2) & (np.indices((200,) * 3, np.uint8) % 12 > 0).all(0))[
        0
    ]
    run = timed(lambda: cheeger.mask_interfaces(cells, n_jobs=1))
    yield f"{len(run.result.classes):,} labels, 200³", run.seconds, run.megabytes
    tissue = foam((4000, 4000), 6)
    run = timed(lambda: cheeger.mask_perimeter(tissue, scale=20, n_jobs=1))
    yield "scale=20, 4000²", run.seconds, run.megabytes
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "stack.npy", np.tile(foam((160,) * 3, 5), (4, 4, 4)))
        stack = np.load(Path(folder) / "stack.npy", mmap_mode="r")
        run = timed(lambda: cheeger.mask_perimeter(stack, n_jobs=1))
    yield "Memory map, 640³ (its 250 MB of mapped pages count)", run.seconds, run.megabytes


def run(data):
    print_table(
        f"Masks: worst error in % over {REPEATS} placements",
        [
            "Shape",
            "cheeger",
            "`perimeter`, or marching cubes",
            "Crofton, or blur and marching cubes",
            "Covered",
        ],
        accuracy(),
    )
    print_table(
        "Masks: time and memory, against marching cubes in 3-D and Crofton in 2-D",
        ["Image", "cheeger, s", "Peer, s", "Speed-up", "cheeger, MB", "Peer, MB"],
        speed(data),
    )
    print_table("Masks: larger jobs", ["Job", "Seconds", "MB"], larger_jobs())
