"""The networks, and the sizes at which they see a picture. A size is the side of a square with its area."""

OVERVIEW = "vit_base_patch14_dinov2.lvd142m"  # sees the picture whole
DETAIL = (
    "vit_small_patch14_dinov2.lvd142m"  # sees it a window at a time, so that attention cannot smear the map
)
WIDTH = 768  # features of each of the two views

# For each scale that a study can have: the sizes of its overview and of its detail.
LADDER = {
    128: (224, 336),
    192: (224, 336),
    224: (224, 336),
    256: (252, 336),
    336: (280, 336),
    448: (280, 448),
    672: (280, 448),
    1344: (280, 672),
    2688: (280, 1344),
}
