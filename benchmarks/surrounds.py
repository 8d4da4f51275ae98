"""Finding the painting in frames, beside colour bars and on walls: python -m benchmarks.surrounds PAINTINGS SHEET

SHEET is a JPEG to write: the outlines found in `walls`, which have no known corners and are judged by eye.
Each surround takes a clean photograph, and returns the new one with the painting's true corners in it.
"""

import io
import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from benchmarks.bench import FIVE
from benchmarks.props import GROUNDS, WHITE, bar, frame, lettered, mottle, round_frame, tint, wall
from pinxit.drawing.contact_sheet import Slide, contact_sheet
from pinxit.geometry import Box, Outline
from pinxit.photographs.straighten import FROM_CENTRES
from pinxit.photographs.surround import find_painting
from pinxit.stages.ingest import PREVIEW_PIXELS

Surrounded = tuple[Image.Image, Outline]
TOLERANCE = 0.03  # of the painting's area: the surround that may be left on, and the paint that may be lost


def framed(image: Image.Image, rng: Generator) -> Surrounded:
    """Square on, in a frame or a plain margin. The frame may be partly cut off, or lie on a backdrop."""
    pixels = np.asarray(image.convert("RGB"), np.float32)
    side, kind = np.sqrt(image.width * image.height), rng.random()
    whole = pixels if kind < 0.1 else frame(pixels, rng)
    left = top = (len(whole) - image.height) // 2
    if kind < 0.35:
        margins = np.rint(side * rng.uniform(0.02, 0.12) * rng.uniform(0.6, 1.4, 4)).astype(int)
        whole = _on_ground(whole, margins, tint(GROUNDS, rng, 0.02))
        top, left = top + margins[0], left + margins[2]
    elif kind < 0.5:
        cuts = (top * rng.uniform(0, 0.7, 4)).astype(int)
        whole = whole[cuts[0] : len(whole) - cuts[1], cuts[2] : whole.shape[1] - cuts[3]]
        top, left = top - cuts[0], left - cuts[2]
    return _image(whole), Outline.of(Box(int(left), int(top), *image.size))


def barred(image: Image.Image, rng: Generator) -> Surrounded:
    """With a colour bar, a grey scale or a ruler on one or two sides, touching or apart."""
    pixels = np.asarray(image.convert("RGB"), np.float32)
    side, ground = np.sqrt(image.width * image.height), tint(GROUNDS, rng, 0.02)
    before = np.zeros(4, int)  # what is added above, to the right, below and to the left
    for turn in rng.choice(4, rng.choice([1, 1, 1, 2]), replace=False, p=[0.15, 0.2, 0.45, 0.2]):
        turned = np.rot90(pixels, turn)
        across, depth = turned.shape[1], max(8, round(side * rng.uniform(0.04, 0.18)))
        length = across if rng.random() < 0.5 else round(across * rng.uniform(0.35, 0.95))
        gap, behind = (round(side * rng.uniform(0.004, 0.05)) * (rng.random() < 0.55) for _ in range(2))
        strip, start = np.full((behind + depth + gap, across, 3), ground), rng.integers(across - length + 1)
        strip[behind : behind + depth, start : start + length] = bar(depth, length, rng)
        if rng.random() < 0.5:
            strip += rng.standard_normal(strip.shape, np.float32) * rng.uniform(1, 5)
        pixels, before[turn] = np.rot90(np.vstack([strip, turned]), -turn), len(strip)
    margins = np.rint(side * rng.uniform(0.01, 0.06, 4)).astype(int) * (rng.random() < 0.3)
    box = Box(int(before[3] + margins[2]), int(before[0] + margins[0]), *image.size)
    return _image(_on_ground(pixels, margins, ground)), Outline.of(box)


def snapped(image: Image.Image, rng: Generator) -> Surrounded:
    """On a wall, framed or bare, at an angle and unevenly lit, perhaps with labels, a floor and glare."""
    pixels = np.asarray(image.convert("RGB"), np.float32)
    hung = frame(pixels, rng) if rng.random() < 0.65 else pixels
    (height, width), reach = hung.shape[:2], (len(hung) - image.height) // 2
    room = round(0.5 * max(height, width))
    scene = _furnished_wall(Box(room, room, width, height), rng)
    scene[room : room + height, room : room + width] = hung

    camera = _camera(scene.shape[1::-1], max(height, width), rng)
    outer = np.array(Outline.of(Box(room, room, width, height)).mapped(camera).points)
    margins = np.ptp(outer, axis=0) * rng.uniform(0.04, 0.25) * rng.uniform(0.3, 1.5, (2, 2))
    start, end = outer.min(axis=0) - margins[0], outer.max(axis=0) + margins[1]
    camera = np.array([[1, 0, -start[0]], [0, 1, -start[1]], [0, 0, 1]]) @ camera
    photograph = cv2.warpPerspective(
        scene,
        np.linalg.inv(FROM_CENTRES) @ camera @ FROM_CENTRES,
        np.rint(end - start).astype(int).tolist(),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return _image(_lit(photograph, rng)), Outline.of(Box(room + reach, room + reach, *image.size)).mapped(
        camera
    )


def _furnished_wall(hung: Box, rng: Generator) -> np.ndarray:
    """A wall with the shadow of what hangs in its middle."""
    room, side = hung.left, np.sqrt(hung.width * hung.height)
    scene = wall(hung.height + 2 * room, hung.width + 2 * room, rng)
    if rng.random() < 0.25:  # a floor or a dado
        scene[room + hung.height + round(side * rng.uniform(0.05, 0.25)) :] = tint(
            [(110, 80, 50), WHITE], rng, 0.2
        )
    for _ in range(rng.integers(3)):
        size = np.rint(side * rng.uniform((0.04, 0.06), (0.12, 0.18))).astype(int)
        label = lettered(np.full((*size, 3), tint([WHITE], rng, 0.15)), rng, 3)
        apart, top = round(side * rng.uniform(0.03, 0.15)), room + round(hung.height * rng.uniform(0.3, 0.9))
        left = room + hung.width + apart if rng.random() < 0.6 else room - apart - size[1]
        scene[top : top + size[0], left : left + size[1]] = label
    for _ in range(rng.integers(3)):  # a shadow for each lamp
        across, down = np.rint(side * rng.uniform((-0.04, 0), (0.04, 0.06))).astype(int)
        shadow, softness = np.zeros(scene.shape[:2], np.float32), 1 + round(side * rng.uniform(0.002, 0.025))
        shadow[Box(room + across, room + down, *hung.size).slices] = rng.uniform(0.15, 0.55)
        scene *= 1 - cv2.blur(shadow, (softness, softness))[..., None]
    return scene


def _camera(size: tuple[int, int], extent: float, rng: Generator) -> np.ndarray:
    """The homography of a pinhole camera that is turned by up to about 25° from the wall."""
    turn = cv2.Rodrigues(np.radians(rng.uniform(-1, 1, 3) * (14, 25, 6) * rng.uniform(0.1, 1)))[0]
    distance = extent * rng.uniform(1.5, 3.5)
    pose = np.column_stack([turn[:, 0], turn[:, 1], (0, 0, distance)])
    centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, 1]])
    return np.diag([1, 1, 1 / distance]) @ pose @ centred


def _lit(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    pixels *= 1 + rng.uniform(0, 0.1) * mottle(height, width, (height, width), rng)[..., None]
    if rng.random() < 0.3:
        y, x = np.ogrid[:height, :width]
        away = np.hypot(x / width - rng.uniform(0.2, 0.8), y / height - rng.uniform(0.1, 0.6))
        glare = rng.uniform(0.05, 0.3) * np.exp(-((away / rng.uniform(0.05, 0.2)) ** 2))
        pixels += (255 - pixels) * glare[..., None].astype(np.float32)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.1, 0.7))
    return pixels + rng.standard_normal((height, width, 1), np.float32) * rng.uniform(0, 3)


def _on_ground(pixels: np.ndarray, margins: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """With margins above, below, to the left and to the right."""
    return cv2.copyMakeBorder(
        np.ascontiguousarray(pixels), *margins, cv2.BORDER_CONSTANT, value=colour.tolist()
    )


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))


def outcome(image: Image.Image, truth: Outline) -> str:
    """What comes of searching a photograph whose painting has these corners."""
    corners, surround = find_painting(np.asarray(image), image.size)
    shared = cv2.intersectConvexConvex(np.float32(corners.points), np.float32(truth.points))[0]
    error = max(corners.area - shared, truth.area - shared) / truth.area
    if surround == "unsure":
        return "unsure" if error <= TOLERANCE else "unsure and off"
    if error <= TOLERANCE:
        return "right"
    return "missed" if not surround else "off by up to 10%" if error <= 0.1 else "off by more"


def on_wall(path: Path) -> Slide:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    image.thumbnail((PREVIEW_PIXELS, PREVIEW_PIXELS))
    corners, surround = find_painting(np.asarray(image), image.size)
    return Slide(np.asarray(image), corners.mask(image.size), [path.name, surround], [(corners, "")])


def main(paintings: Path, sheet: Path) -> None:
    sheet.write_bytes(contact_sheet([on_wall(path) for path in sorted(paintings.glob("walls/images/*"))]))
    tallies = {kind: Counter[str]() for kind in ("clean", "framed", "barred", "snapped", "round")}
    rng, seconds = np.random.default_rng(1), 0.0
    for path in sorted(path for name in FIVE for path in (paintings / name).glob("images/*")):
        image = Image.open(path).convert("RGB")
        image.thumbnail((1000, 1000))
        start = time.process_time()
        found = outcome(image, Outline.of(Box(0, 0, *image.size)))
        seconds += time.process_time() - start
        tallies["clean"][found] += 1
        if found != "right":  # it may have a surround of its own, and so no known corners
            print(f"{path.name}: {found}")
            continue
        for surround in (framed, barred, snapped):
            altered, corners = surround(image, rng)
            altered.save(file := io.BytesIO(), "JPEG", quality=90)
            tallies[surround.__name__][outcome(Image.open(file), corners)] += 1
        hung = _image(round_frame(np.asarray(image, np.float32), rng))
        tallies["round"][find_painting(np.asarray(hung), hung.size)[1] or "missed"] += 1
    for kind, tally in tallies.items():
        shares = ", ".join(
            f"{name} {count} ({count / tally.total():.1%})" for name, count in tally.most_common()
        )
        print(f"{kind}, {tally.total()}: {shares}")
    print(f"CPU time for a clean photograph: {1000 * seconds / tallies['clean'].total():.0f} ms")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
