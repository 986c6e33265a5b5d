"""Figures of results. Each function takes `ax=None`, and returns the axes that it drew on.

Colours stay distinct for colour-blind readers. Of a large cloud only a random part is drawn, and
of more than three coordinates the two principal components.
"""

from cheeger.plot.charts import interfaces, length_curve, profile, series
from cheeger.plot.clouds import boundary, classes, clusters, cut, cut_edges, mask

__all__ = [
    "boundary",
    "classes",
    "clusters",
    "cut",
    "cut_edges",
    "interfaces",
    "length_curve",
    "mask",
    "profile",
    "series",
]
