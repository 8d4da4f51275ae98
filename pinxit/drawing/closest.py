"""A map of which of several painters each passage is closest to."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor
from scipy.special import expit

from pinxit.drawing.colours import PAPER, Pixels
from pinxit.drawing.lettering import Font
from pinxit.drawing.maps import smooth_map
from pinxit.drawing.marks import gutters, hatched, most_numbers, number, outline, placed, resized
from pinxit.geometry import Box, Boxes, Outline

# Okabe and Ito's, for the colour-blind.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
LONGEST, LETTERING = 720, Font(18)
OPACITY = 0.55
CLEAR_LEAD = (
    0.12  # over the next painter, on the map's scale of 0 to 1, at which a colour is at its strongest
)


def closest_map(
    preview: Pixels,
    frame: Box,
    boxes: Boxes,
    outputs: Sequence[NDArray[np.floating]],
    regions: Sequence[Outline],
) -> list[Image.Image]:
    """The photograph, and the same in grey under each passage's hue. `outputs` has each painter's, by cell."""
    picture = resized(preview, LONGEST)
    size = picture.shape[1], picture.shape[0]
    maps = np.dstack([smooth_map(boxes, expit(each), frame, size) for each in outputs])
    unscored, maps = np.isnan(maps[..., 0]), np.nan_to_num(maps)
    second, first = np.moveaxis(np.sort(maps)[..., -2:], 2, 0)
    opacity = (OPACITY * np.minimum((first - second) / CLEAR_LEAD, 1) ** 0.5)[..., None]
    hues = np.array([ImageColor.getrgb(hue) for hue in HUES])[maps.argmax(axis=2)]
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    overlay = hatched((opacity * hues + (1 - opacity) * grey).astype(np.uint8), unscored, 10, 0.55)

    shapes = {index: drawn for index, each in enumerate(regions, 1) if (drawn := placed(each, frame, size))}
    numbered = dict([*shapes.items()][: most_numbers(size, LETTERING)])
    beside, above = gutters(size, LETTERING) if shapes else (0, 0)
    pages = []
    for image in map(Image.fromarray, (picture, overlay)):
        for shape in shapes.values():
            outline(image, shape, 2)
        pages.append(page := Image.new("RGB", (size[0] + 2 * beside, size[1] + 2 * above), PAPER))
        page.paste(image, (beside, above))
        number(page, Box(beside, above, *size), numbered, LETTERING)
    return pages
