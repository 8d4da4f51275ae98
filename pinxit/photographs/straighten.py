"""A painting that was photographed at an angle, seen square on."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Outline, Size, homography
from pinxit.photographs.decode import decode

RIM = 2  # pixels at the edge of a slanting mask, which blend with what lies outside it
FROM_CENTRES = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV counts from the centres of pixels


def straighten(layer: np.ndarray, corners: Outline, size: Size) -> np.ndarray:
    """What lies within four corners, as a rectangle of `size`. A mask stays true only where it is wholly so."""
    if layer.dtype == bool:
        if corners.is_box and layer[corners.bounds.slices].all():
            return np.ones(size[::-1], bool)
        holes = straighten(~layer * np.float32(1), corners, size) > 1e-3
        if not corners.is_box:
            holes = np.pad(holes[RIM:-RIM, RIM:-RIM], RIM, "edge") if min(size) > 2 * RIM else holes
        return ~holes
    if corners.is_box:
        return cv2.resize(layer[corners.bounds.slices], size, interpolation=cv2.INTER_AREA)
    own = Box(0, 0, *corners.straightened_size)
    matrix = np.linalg.inv(FROM_CENTRES) @ homography(corners, own) @ FROM_CENTRES
    smooth = cv2.INTER_CUBIC if layer.dtype == np.uint8 else cv2.INTER_LINEAR
    square_on = cv2.warpPerspective(layer, matrix, own.size, flags=smooth, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(square_on, size, interpolation=cv2.INTER_AREA)


def unstraighten(mask: NDArray[np.bool_], corners: Outline, size: Size) -> NDArray[np.bool_]:
    """The mask of a straightened painting, laid back within its corners in a picture of `size`. False outside."""
    laid = corners.mask(size)
    if not mask.all():
        matrix = (
            np.linalg.inv(FROM_CENTRES) @ homography(Box(0, 0, *mask.shape[::-1]), corners) @ FROM_CENTRES
        )
        laid &= (
            cv2.warpPerspective(
                mask.view(np.uint8), matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
            )
            > 0
        )
    return laid


def decode_within(path: Path, name: str, corners: Outline, size: Size) -> NDArray[np.uint8]:
    """The RGB pixels within four corners of the upright photograph, straightened and resampled to `size`."""
    bounds = corners.bounds
    if corners.is_box:
        return np.ascontiguousarray(decode(path, name, bounds, size, known_sound=True)[..., :3])
    factor = max(np.divide(size, corners.straightened_size))
    coarse = Box(0, 0, max(2, round(bounds.width * factor)), max(2, round(bounds.height * factor)))
    pixels = np.ascontiguousarray(decode(path, name, bounds, coarse.size, known_sound=True)[..., :3])
    return straighten(pixels, corners.mapped(homography(bounds, coarse)), size)
