"""Figures of results. Each function takes `ax=None`, and returns the axes that it drew on.

Colours stay distinct for colour-blind readers. Of a large cloud only a random part is drawn, and
of more than three coordinates the two principal components.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
