"""The library's jobs on Dask collections: the same kernels, over chunks and tiles."""
