"""One model of the sample, from which every job takes its points and the region that they fill.

The *spacing* is the side of the cube that a point has to itself. A point's *reach* is the distance
to its twelfth neighbour. The *support* is the region that the points were drawn from, and a *void*
is a part of the rest.
"""
