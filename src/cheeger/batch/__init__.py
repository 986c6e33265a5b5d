"""One question, asked of every slide, frame or mask in some files, as the command asks it.

`read` yields the specimens, a job such as `Perimeter` measures them one at a time, and `RowWriter`
saves a value for each row of their tables.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
