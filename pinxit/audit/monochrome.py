"""Archive photographs are often black and white, or toned. A model that learnt from colour cannot judge them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.catalogue.entries import Entry

LEAST_SHARE = 0.25  # of the reference photographs, for others of their kind to be judged
SAMPLES = 10_000
LEAST_COLOUR = 2.0  # in Lab units. The brownest paintings that were tried have over 3.


def is_monochrome(pixels: NDArray[np.uint8], paint: NDArray[np.bool_]) -> bool:
    """Whether the hue of the paint follows from its lightness alone, as in a grey or a sepia print."""
    step = int(np.sqrt(paint.size / SAMPLES)) + 1
    lab = cv2.cvtColor(pixels[::step, ::step] / np.float32(255), cv2.COLOR_RGB2Lab)[paint[::step, ::step]]
    if not len(lab):
        return False
    tones = np.vander(lab[:, 0] / 100, 4)
    unexplained = lab[:, 1:] - tones @ np.linalg.lstsq(tones, lab[:, 1:])[0]
    return bool(np.sqrt((unexplained**2).sum(axis=1).mean()) < LEAST_COLOUR)


def odd_ones_out(entries: Sequence[Entry], monochrome: Mapping[str, bool]) -> list[str]:
    """The files of monochrome photographs among colour ones, or of colour ones among monochrome."""
    references = np.array([monochrome[entry.file] for entry in entries if entry.is_reference])
    return [entry.file for entry in entries if np.mean(references == monochrome[entry.file]) < LEAST_SHARE]
