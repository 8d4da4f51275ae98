"""A work, its heatmap and the two laid together, as one figure."""

from collections.abc import Sequence

import cv2
import numpy as np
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
    WARNING,
    Colouring,
    Pixels,
    level,
)
from pinxit.drawing.lettering import SERIF, Font, legible, shorten, wrap, write
from pinxit.drawing.maps import smooth_map
from pinxit.drawing.marks import gutters, hatched, hatching, most_numbers, number, outline, placed, resized
from pinxit.drawing.png import picture_png
from pinxit.geometry import Box, Boxes, Outline
from pinxit.wording.caveat import CAVEAT

PANELS = ("Photograph", "Heatmap", "Overlay")
STACKED_ABOVE = 2.2  # width over height: three such panels in a row would be a thread
LETTER_POINTS = 8  # the size of the small lettering in print, which sets the dpi
UNSCORED_KEY = "Not scored: left out, or too plain to show a hand"
AREA_KEY = "Stands out from the rest of the picture"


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
    areas: Sequence[Outline] = (),
    warning: str = "",
) -> bytes:
    """A PNG. `preview` shows the part `frame` of the photograph; `panel` is a panel's longer side.

    `regions` are numbered, and their words go in the key. `areas` stand out from the rest, and are dashed.
    """
    picture = resized(preview, panel)
    size = width, height = picture.shape[1], picture.shape[0]
    stacked = width > STACKED_ABOVE * height
    em = max(11, round(panel / (44 if stacked else 36)))  # the small lettering, and the unit of the layout
    small = Font(round(0.9 * em))
    named = [(drawn, words) for shape, words in regions if (drawn := placed(shape, frame, size))]
    dashed = [drawn for shape in areas if (drawn := placed(shape, frame, size))]
    numbered = [(drawn, words) for drawn, words in named if words][: most_numbers(size, small)]
    beside, above = gutters(size, small) if numbered else (0, 0)

    margin, step = 2 * em, max(width, 7 * em) + em
    measure = max(width if stacked else 3 * step - em + 2 * beside, 40 * em)
    large, medium = Font(round(1.6 * em), SERIF), Font(round(1.1 * em))
    heading = [(line, INK, large) for line in wrap(legible(title), large, measure, 2)]
    for text, ink in [*((part, INK) for part in caption.splitlines()), (warning, WARNING)]:
        heading += [(line, ink, medium) for line in wrap(legible(text), medium, measure, 8)]
    top = margin + sum(font.height for *_, font in heading) + 2 * em + above
    # Only the photograph has gutters, where its regions are numbered.
    corners = [(margin + beside, top)] + [
        (margin, top + above + index * (height + 3 * em))
        if stacked
        else (margin + 2 * beside + index * step, top)
        for index in (1, 2)
    ]
    key = _key([words for _, words in numbered], sum(bool(words) for _, words in named), small, measure)
    key_top = max(corners[-1][1], top + above) + height + em
    foot = key_top + max((y + small.height + em // 2 for _, y, _ in key), default=0)
    caveat = wrap(CAVEAT, Font(em), measure, 3)
    caveat_top = foot + (7 if dashed else 5) * em

    page = Image.new("RGB", (measure + 2 * margin, caveat_top + len(caveat) * Font(em).height + em), PAPER)
    y = margin - em // 2
    for line, ink, font in heading:
        write(page, (margin, y), line, ink, font)
        y += font.height
    panels = three_panels(picture, smooth_map(boxes, probabilities, frame, size), COLOURINGS[colouring], em)
    for name, pixels, (x, y) in zip(PANELS, panels, corners, strict=True):
        each = Image.fromarray(pixels)
        for shape, is_dashed in [(shape, False) for shape, _ in named] + [(shape, True) for shape in dashed]:
            outline(each, shape, max(1, round(em / (11 if is_dashed else 16))), is_dashed)
        write(page, (x, y - 1.6 * em - (above if y == top else 0)), name, FAINT_INK, Font(em))
        ImageDraw.Draw(page).rectangle((x - 1, y - 1, x + width, y + height), RULE)
        page.paste(each, (x, y))
    number(
        page, Box(margin + beside, top, *size), dict(enumerate((shape for shape, _ in numbered), 1)), small
    )
    for x, y, line in key:
        write(page, (margin + x, key_top + y), line, INK, small)
    _legend(page, COLOURINGS[colouring], Box(margin, foot, measure, em), bool(dashed))
    for index, line in enumerate(caveat):
        write(page, (margin, caveat_top + index * Font(em).height), line, INK, Font(em))
    return picture_png(page, ", ".join(PANELS), dpi=round(em * 72 / LETTER_POINTS))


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


def _key(names: Sequence[str], count: int, font: Font, measure: int) -> list[tuple[int, int, str]]:
    """The numbered regions' words, flowed into lines: (x, y, text). `count` includes those with no number."""
    items = [f"{index}. {legible(name)}" for index, name in enumerate(names, 1)]
    if count > len(names):
        items.append(f"and {count - len(names)} more")
    x, y, flowed = 0, 0, []
    for item in (shorten(item, font, measure) for item in items):
        if x + font.width(item) > measure:
            x, y = 0, y + font.height
        flowed.append((x, y, item))
        x += font.width(item) + 2 * font.size
    return flowed


def _legend(page: Image.Image, colouring: Colouring, room: Box, has_areas: bool) -> None:
    """The colours, the hatching and the dashes. `room` is as tall as the small lettering."""
    left, em = room.left, room.height
    font, length, top = Font(round(0.9 * em)), 27 * em, room.top + 3 * em // 2
    bar = colouring.table[level(np.linspace(0, 1, length)), :3]
    page.paste(Image.fromarray(np.tile(bar, (em, 1, 1))), (left, top))
    write(page, (left, room.top), LOW_END, FAINT_INK, font)
    write(page, (left + length, room.top), HIGH_END, FAINT_INK, font, 1)
    for probability, label in colouring.labels:
        x = left + round(probability * (length - 1))
        ImageDraw.Draw(page).line((x, top + em, x, top + em * 1.3), FAINT_INK)
        write(
            page, (x, top + em * 1.3), label, FAINT_INK, font, probability if probability in (0, 1) else 0.5
        )

    x = left + length + 2 * em
    page.paste(Image.fromarray(hatching((2 * em, em), 2 * em // 3)), (x, top))
    lines = wrap(UNSCORED_KEY, font, room.width - length - 4.5 * em, 4)
    for index, line in enumerate(lines):
        write(
            page, (x + 2.5 * em, top + em / 2 + (index - len(lines) / 2) * font.height), line, FAINT_INK, font
        )
    if has_areas:
        y = top + 7 * em // 2
        outline(page, Outline.of(Box(left, y, 2 * em, em)), max(1, round(em / 16)), dashed=True)
        write(page, (left + 2.7 * em, y + (em - font.height) / 2), AREA_KEY, FAINT_INK, font)
