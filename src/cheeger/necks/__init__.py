"""The least surface between two ends of a body: a cloud, a mesh or a mask."""
