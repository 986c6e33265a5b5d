"""The claims of the two papers, as seeded experiments, and the rates that they predict.

`run(name)` carries out one of `STUDIES`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
