"""`cut`, in memory or on Dask."""

from cheeger.dispatch import also_on_dask
from cheeger.partition import cut as in_memory

cut = also_on_dask(in_memory.cut, "cut")
