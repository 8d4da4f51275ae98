"""Many photographs on one page, each marked with what will be analysed."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pinxit.drawing.colours import FAINT_INK, INK, PAPER, Pixels
from pinxit.drawing.marks import SERIF, font, hatched, outline, resized, shorten, wrap
from pinxit.geometry import Box, Outline

SIDE, GAP, LINE = 280, 24, 18  # pixels: a slide's picture, the space between slides, a line of its label
MOUNT = "#e9e6df"  # darker than white, so that a white border round a painting shows
TITLE = "What will be analysed"
ADVICE = (
    "Hatched parts are left out. If you see paint hatched, or a frame, a label or a colour bar unhatched, "
    'give that photograph a "crop" or an "exclude" region in regions.csv.'
)


@dataclass(frozen=True)
class Slide:
    thumbnail: Pixels  # of any size
    paint: NDArray[np.bool_]  # (height, width) of the thumbnail; false where there is nothing to analyse
    lines: Sequence[str]  # the file first
    boxes: Sequence[tuple[Outline, str]] = ()  # in the thumbnail's pixels


def contact_sheet(slides: Sequence[Slide]) -> bytes:
    """A JPEG of the slides, row by row."""
    columns = max(3, math.ceil(math.sqrt(len(slides))))
    measure = columns * (SIDE + GAP) - GAP
    advice = wrap(ADVICE, font(14), measure, 3)
    top = 2 * GAP + 36 + LINE * len(advice)
    down = SIDE + LINE * max((len(slide.lines) for slide in slides), default=0) + GAP

    page = Image.new("RGB", (measure + 2 * GAP, top + math.ceil(len(slides) / columns) * down), PAPER)
    draw = ImageDraw.Draw(page)
    draw.text((GAP, GAP), TITLE, INK, font(24, SERIF))
    draw.text((GAP, GAP + 36), "\n".join(advice), FAINT_INK, font(14))
    for index, slide in enumerate(slides):
        x, y = GAP + index % columns * (SIDE + GAP), top + index // columns * down
        picture = _marked(slide)
        draw.rectangle((x, y, x + SIDE - 1, y + SIDE - 1), MOUNT)
        page.paste(picture, (x + (SIDE - picture.width) // 2, y + (SIDE - picture.height) // 2))
        for row, line in enumerate(slide.lines):
            draw.text(
                (x, y + SIDE + 5 + row * LINE),
                shorten(line, font(13), SIDE),
                FAINT_INK if row else INK,
                font(13),
            )
    file = io.BytesIO()
    page.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()


def _marked(slide: Slide) -> Image.Image:
    pixels = resized(slide.thumbnail, SIDE - 12)
    paint = cv2.resize(
        slide.paint.astype(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    picture = Image.fromarray(hatched(pixels, paint == 0, 8, 0.7))
    outline(picture, Box(0, 0, *slide.thumbnail.shape[1::-1]), slide.boxes, font(11))
    return picture
