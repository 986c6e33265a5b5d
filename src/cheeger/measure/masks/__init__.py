"""The borders in masks and label images.

An image is cut into blocks (`layout`). In each, the faces between unlike pixels are found
(`face_bits`), joined into outlines (`outlines`), given tangents (`tangents`) and weighed
(`weights`). The blocks' tallies add up (`tally`) and give the result (`estimates`).
"""

from cheeger.measure.masks.images import mask_interfaces, mask_perimeter

__all__ = ["mask_interfaces", "mask_perimeter"]
