"""The networks, and the sizes at which they see a picture. A size is the side of a square with its area."""

OVERVIEW = "vit_base_patch14_dinov2.lvd142m"  # sees the picture whole
DETAIL = "vit_small_patch14_dinov2.lvd142m"  # sees a window at a time, so that attention cannot smear the map
WIDTH = 768  # features of each of the two views

OVERVIEW_SIDE = 224
# For each scale that a study can have, the size of its detail.
LADDER = {128: 336, 192: 336, 224: 336, 256: 336, 336: 336, 448: 448, 672: 448, 1344: 672, 2688: 1344}
