"""A picture as another photographer might have given it: to test a verdict, and to show a method what to ignore."""

import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pinxit.geometry import Box

ALTERATIONS = "yellowed", "cleaned", "brighter", "darker", "softer", "recompressed", "trimmed"
# A gain for red, green and blue, and a gamma, which no stretching of the channels undoes.
TONES = {
    "yellowed": ((0.98, 0.9, 0.68), 1.05),
    "cleaned": ((1.0, 1.06, 1.25), 0.95),
    "brighter": ((1.1, 1.1, 1.1), 0.85),
    "darker": ((0.85, 0.85, 0.85), 1.15),
}
SOFTER = 0.75  # of the resolution: the least that a study accepts
QUALITY = 75  # of JPEG
TRIM = 0.03  # from each side


def altered(pixels: NDArray[np.uint8], alteration: str, quality: int = QUALITY) -> NDArray[np.uint8]:
    """RGB pixels, altered. "levelled" is both softer and recompressed; "trimmed" is left to `trimmed`."""
    if alteration in TONES:
        gains, gamma = TONES[alteration]
        table = 255 * (np.arange(256)[:, None] / 255) ** gamma * gains
        return np.asarray(cv2.LUT(pixels, np.rint(table).clip(0, 255).astype(np.uint8)[None]), np.uint8)
    image = whole = Image.fromarray(pixels)
    if alteration in ("softer", "levelled"):
        image = image.resize([max(1, round(side * SOFTER)) for side in image.size], Image.Resampling.LANCZOS)
    if alteration in ("recompressed", "levelled"):
        image.save(file := io.BytesIO(), "JPEG", quality=quality)
        image = Image.open(file)
    return np.array(image.resize(whole.size, Image.Resampling.BICUBIC))


def retaken(pixels: NDArray[np.uint8], seed: int) -> NDArray[np.uint8]:
    """RGB pixels as a poorer camera gives them: at random in tone, lighting, focus, noise and compression."""
    random, size = np.random.default_rng(seed), pixels.shape[1::-1]
    lighting = cv2.resize(random.normal(1, 0.06, (2, 2)).astype(np.float32), size)[..., None]
    tones = 255 * (np.arange(256) / 255) ** random.uniform(0.75, 1.2) * random.uniform(0.95, 1.25)
    soft = cv2.GaussianBlur(tones.astype(np.float32)[pixels] * lighting, (0, 0), random.uniform(0.2, 0.9))
    noise = random.standard_normal(lighting.shape, np.float32) * random.uniform(0, 3)
    pixels = np.rint(soft + noise).clip(0, 255).astype(np.uint8)
    return altered(pixels, "recompressed", int(random.integers(65, 95))) if random.random() < 0.5 else pixels


def trimmed(box: Box) -> Box:
    across, down = (round(side * TRIM) for side in box.size)
    return Box(box.left + across, box.top + down, box.width - 2 * across, box.height - 2 * down)
