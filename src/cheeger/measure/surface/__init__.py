"""The borders between classes as surfaces: found, fitted in patches, and integrated.

`measurement` takes a `labelled` cloud through four steps, a folder each:

1. `band` makes a first guess at each point's region, and finds the points along each border.
2. `patchwork` covers a band with overlapping patches, each the zero set of a polynomial.
3. `extent` decides which parts of those surfaces are border, and lie within the sample.
4. `area` integrates those parts, corrects the sum for its bias, and bounds its error.

The patches and the first guess together give one `labelling` of space. `scale` blurs it, and `mesh`
draws it. For a `free` surface, empty space is made a class.

A *contact* is a point with a neighbour of another class. A *seed* is the middle of a short edge
between the classes. A *node* is a small cell of a surface. Of a pair of classes, the *later* has
the larger code, and lies where polynomials are positive and where normals point.
"""
