"""One question, asked of every slide, frame or mask in some files, as the command asks it.

`read` yields the specimens, a job such as `Perimeter` measures them one at a time, and `RowWriter`
saves a value for each row of their tables.
"""

from cheeger.batch.necks import neck_in, read_body
from cheeger.batch.perimeter import Borders, Perimeter
from cheeger.batch.regions import Pieces, Regions
from cheeger.batch.rows import RowWriter
from cheeger.batch.seeds import find_seeds
from cheeger.batch.specimens import Specimen, read, read_chunked

__all__ = [
    "Borders",
    "Perimeter",
    "Pieces",
    "Regions",
    "RowWriter",
    "Specimen",
    "find_seeds",
    "neck_in",
    "read",
    "read_body",
    "read_chunked",
]
