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
from pinxit.drawing.lettering import SERIF, Font, legible, shorten, wrap, write
from pinxit.drawing.marks import hatched, outline, placed, resized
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
    advice = wrap(ADVICE, Font(14), measure, 3)
    top = 2 * GAP + 36 + LINE * len(advice)
    down = SIDE + LINE * max((len(slide.lines) for slide in slides), default=0) + GAP

    page = Image.new("RGB", (measure + 2 * GAP, top + math.ceil(len(slides) / columns) * down), PAPER)
    draw = ImageDraw.Draw(page)
    write(page, (GAP, GAP), TITLE, INK, Font(24, SERIF))
    for row, line in enumerate(advice):
        write(page, (GAP, GAP + 36 + row * LINE), line, FAINT_INK, Font(14))
    for index, slide in enumerate(slides):
        x, y = GAP + index % columns * (SIDE + GAP), top + index // columns * down
        picture = _marked(slide)
        draw.rectangle((x, y, x + SIDE - 1, y + SIDE - 1), MOUNT)
        page.paste(picture, (x + (SIDE - picture.width) // 2, y + (SIDE - picture.height) // 2))
        for row, line in enumerate(slide.lines):
            shown = shorten(legible(line), Font(13), SIDE)
            write(page, (x, y + SIDE + 3 + row * LINE), shown, FAINT_INK if row else INK, Font(13))
    file = io.BytesIO()
    page.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()


def _marked(slide: Slide) -> Image.Image:
    pixels = resized(slide.thumbnail, SIDE - 12)
    paint = cv2.resize(
        slide.paint.astype(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    picture = Image.fromarray(hatched(pixels, paint == 0, 8, 0.7))
    frame, labels = Box(0, 0, *slide.thumbnail.shape[1::-1]), []
    for shape, label in slide.boxes:
        if drawn := placed(shape, frame, picture.size):
            outline(picture, drawn, 1)
            labels.append((drawn.bounds.within(Box(0, 0, *picture.size)), legible(label)))
    _label(picture, [each for each in labels if each[1]], Font(11))
    return picture


def _label(picture: Image.Image, labels: Sequence[tuple[Box, str]], font: Font) -> None:
    """Each box's name at its top left corner, or lower where another name is there."""
    tall, taken = font.height, list[tuple[float, float, float]]()
    for box, label in labels:
        label = shorten(label, font, picture.width - tall / 2)
        wide = font.width(label) + tall / 2
        x = max(0, min(box.left, picture.width - wide))
        # Lettering would hide a small box.
        y = box.top - tall if box.height < 4 * tall and box.top >= tall else box.top
        while any(x < end and start < x + wide and abs(y - other) < tall for start, end, other in taken):
            y += tall
        taken.append((x, x + wide, y))
        ImageDraw.Draw(picture).rectangle((x, y, x + wide, y + tall - 1), PAPER, INK)
        write(picture, (x + tall / 4, y), label, INK, font)
