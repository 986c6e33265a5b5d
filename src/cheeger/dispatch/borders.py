"""`perimeter` and `interfaces`, in memory or on Dask."""

from cheeger.dispatch import also_on_dask
from cheeger.measure import perimeter as in_memory

perimeter = also_on_dask(in_memory.perimeter, "borders")
interfaces = also_on_dask(in_memory.interfaces, "borders")
