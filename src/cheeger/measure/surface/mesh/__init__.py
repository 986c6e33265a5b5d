"""Drawing a border as segments or triangles, and the distance to those."""
