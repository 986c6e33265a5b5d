"""`cut_size` and `graph_perimeter`, in memory or on Dask."""

from cheeger.dispatch import also_on_dask
from cheeger.measure import graph_perimeter as in_memory

cut_size = also_on_dask(in_memory.cut_size, "counts")
graph_perimeter = also_on_dask(in_memory.graph_perimeter, "counts")
