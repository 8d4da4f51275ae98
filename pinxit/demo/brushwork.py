"""Ways of putting paint on a canvas. They are all that tells one hand from another."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.demo.noise import Field, noise


@dataclass(frozen=True)
class Brush:
    length: float  # of a stroke, in pixels
    width: float
    slant: float | None  # radians; None follows the forms
    bend: float  # how far a stroke curves
    taper: float  # 0 leaves square ends, 1 pointed ones
    bristle: float  # how deeply the hairs furrow the paint
    body: float  # how thickly the paint stands
    contrast: float  # how far neighbouring strokes differ in tone


BRUSHES = {
    "master": Brush(
        length=50, width=7.5, slant=None, bend=0.012, taper=0.8, bristle=1.2, body=2.5, contrast=0.07
    ),
    "workshop": Brush(
        length=13, width=7, slant=-1.0, bend=0.0, taper=0.1, bristle=0.35, body=0.4, contrast=0.03
    ),
    "hatcher": Brush(
        length=24, width=5, slant=-1.0, bend=0.0, taper=0.2, bristle=0.6, body=1.0, contrast=0.06
    ),
    "stippler": Brush(length=8, width=7, slant=0.0, bend=0.0, taper=0.6, bristle=0.2, body=1.5, contrast=0.1),
    # He follows the forms as the master does, but with a smaller brush and thin paint.
    "copyist": Brush(
        length=26, width=5, slant=None, bend=0.006, taper=0.8, bristle=0.4, body=0.5, contrast=0.03
    ),
}
# Each layer's size of brush, how many times it covers the canvas, and whether it seeks out the edges.
LAYERS = ((1.5, 1.6, False), (1.0, 1.1, False), (0.55, 0.16, True))


def brush_over(sketch: Field, grain: Field, brush: Brush, random: np.random.Generator) -> Field:
    """Paint a sketch (height, width, 3; 0 to 255) whose forms run at the angles `grain`, and light it."""
    paint, relief = sketch.copy(), np.zeros(sketch.shape[:2], np.float32)
    mood = random.uniform(0.88, 1.14)  # nobody paints quite the same on two days
    if brush.slant is not None:
        grain = brush.slant + random.normal(0, 0.1) + 0.2 * noise(random, grain.shape, 70)
    for size, coverage, on_edges in LAYERS:
        count = round(coverage * relief.size / (brush.length * brush.width * (size * mood) ** 2)) + 1
        places = _places(sketch, count, on_edges, random)
        _lay(paint, relief, sketch, grain, places, brush, size * mood, random)
    lit = paint + (paint * 0.6 + 50) * _raking_light(relief, random)[..., None]
    # Otherwise the average colour could betray the hand.
    return lit + np.subtract(cv2.mean(sketch), cv2.mean(lit))[:3].astype(np.float32)


def _places(sketch: Field, count: int, on_edges: bool, random: np.random.Generator) -> NDArray[np.int64]:
    """Rows and columns of the strokes' middles."""
    height, width = sketch.shape[:2]
    places = random.integers(0, (height, width), (count * (6 if on_edges else 1), 2))
    if on_edges:
        contrast = cv2.morphologyEx(sketch[..., 1], cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        places = places[np.argsort(contrast[*places.T], kind="stable")[-count:]]
    return places.T


def _lay(
    paint: Field,
    relief: Field,
    sketch: Field,
    grain: Field,
    places: NDArray[np.int64],
    brush: Brush,
    size: float,
    random: np.random.Generator,
) -> None:
    """Add a layer of strokes to `paint` and `relief`. Each pixel is shaded once, for its topmost stroke."""
    y, x = places
    count = len(x)
    angle = grain[y, x] + random.normal(0, 0.1, count)
    cos, sin = np.cos(angle), np.sin(angle)
    reach = brush.length * size / 2 * random.uniform(0.65, 1.35, count)
    girth = brush.width * size / 2 * random.uniform(0.75, 1.25, count)
    bend = brush.bend / size * random.normal(0, 0.7, count)
    colour = sketch[y, x] * random.normal(1, brush.contrast, (count, 1)) + random.normal(0, 3, (count, 3))
    colour += random.normal(0, 1, (count, 1)) * (7, 2.5, -6)  # warmer or cooler

    along = np.r_[-1:1:7j, 1:-1:7j]  # round a stroke's outline: up one side and down the other
    u = reach[:, None] * along
    v = bend[:, None] * u**2 + girth[:, None] * (1 - brush.taper * along**4) * np.repeat([1, -1], 7)
    shapes = np.dstack(
        [x[:, None] + u * cos[:, None] - v * sin[:, None], y[:, None] + u * sin[:, None] + v * cos[:, None]]
    )
    owner: NDArray[np.int32] = np.full(relief.shape, -1, np.int32)
    for index, shape in enumerate(np.rint(shapes).astype(np.int32)):
        cv2.fillConvexPoly(owner, shape, index)

    strokes = np.array([x, y, cos, sin, reach, girth, bend, random.uniform(0, 200, count)], np.float32)
    x, y, cos, sin, reach, girth, bend, tuft = strokes.take(owner, axis=1)
    # Each pixel's place in its own stroke: u along it, and v across.
    dx = np.arange(owner.shape[1], dtype=np.float32) - x
    dy = np.arange(owner.shape[0], dtype=np.float32)[:, None] - y
    u = dx * cos + dy * sin
    v = dy * cos - dx * sin - bend * u * u
    hairs = cv2.remap(
        noise(random, (256, 256), 1.7),
        u * 0.06 + tuft,
        v + tuft,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_WRAP,
    )
    u /= reach
    inside = girth * (1 - brush.taper * np.square(u * u)) - np.abs(v)
    cover = np.clip(np.minimum(inside + 0.7, (1 - np.abs(u)) * reach * 0.6 + hairs), 0, 1) * (owner >= 0)

    loaded = colour.astype(np.float32).take(owner, axis=0)
    # A stroke thins out where it strays from its own form, which keeps roofs and trunks legible.
    stray = cv2.transform(cv2.absdiff(loaded, sketch), np.full((1, 3), 1 / 3))
    cover *= np.clip(1.9 - stray / 34, 0.12, 1)
    loaded = cv2.multiply(loaded, cv2.merge([1 + 0.03 * brush.bristle * hairs] * 3))
    paint[:] = cv2.blendLinear(loaded, paint, cover, 1 - cover)
    ridge = brush.body * np.clip(inside / girth * 2, 0, 1) * (0.9 - 0.3 * u) + 0.25 * brush.bristle * hairs
    relief += cover * (ridge + 0.3 - 0.8 * relief)


def _raking_light(relief: Field, random: np.random.Generator) -> Field:
    """How much brighter each pixel is, lit from the upper left. The weave shows where the paint is thin."""
    height, width = relief.shape
    warp, weft = (np.sin(np.cumsum(random.normal(1.9, 0.25, n))).astype(np.float32) for n in (width, height))
    surface = relief + 0.15 * (warp + weft[:, None]) * np.clip(1.1 - relief, 0.15, 1)
    return 0.085 * cv2.filter2D(surface, -1, np.array([[-0.3, -0.6, 0], [-0.6, 0, 0.6], [0, 0.6, 0.3]]))
