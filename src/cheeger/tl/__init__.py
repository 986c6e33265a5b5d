"""Tools that work on an AnnData object in place, as scanpy's and squidpy's do."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
