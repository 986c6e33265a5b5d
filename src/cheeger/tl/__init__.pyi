from .boundary import boundary as boundary
from .clustering import cluster as cluster
