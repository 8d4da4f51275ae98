"""What is drawn on and round a picture: outlines, their numbers, and hatching."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw

from pinxit.drawing.colours import INK, PAPER, UNSCORED, Pixels
from pinxit.drawing.lettering import Font, write
from pinxit.geometry import Box, Outline, Size, homography


def resized(picture: Pixels, longest: int) -> Pixels:
    """Shrunk or enlarged, with its shape kept, until its longer side is `longest`."""
    factor = longest / max(picture.shape[:2])
    size = max(1, round(picture.shape[1] * factor)), max(1, round(picture.shape[0] * factor))
    if factor < 0.5:  # Averaging by a whole factor is several times as fast, and leaves little to alias.
        picture = np.asarray(Image.fromarray(picture).reduce(int(1 / factor)))
    return np.asarray(
        cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR if factor < 1 else cv2.INTER_CUBIC)
    )


def hatching(size: Size, spacing: int) -> Pixels:
    """The grey diagonal lines that stand for "not scored" everywhere."""
    on_line = np.add.outer(np.arange(spacing), np.arange(spacing)) % spacing < max(1, spacing // 5)
    tile = np.where(on_line[..., None], 105, ImageColor.getrgb(UNSCORED)).astype(np.uint8)
    return np.tile(tile, (size[1] // spacing + 1, size[0] // spacing + 1, 1))[: size[1], : size[0]]


def hatched(picture: Pixels, where: NDArray[np.bool_], spacing: int, opacity: float) -> Pixels:
    if not where.any():
        return picture
    lines = cv2.addWeighted(hatching(where.shape[::-1], spacing), opacity, picture, 1 - opacity, 0)
    return np.asarray(cv2.copyTo(lines, where.view(np.uint8), picture.copy()))


def dashes(points: ArrayLike, length: float) -> list[list[tuple[float, float]]]:
    """The strokes of a dashed line through points (n, 2), each `length` long with half that between."""
    xs, ys = np.asarray(points, float).T
    along = np.r_[0, np.hypot(np.diff(xs), np.diff(ys)).cumsum()]
    strokes = []
    for start in np.arange(0, along[-1], 1.5 * length):
        stops: NDArray[np.float64] = np.r_[
            start, along[(start < along) & (along < start + length)], start + length
        ]
        strokes.append(list(zip(np.interp(stops, along, xs), np.interp(stops, along, ys), strict=True)))
    return strokes


def placed(shape: Outline, frame: Box, size: Size) -> Outline | None:
    """An outline of the photograph, in a picture of `frame` at `size`. None if it lies outside."""
    drawn = shape.mapped(homography(frame, Box(0, 0, *size)))
    return drawn if min(drawn.bounds.within(Box(0, 0, *size)).size) else None


def outline(picture: Image.Image, shape: Outline, line: int, dashed: bool = False) -> None:
    """A line `line` pixels wide, light on dark so that it shows on any paint."""
    draw, closed = ImageDraw.Draw(picture), [*shape.points, *shape.points[: 1 if dashed else 2]]
    strokes = dashes(closed, 9 * line) if dashed else [closed]
    for colour, thickness in ((INK, 3 * line), (PAPER, line)):
        for stroke in strokes:
            draw.line(stroke, colour, thickness, "curve")


def gutters(size: Size, font: Font) -> Size:
    """The room that `number` needs beside and above a picture. Numbers go along its two longer edges."""
    return (2 * font.size, 0) if size[1] >= size[0] else (0, 2 * font.size)


def most_numbers(size: Size, font: Font) -> int:
    return max(size) // (2 * font.size)


def number(page: Image.Image, picture: Box, shapes: Mapping[int, Outline], font: Font) -> None:
    """Number the outlines of a picture on a page. Each number is in a gutter, so that it covers no paint."""
    across = int(picture.width > picture.height)  # the axis that runs from one gutter to the other
    along, pitch, draw = 1 - across, 2 * font.size, ImageDraw.Draw(page)
    edges: tuple[list, list] = ([], [])
    for index, shape in shapes.items():
        points = np.clip(shape.points, 0, picture.size)
        is_far = int(points[:, across].min() + points[:, across].max() > picture.size[across])
        nearest = min(points.tolist(), key=lambda p: (-p[across] if is_far else p[across], p[along]))
        edges[is_far].append((nearest[along], index, nearest))
    for is_far, edge in enumerate(edges):
        least = pitch / 2
        for rank, (wanted, index, point) in enumerate(sorted(edge)):
            place = min(max(wanted, least), picture.size[along] - (len(edge) - rank - 0.5) * pitch)
            least = place + pitch

            def beside(distance: float, place: float = place, is_far: int = is_far) -> tuple[float, float]:
                out = picture.size[across] + distance if is_far else -distance
                return (
                    (picture.left + place, picture.top + out)
                    if across
                    else (picture.left + out, picture.top + place)
                )

            tip, line = (picture.left + point[0], picture.top + point[1]), max(1, font.size // 20)
            draw.line([beside(0), tip], PAPER, line)
            draw.line([beside(0), beside(0.3 * font.size)], INK, line)
            x, y = beside(1.1 * font.size)
            write(page, (x, y - font.height / 2), str(index), INK, font, 0.5)
