"""The pairs of points within a radius: finding, counting and summing over them."""
