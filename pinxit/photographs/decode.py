"""Any photograph, as upright sRGB pixels at the size that is asked for."""

import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image

from pinxit.errors import BadInput
from pinxit.geometry import Box, Size
from pinxit.photographs.colour import profile_name, to_srgb
from pinxit.photographs.formats import open_scan
from pinxit.photographs.scan import Scan, Unreadable, check_limits

STRIP_PIXELS = 2_000_000
TRAITS = (
    "format",
    "bits",
    "compression",
    "quantisation",
    "quality",
    "subsampling",
    "progressive",
    "profile",
    "camera",
    "software",
)
# To stand a picture upright, by EXIF orientation: transpose it, then mirror it, then flip it.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
# What the decoders raise between them, given damaged bytes.
DAMAGE = (
    pyvips.Error,
    struct.error,
    EOFError,
    SyntaxError,
    RuntimeError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
)


@dataclass(frozen=True)
class Header:
    """The upright size, and how the file was made. Every one of `TRAITS` is there: empty if unknown."""

    width: int
    height: int
    traits: dict[str, str]


def read_header(path: Path, name: str) -> Header:
    """Decodes no pixel. `name` is for messages: the format is told by content."""
    with _opened(path, name) as scan:
        found = {**scan.traits, "bits": str(scan.bits), "profile": profile_name(scan.profile)}
        traits = {trait: " ".join(found.get(trait, "").split())[:80] for trait in TRAITS}
        return Header(*_upright_size(scan), traits)


def decode(
    path: Path, name: str, box: Box | None, size: Size, known_sound: bool = False
) -> NDArray[np.uint8]:
    """`box` of the upright photograph, or all of it, resampled to `size`: (height, width, 4), sRGBA.

    A file that has been decoded before is `known_sound`, and is spared the slower search for damage.
    """
    with _opened(path, name) as scan:
        if not known_sound and scan.is_garbled():
            raise EOFError
        width, height = _upright_size(scan)
        left, top, across, down = box or (0, 0, width, height)
        if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
            raise Unreadable(
                f"has {width} × {height} pixels, so the box {left, top, across, down} is not in it."
            )
        # The box is carried to the stored pixels and only the result is turned, so that the file can stream.
        transposed, mirrored, flipped = TURNS.get(scan.orientation, TURNS[1])
        left, top = width - left - across if mirrored else left, height - top - down if flipped else top
        if transposed:
            pixels = _resampled(scan, Box(top, left, down, across), (size[1], size[0])).swapaxes(0, 1)
        else:
            pixels = _resampled(scan, Box(left, top, across, down), size)
    return np.array(pixels[:: -1 if flipped else 1, :: -1 if mirrored else 1], order="C")


def decode_to_disk(path: Path, name: str) -> NDArray[np.uint8]:
    """Every pixel of the upright photograph, (height, width, 3) in sRGB, mapped from a temporary file."""
    with _opened(path, name) as scan, tempfile.TemporaryFile(prefix="pinxit-") as file:
        for strip in _strips(scan, Box(0, 0, scan.width, scan.height)):
            file.write(strip.convert("RGB").tobytes())
        file.flush()
        pixels: NDArray[np.uint8] = np.memmap(file, np.uint8, "r", shape=(scan.height, scan.width, 3))
    transposed, mirrored, flipped = TURNS.get(scan.orientation, TURNS[1])
    return (pixels.swapaxes(0, 1) if transposed else pixels)[
        :: -1 if flipped else 1, :: -1 if mirrored else 1
    ]


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Scan]:
    try:
        scan = open_scan(path)
        check_limits(scan)
        yield scan
    except Unreadable as error:
        raise BadInput(f"{name} {error}") from error
    except OSError as error:
        raise BadInput(f"{name} could not be opened: {error.strerror}. Check the file.") from error
    except DAMAGE as error:
        raise BadInput(f"{name} is damaged, cut short or oddly encoded. Copy or export it again.") from error


def _upright_size(scan: Scan) -> Size:
    transposed = TURNS.get(scan.orientation, TURNS[1])[0]
    return (scan.height, scan.width) if transposed else (scan.width, scan.height)


def _resampled(scan: Scan, box: Box, size: Size) -> NDArray[np.uint8]:
    """Each strip is narrowed as it arrives, and the whole is then shortened: one filter for every format."""
    narrowed, top = None, 0
    for strip in _strips(scan, box):
        if strip.mode == "RGBA":
            strip = strip.convert("RGBa")  # or the colour under transparent pixels would bleed out
        narrowed = narrowed or Image.new(strip.mode, (size[0], box.height))
        narrowed.paste(strip.resize((size[0], strip.height), Image.Resampling.BICUBIC), (0, top))
        top += strip.height
    if narrowed is None or top != box.height:
        raise EOFError
    return np.asarray(narrowed.resize(size, Image.Resampling.BICUBIC).convert("RGBA"))


def _strips(scan: Scan, box: Box) -> Iterator[Image.Image]:
    """The box in sRGB, a few rows at a time. The rest is decoded too, so that damage anywhere is refused."""
    band_top, step = 0, max(STRIP_PIXELS // scan.width, 1)
    for band in scan.bands():
        srgb = to_srgb(band, scan.profile)
        region, mode = pyvips.Region.new(srgb), "RGBA" if srgb.bands == 4 else "RGB"
        for start in range(0, band.height, step):
            end = min(start + step, band.height)
            first, last = max(start, box.top - band_top), min(end, box.top + box.height - band_top)
            if first < last:
                data = region.fetch(box.left, first, box.width, last - first)
                yield Image.frombytes(mode, (box.width, last - first), data)
            if not first < last == end:
                region.fetch(0, end - 1, 1, 1)
        band_top += band.height
