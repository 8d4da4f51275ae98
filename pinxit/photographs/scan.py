"""A photograph as its file holds it, whatever the format, and the limits on its size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyvips

MAX_FILE_BYTES = 20 * 10**9
MAX_PIXELS = 2 * 10**9
MAX_SIDE = 200_000
MAX_PIXELS_AT_ONCE = 320 * 10**6  # for a file that cannot be decoded a few rows at a time

CAMERA_RAW = "is a camera raw file, which is not yet a picture. Develop it, and export it as TIFF or JPEG."


class Unreadable(Exception):
    """The rest of a sentence that begins with the file's name."""


@dataclass(frozen=True)
class Scan:
    """Not yet upright, nor in sRGB. No pixel is decoded until `bands` is called."""

    width: int
    height: int
    orientation: int  # as in EXIF
    bits: int
    profile: bytes | None
    traits: dict[str, str]
    bands: Callable[[], Iterable[pyvips.Image]]  # each of the full width, from the top down
    pixels_at_once: int = 0  # how many its decoder holds in memory, where that is more than a few rows
    is_garbled: Callable[[], bool] = lambda: False  # a slower search for damage that `bands` passes over


def check_limits(scan: Scan) -> None:
    size = f"{scan.width:,} × {scan.height:,} pixels"
    if scan.width * scan.height > MAX_PIXELS or max(scan.width, scan.height) > MAX_SIDE:
        raise Unreadable(
            f"has {size}; the limit is {MAX_PIXELS // 10**6:,} megapixels, and {MAX_SIDE:,} a side. "
            "Save a smaller copy."
        )
    if scan.pixels_at_once > MAX_PIXELS_AT_ONCE:
        raise Unreadable(
            f"has {size}, in a form that must be decoded whole; the limit for that is "
            f"{MAX_PIXELS_AT_ONCE // 10**6} megapixels. Save it as a tiled TIFF."
        )
