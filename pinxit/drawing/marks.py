"""What is drawn on and round a picture: lettering, outlines and hatching."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from pinxit.drawing.colours import INK, PAPER, UNSCORED, Pixels
from pinxit.geometry import Box, Outline, Size, homography

SANS, SERIF = "DejaVuSans", "DejaVuSerif"


def font(size: float, face: str = SANS) -> ImageFont.FreeTypeFont:
    return _font(round(size), face)


@lru_cache(64)
def _font(size: int, face: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{face}.ttf"), size)


def shorten(text: str, face: ImageFont.FreeTypeFont, width: float) -> str:
    """One line no wider than `width`. The middle goes, since names tend to differ at their ends."""
    text = " ".join(text.split())
    if face.getlength(text) <= width:
        return text

    def ends(kept: int) -> str:
        return f"{text[:kept]}…{text[len(text) - kept :]}"

    too_many = bisect_left(range(len(text) // 2), True, key=lambda kept: face.getlength(ends(kept)) > width)
    return ends(max(too_many - 1, 0))


def wrap(text: str, face: ImageFont.FreeTypeFont, width: float, most: int) -> list[str]:
    """At most `most` lines, none wider than `width`."""
    words, lines = text.split(), list[str]()
    while words and len(lines) < most - 1 and face.getlength(" ".join(words)) > width:
        count = bisect_left(
            range(len(words)), True, 1, key=lambda n: face.getlength(" ".join(words[: n + 1])) > width
        )
        lines.append(" ".join(words[:count]))
        words = words[count:]
    return [shorten(line, face, width) for line in [*lines, " ".join(words)] if line]


def resized(picture: Pixels, longest: int) -> Pixels:
    """Shrunk or enlarged, with its shape kept, until its longer side is `longest`."""
    factor = longest / max(picture.shape[:2])
    size = max(1, round(picture.shape[1] * factor)), max(1, round(picture.shape[0] * factor))
    return np.asarray(
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)
    )


def hatching(size: Size, spacing: int) -> Pixels:
    """The grey diagonal lines that stand for "not scored" everywhere."""
    on_line = np.add.outer(np.arange(spacing), np.arange(spacing)) % spacing < max(1, spacing // 5)
    tile = np.where(on_line[..., None], 105, ImageColor.getrgb(UNSCORED)).astype(np.uint8)
    return np.tile(tile, (size[1] // spacing + 1, size[0] // spacing + 1, 1))[: size[1], : size[0]]


def hatched(picture: Pixels, where: NDArray[np.bool_], spacing: int, opacity: float) -> Pixels:
    lines = cv2.addWeighted(hatching(where.shape[::-1], spacing), opacity, picture, 1 - opacity, 0)
    return np.asarray(cv2.copyTo(lines, where.view(np.uint8), picture.copy()))


def outline(
    picture: Image.Image, frame: Box, boxes: Sequence[tuple[Outline, str]], face: ImageFont.FreeTypeFont
) -> None:
    """Labelled outlines on a picture of `frame`, light on dark to show on any paint. Labels never overlap."""
    draw, line, tall = ImageDraw.Draw(picture), max(1, round(face.size / 12)), round(face.size * 1.5)
    shown = []
    for shape, label in boxes:
        drawn = shape.mapped(homography(frame, Box(0, 0, *picture.size)))
        left, top, width, height = drawn.bounds.within(Box(0, 0, *picture.size))
        if width and height:
            for colour, thickness in ((INK, 3 * line), (PAPER, line)):
                draw.line([*drawn.points, *drawn.points[:2]], colour, thickness, "curve")
            shown.append((left, top, top + height, shorten(label, face, picture.width - tall / 2)))

    taken: list[tuple[float, float, float]] = []
    for left, top, bottom, label in shown:
        if not label:
            continue
        wide = face.getlength(label) + tall / 2
        x = max(0, min(left, picture.width - wide))
        y = top - tall if bottom - top < 4 * tall and top >= tall else top  # a label would hide a small box
        while any(x < end and start < x + wide and abs(y - other) < tall for start, end, other in taken):
            y += tall
        taken.append((x, x + wide, y))
        draw.rectangle((x, y, x + wide, y + tall - 1), PAPER, INK)
        draw.text((x + tall / 4, y + tall / 2), label, INK, face, "lm")
