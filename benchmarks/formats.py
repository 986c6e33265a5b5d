"""Reading real files of each field, beside the field's own library."""

import gzip
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, timed
from cheeger.io import read_frames, read_image, read_points


def run(data: Path | None) -> None:
    if data is None:
        print("\nThe suite `formats` reads real files, and needs --data.")
        return
    header = ["File", "Peer", "Seconds", "Over the peer's", "MB", "The peer's MB"]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        print_table("Reading each field's files", header, _rows(data, Path(folder)))


def _rows(data: Path, folder: Path):
    import laspy
    import MDAnalysis
    import nibabel
    import nrrd
    import tifffile
    import trimesh

    warnings.simplefilter("ignore")
    topology = folder / "adk.gro"
    topology.write_bytes(gzip.decompress((data / "particles/adk_oplsaa.gro.gz").read_bytes()))

    def frames(**choices):
        return lambda path: [len(frame.labels) for frame in read_frames(path, **choices)]

    def steps(*before, **choices):
        return lambda path: [
            s.frame for s in MDAnalysis.Universe(*before, path, **choices).trajectory
        ]

    cases = {
        "particles/adk_oplsaa.xtc": ("MDAnalysis", frames(topology=topology), steps(topology)),
        "particles/water_toluene.lammpstrj": ("MDAnalysis", frames(), steps(format="LAMMPSDUMP")),
        "images/example_seg.nii.gz": (
            "nibabel",
            read_image,
            lambda p: np.array(nibabel.load(p).dataobj),
        ),
        "images/lung1_label.nrrd": ("pynrrd", read_image, nrrd.read),
        "images/berea_200cube.tif": ("tifffile", read_image, tifffile.imread),
        "meshes/hand_closed.obj": (
            "trimesh",
            read_points,
            lambda p: trimesh.load(p).sample(100_000),
        ),
        "lidar/autzen_trim.laz": ("laspy", read_points, lambda path: laspy.read(path).xyz),
    }
    for name, (peer, *readers) in cases.items():
        path = shutil.copy(data / name, folder)  # MDAnalysis writes an index beside a trajectory
        ours, theirs = (timed(lambda read=read, path=path: read(path)) for read in readers)
        ratio = ours.seconds / theirs.seconds
        yield [Path(name).name, peer, ours.seconds, ratio, ours.megabytes, theirs.megabytes]
