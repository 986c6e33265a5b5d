"""The border between two classes as a surface: found, fitted in patches, and integrated.

`sample` prepares the points, and `measurement` takes them through four steps, a folder each:

1. `band` finds the points along each border, and mends their labels.
2. `patchwork` covers a band with overlapping patches, each the zero set of a polynomial.
3. `extent` decides which parts of those surfaces are border, and lie within the cloud.
4. `area` integrates those parts, corrects the sum for its bias, and bounds its error.

`mesh` draws a patchwork for `boundary`, and `scale` blurs the classes for `scale=`.

A few words recur. The *spacing* is the side of the cube that a point has to itself, and the unit of
most constants. A *contact* is a point with a neighbour of another class. A *seed* is the middle of
a short edge between the classes. A *node* is a small cell of a surface. Of a pair of classes, the
*later* has the larger code, and lies where polynomials are positive and where normals point. In a
cloud of many clumps, the *grain* is the spacing that its usual gaps suggest; in any other it is 0.
"""
