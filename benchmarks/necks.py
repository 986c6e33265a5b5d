"""`neck` and `mask_neck` on throats of known size, and beside SciPy's maximum flow."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from benchmarks.harness import print_table, timed
from benchmarks.neck_shapes import PROFILES, Body
from cheeger import mask_neck, neck

SMOOTH = ("hourglass", "slow waist", "funnel")
#: The heads of three spines, and a place on their shaft, in micrometres.
HEADS, SHAFT = [(2.5, 3.1, 2.8), (4.3, 2.3, 2.5), (2.7, 0.6, 2.5)], (3.8, 3.5, 2.0)


def of_mask(body, rng):
    return mask_neck(*body.voxels()), body.section


def of_solid(body, rng):
    return neck(*body.solid(rng), n_jobs=1), body.section


def of_surface(body, rng):
    return neck(*body.surface(rng), n_jobs=1), 2 * np.pi * body.radius


def of_mesh(body, rng):
    *arguments, faces = body.mesh(rng)
    return neck(*arguments, faces=faces), 2 * np.pi * body.radius


def run(data):
    throats(8)
    if data is not None:
        rock(data / "images" / "oil_brine_rock.npz")


def run_long(data):
    throats(50)


def throats(repeats):
    def row(name, measure, dim, profile):
        rng, errors, covered = np.random.default_rng(777), [], 0
        for _ in range(repeats):
            result, truth = measure(Body(profile, rng.uniform(6, 9), rng, dim), rng)
            low, high = result.confidence_interval()
            errors.append(100 * (result.value / truth - 1))
            covered += low <= truth <= high
        worst = np.abs(errors).max()
        return name, profile, f"{np.mean(errors):+.1f}", f"{worst:.1f}", f"{covered / repeats:.0%}"

    kinds = [
        ("Voxels", of_mask, 3, PROFILES),
        ("Pixels", of_mask, 2, PROFILES),
        ("Solid cloud", of_solid, 3, PROFILES),
        ("Plane cloud", of_solid, 2, PROFILES),
        ("Sampled surface", of_surface, 3, SMOOTH),
        ("Mesh", of_mesh, 3, SMOOTH),
    ]
    print_table(
        f"Throats of radius 6 to 9 voxels or spacings, {repeats} of each at random angles",
        ["Input", "Throat", "Mean error %", "Worst error %", "Covered"],
        (row(*kind, profile) for *kind, profiles in kinds for profile in profiles),
    )


def face_network(mask, axis):
    """Return unit capacities across faces, with the two ends of an axis as vertices 0 and 1."""
    numbers = np.moveaxis(np.cumsum(mask).reshape(mask.shape) + 1, axis, 0)
    numbers[0], numbers[-1] = 0, 1
    numbers = np.where(np.moveaxis(mask, axis, 0), numbers, -1)
    turned = (np.moveaxis(numbers, each, 0) for each in range(mask.ndim))
    ends = np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in turned])
    ends = ends[:, (ends.min(axis=0) >= 0) & (ends[0] != ends[1])].astype(np.int32)
    half = sparse.csr_array((np.ones(ends.shape[1], np.int32), ends), (mask.sum() + 2,) * 2)
    return half + half.T


def rock(path):
    mask = np.load(path)["image"] != 1

    def row(axis, name):
        ours = timed(partial(mask_neck, mask, f"{name}-", f"{name}+"))
        theirs = timed(partial(maximum_flow, face_network(mask, axis), 0, 1), repeats=1)
        sizes = ours.result.value, int(theirs.result.flow_value)
        return name, *sizes, ours.seconds, theirs.seconds / ours.seconds

    print_table(
        "The pores of a rock, from face to face. SciPy's time leaves out making its network",
        ["Axis", "Area", "Faces that SciPy cuts", "s", "Speed over SciPy"],
        (row(axis, name) for axis, name in enumerate("zyx")),
    )


def draw_spines(data, path):
    """Draw docs/figures/neck.png."""
    import trimesh
    from matplotlib import pyplot
    from matplotlib.collections import LineCollection, PolyCollection

    mesh = trimesh.load(Path(data, "meshes", "dendrite_with_spines.off"))
    necks = [neck(mesh, head, SHAFT) for head in HEADS]
    on_spine = np.any([each.labels for each in necks], axis=0)[mesh.faces].sum(axis=1) >= 2
    light = 0.55 + 0.45 * np.abs(mesh.face_normals @ [-0.3, 0.4, 0.86])
    colours = np.where(on_spine[:, None], [1.0, 0.62, 0.25], [0.8, 0.85, 0.9]) * light[:, None]
    order = np.argsort(mesh.triangles_center[:, 2])
    figure, ax = pyplot.subplots(figsize=(5.5, 5), layout="constrained")
    ax.add_collection(PolyCollection(mesh.triangles[order, :, :2], color=colours[order], lw=0.3))
    for each, head, lift in zip(necks, HEADS, (0.3, 0.35, -0.3), strict=True):
        ax.add_collection(LineCollection(each.vertices[each.cells][..., :2], color="k", lw=1.5))
        ax.text(head[0], head[1] + lift, f"{each.value:.2f} µm round", ha="center")
    ax.set(xlim=(1, 5), ylim=(0.1, 3.8), aspect=1, xlabel="x, µm", ylabel="y, µm")
    figure.savefig(path, dpi=110)
