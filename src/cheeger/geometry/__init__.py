"""Space: boxes, kernels, and the search for neighbours."""
