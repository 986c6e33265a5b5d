"""Regions: volumes beside Voronoi cells, droplets, real tissue, and the time that a table takes."""

import math

import numpy as np
from scipy import ndimage, stats
from scipy.spatial import cKDTree

import cheeger
from benchmarks import scenes
from benchmarks.harness import geometric_mean, print_table, timed
from cheeger import shapes

PROPERTIES = "label", "area", "perimeter", "centroid"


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
    yield "Ball", shapes.Ball(dim, 0.3)
    yield "Ellipsoid", shapes.Ellipsoid(dim, [0.4, 0.2, 0.3][:dim], 0.5)
    yield "Flower, 3 petals", shapes.Flower(dim, 0.3, 0.25, 3)
    yield "Flower, 5 petals", shapes.Flower(dim, 0.3, 0.25, 5)


def beside_voronoi(repeats=10):
    ratios = []
    for dim, n in ((2, 5000), (3, 10_000)):
        nodes, box = stats.qmc.Sobol(dim, seed=0).random_base2(20), cheeger.Box(0, 1)
        for name, shape in smooth_shapes(dim):
            truth, errors = shape.contains(nodes).mean(), []
            for seed in range(100, 100 + repeats):
                points, labels = shape.sample(n, rng=seed)
                ours = cheeger.regions(points, labels, domain=box, n_jobs=1).volume(True).value
                cells = labels[cKDTree(points).query(nodes[: 2**17])[1]].mean()
                # The cells are held to the truth on their own nodes, so that little is added.
                errors.append([ours - truth, cells - shape.contains(nodes[: 2**17]).mean()])
            ours, cells = 100 * np.sqrt(np.mean(np.square(errors), axis=0)) / truth
            ratios.append(ours / cells)
            yield name, dim, ours, cells, ours / cells
    yield "Geometric mean", "", "", "", geometric_mean(ratios)


def coverage(count=150):
    """The scenes have other seeds than those that the interval was fitted to."""
    found = []
    for scene in scenes.fair_scenes(scenes.border_scene, 9000, count):
        try:
            volume = cheeger.regions(scene.points, scene.labels, n_jobs=1).volume(True)
        except ValueError:  # mixed
            continue
        shares = np.divide([volume.value, *volume.confidence_interval()], scene_volume(scene))
        found.append((scene.traits["noise"], *shares))
    noises, *shares = map(np.array, zip(*found, strict=True))
    for noise in (*np.unique(noises).tolist(), "all"):
        value, low, high = (each[(noises == noise) | (noise == "all")] for each in shares)
        covered = f"{np.mean((low <= 1) & (high >= 1)):.0%}"
        yield (
            noise,
            len(value),
            100 * np.median(abs(value - 1)),
            100 * np.median(high - low),
            covered,
        )


def droplets(repeats=6, side=36):
    """Four droplets lie across the faces of a periodic cube of Poisson points."""
    radii, box, volumes, roundness = np.array([8, 6.5, 5, 4]), cheeger.Box(0, side, True), [], []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        points = rng.uniform(0, side, (side**3, 3))
        centres = side / 2 * np.vstack([np.zeros(3), 1 - np.eye(3)]) + rng.uniform(-2, 2, (4, 3))
        offsets = (points[:, None] - centres + side / 2) % side - side / 2
        labels = (np.linalg.norm(offsets, axis=2) < radii).any(axis=1)
        table = cheeger.regions(points, labels, domain=box, n_jobs=1).table
        volumes.append(100 * (table["volume"][1:] / (4 / 3 * math.pi * radii**3) - 1))
        roundness.append(table["sphericity"][1:])
    for radius, errors, found in zip(
        radii, np.transpose(volumes), np.transpose(roundness), strict=True
    ):
        yield radius, errors.mean(), max(errors, key=abs), f"{found.min():.3f}"


def tissue(data):
    maps = np.load(data / "cells/inform_four_fields_maps.npz")
    for field in cheeger.io.read_frames(
        data / "cells/inform_four_fields.csv.gz", label="Tissue", by="Field", columns=["X", "Y"]
    ):
        (name,) = [key for key in maps if key in field.name]
        pixels, edges = np.ma.masked_greater(maps[name], 1), [-20, 0, 20]
        area = np.count_nonzero(maps[name] == 0) / 4
        volume = cheeger.regions(field.points, field.labels, n_jobs=1).volume("Tumor")
        bands = cheeger.boundary(field.points, field.labels, inside="Tumor", n_jobs=1).bands(edges)
        truth = cheeger.mask_boundary(pixels, inside=0, spacing=0.5, n_jobs=1).bands(edges)
        shares = [volume.value, *volume.confidence_interval()] / np.float64(area)
        yield name, *(f"{100 * (x - 1):+.1f}" for x in (*shares, *bands.volumes / truth.volumes))


def objects(shape, radius):
    """About 10,000 balls on a jittered lattice, cut where they meet."""
    dim, across = len(shape), round(10_000 ** (1 / len(shape)))
    jitter = np.random.default_rng(0).uniform(0.2, 0.8, (across**dim, dim))
    centres = (np.indices((across,) * dim).reshape(dim, -1).T + jitter) * shape[0] / across
    seeds = np.zeros(shape, np.uint16)
    seeds[tuple(centres.astype(int).T)] = np.arange(len(centres)) + 1
    distances, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return seeds[tuple(nearest)] * (distances < radius)


def speed(data):
    import SimpleITK
    from skimage.measure import regionprops_table

    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    images = {
        "10,000 discs, 2400²": objects((2400,) * 2, 8),
        "10,648 balls, 200³": objects((200,) * 3, 3.6),
    }
    if data is not None:
        organs = SimpleITK.ReadImage(data / "images/example_seg.nii.gz")
        images["41 organs, 30 × 101 × 122"] = SimpleITK.GetArrayFromImage(organs)
    for name, image in images.items():
        converted = SimpleITK.GetImageFromArray(image)

        def itk(converted=converted):
            found = SimpleITK.LabelShapeStatisticsImageFilter()
            found.Execute(converted)
            readers = found.GetPhysicalSize, found.GetPerimeter, found.GetCentroid
            return [[read(label) for read in readers] for label in found.GetLabels()]

        peers = [timed(itk).seconds]
        if image.ndim == 2:  # scikit-image has no perimeter in a volume
            peers.append(
                timed(lambda image=image: regionprops_table(image, properties=PROPERTIES)).seconds
            )
        cheeger.mask_regions(image, n_jobs=1).to_frame()
        ours = timed(lambda image=image: cheeger.mask_regions(image, n_jobs=1).to_frame()).seconds
        yield name, ours, min(peers), ours / min(peers)


def run(data):
    header = ["Shape", "d", "cheeger", "Voronoi cells", "Ratio"]
    print_table("Regions: root mean square error of a volume, in %", header, beside_voronoi())
    header = ["Radius", "Mean error of the volume, %", "Worst, %", "Least sphericity"]
    print_table("Regions: droplets across periodic faces", header, droplets())
    if data is not None:
        header = ["Field", "Area", "Low", "High", "Band -20 to 0 µm", "Band 0 to 20 µm"]
        print_table("Regions: tumour from cells, error in % of the pixel map", header, tissue(data))
    header = ["Image", "cheeger, s", "Faster of SimpleITK and scikit-image, s", "Ratio"]
    print_table("Regions: the table of a label image", header, speed(data))


def run_long(data):
    header = ["Noise", "Scenes", "Median error, %", "Median width, %", "Covered"]
    print_table(
        "Regions: the volume of a class, on scenes that mix every trait", header, coverage()
    )
