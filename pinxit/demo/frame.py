"""A simulated snapshot: a painting in a gilded frame, on a wall, seen a little from one side."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.demo.landscape import rgb
from pinxit.demo.noise import noise
from pinxit.geometry import Box, Outline, homography

GOLD, WALL = "#c9a04a", "#6f2f2c"
MOULDING = (0.35, 0.95, 1.1, 0.6, 0.7, 0.85, 1.0, 1.15, 1.2, 0.9, 0.5)  # its light, from the paint outwards
FRAME_WIDTH, WALL_WIDTH = 48, 56
ASKEW = ((0, -14), (0, 0), (0, 0), (0, 12))  # how far each corner of the wall moves, in pixels


def snapshot(painting: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """RGB (height, width, 3), larger than the painting, which keeps about its resolution."""
    margin = FRAME_WIDTH + WALL_WIDTH
    canvas = Box(margin, margin, *painting.shape[1::-1])
    whole = Box(0, 0, canvas.width + 2 * margin, canvas.height + 2 * margin)
    shape = whole.size[::-1]
    away = cv2.distanceTransform((~Outline.of(canvas).mask(whole.size)).view(np.uint8), cv2.DIST_C, 3)
    light = np.interp(away, np.linspace(1, FRAME_WIDTH, len(MOULDING)), MOULDING)
    frame = rgb(GOLD) * (light + 0.05 * noise(random, shape, 4))[..., None]
    shadow = np.interp(away, (FRAME_WIDTH, FRAME_WIDTH + 14), (0.6, 1))
    wall = rgb(WALL) * (shadow + 0.04 * noise(random, shape, 200))[..., None]
    scene = np.where(away[..., None] <= FRAME_WIDTH, frame, wall).clip(0, 255).astype(np.uint8)
    scene[canvas.slices] = painting
    camera = homography(whole, Outline.through(np.add(Outline.of(whole).points, ASKEW)))
    return np.asarray(cv2.warpPerspective(scene, camera, whole.size, flags=cv2.INTER_LANCZOS4), np.uint8)
