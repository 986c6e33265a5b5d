"""Reading points, graphs and masks from the files that people have, and writing results.

Readers unpickle nothing. A file that cannot be read raises `ValueError` with one line that names
the cause. Writers replace their target only once the new file is whole.
"""

from cheeger.io.graphs import GraphFile, read_graph, read_graph_file, read_named_graph
from cheeger.io.images import read_image, read_images, read_spacing
from cheeger.io.outlines import read_outline
from cheeger.io.point_set import PointSet
from cheeger.io.points import PointFile, read_frames, read_points
from cheeger.io.shapes import write_boundary
from cheeger.io.writing import write_partition, write_table

__all__ = [
    "GraphFile",
    "PointFile",
    "PointSet",
    "read_frames",
    "read_graph",
    "read_graph_file",
    "read_image",
    "read_images",
    "read_named_graph",
    "read_outline",
    "read_points",
    "read_spacing",
    "write_boundary",
    "write_partition",
    "write_table",
]
