from .clustering import cluster as cluster
