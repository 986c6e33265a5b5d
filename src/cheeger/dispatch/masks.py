"""`mask_perimeter` and `mask_interfaces`, in memory or on Dask."""

from cheeger.dispatch import also_on_dask
from cheeger.measure import masks as in_memory

mask_perimeter = also_on_dask(in_memory.mask_perimeter, "masks")
mask_interfaces = also_on_dask(in_memory.mask_interfaces, "masks")
