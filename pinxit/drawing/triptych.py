"""A work, its heatmap and the two laid together, as one figure."""

from collections.abc import Sequence

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pinxit.drawing.colours import (
    COLOURINGS,
    FAINT_INK,
    HIGH_END,
    INK,
    LOW_END,
    PAPER,
    RULE,
    Colouring,
    Pixels,
    level,
)
from pinxit.drawing.maps import probability_map
from pinxit.drawing.marks import SERIF, font, hatched, hatching, outline, resized, wrap
from pinxit.drawing.png import png
from pinxit.geometry import Box, Boxes, Outline
from pinxit.wording.caveat import CAVEAT

PANELS = ("Photograph", "Heatmap", "Overlay")
STACKED_ABOVE = 2.2  # width over height: three such panels in a row would be a thread
LETTER_POINTS = 8  # the size of the small lettering in print, which sets the dpi


def triptych(
    preview: Pixels,
    frame: Box,
    boxes: Boxes,
    probabilities: NDArray[np.floating],
    *,
    title: str,
    caption: str,
    regions: Sequence[tuple[Outline, str]],
    colouring: str,
    panel: int,
) -> bytes:
    """A PNG. `preview` shows the part `frame` of the photograph; `panel` is a panel's longer side."""
    picture = resized(preview, panel)
    height, width = picture.shape[:2]
    stacked = width > STACKED_ABOVE * height
    em = max(11, round(panel / (44 if stacked else 36)))  # the small lettering, and the unit of the layout
    heat = probability_map(boxes, probabilities, frame, (width, height))
    panels = [Image.fromarray(each) for each in three_panels(picture, heat, COLOURINGS[colouring], em)]
    for each in panels:
        # Names are on the photograph alone, so that they hide none of the map.
        outline(
            each, frame, [(box, name if each is panels[0] else "") for box, name in regions], font(em * 0.9)
        )

    margin = 2 * em
    across, down = (0, height + 3 * em) if stacked else (max(width, 7 * em) + em, 0)
    measure = max(2 * across + max(width, 7 * em), 40 * em)
    large, medium = font(em * 1.6, SERIF), font(em * 1.1)
    heading = [(line, large) for line in wrap(title, large, measure, 2)]
    heading += [(line, medium) for part in caption.splitlines() for line in wrap(part, medium, measure, 8)]
    caveat = wrap(CAVEAT, font(em), measure, 3)
    top = margin + sum(round(face.size * 1.45) for _, face in heading) + 5 * em // 2
    foot = top + 2 * down + height + em

    page = Image.new("RGB", (measure + 2 * margin, foot + (11 + 3 * len(caveat)) * em // 2 + em), PAPER)
    draw, y = ImageDraw.Draw(page), margin - em // 2
    for line, face in heading:
        draw.text((margin, y), line, INK, face)
        y += round(face.size * 1.45)
    for index, (name, each) in enumerate(zip(PANELS, panels, strict=True)):
        x, y = margin + index * across, top + index * down
        draw.text((x, y - em // 2), name, FAINT_INK, font(em), "ls")
        draw.rectangle((x - 1, y - 1, x + width, y + height), RULE)
        page.paste(each, (x, y))
    _legend(page, COLOURINGS[colouring], (margin, foot), em)
    for index, line in enumerate(caveat):
        draw.text((margin, foot + (11 + 3 * index) * em // 2), line, INK, font(em))
    image = pyvips.Image.new_from_memory(page.tobytes(), *page.size, 3, "uchar").copy(interpretation="srgb")
    return png(image, ", ".join(PANELS), dpi=round(em * 72 / LETTER_POINTS))


def three_panels(picture: Pixels, heat: NDArray[np.float32], colouring: Colouring, em: int) -> list[Pixels]:
    levels, unscored = level(heat), np.isnan(heat)
    colour: np.ndarray = cv2.applyColorMap(levels, np.ascontiguousarray(colouring.table[:, None, :3]))
    opacity = cv2.LUT(levels, colouring.table[:, 3] / np.float32(255))
    # In grey, or a blue sky would read as a low score and a red robe as a high one.
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    opacity[unscored] = 0
    overlay: np.ndarray = cv2.blendLinear(colour, grey, opacity, 1 - opacity)
    spacing = 2 * em // 3
    return [picture, hatched(colour, unscored, spacing, 1), hatched(overlay, unscored, spacing, 0.55)]


def _legend(page: Image.Image, colouring: Colouring, corner: tuple[int, int], em: int) -> None:
    draw, face, length = ImageDraw.Draw(page), font(em * 0.9), 30 * em
    left, top = corner[0], corner[1] + 2 * em
    bar = colouring.table[level(np.linspace(0, 1, length)), :3]
    page.paste(Image.fromarray(np.tile(bar, (em, 1, 1))), (left, top))
    draw.text((left, top - em // 2), LOW_END, FAINT_INK, face, "ls")
    draw.text((left + length, top - em // 2), HIGH_END, FAINT_INK, face, "rs")
    for probability, label in colouring.labels:
        x = left + round(probability * (length - 1))
        draw.line((x, top + em, x, top + em * 1.3), FAINT_INK)
        draw.text((x, top + em * 1.5), label, FAINT_INK, face, {0.0: "lt", 1.0: "rt"}.get(probability, "mt"))
    page.paste(Image.fromarray(hatching((2 * em, em), 2 * em // 3)), (left + length + 2 * em, top))
    draw.text((left + length + 4.5 * em, top + em / 2), "Not scored", FAINT_INK, face, "lm")
