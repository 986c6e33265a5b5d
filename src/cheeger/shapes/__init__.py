"""Sets and manifolds that can be sampled and know their exact answers.

Every shape has ``points, labels = shape.sample(n)``. A `Region` is a set in the unit cube and knows
its perimeter; a `Manifold` knows its Cheeger constant and its Cheeger sets.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
