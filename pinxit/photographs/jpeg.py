"""A JPEG stream's tables and soundness.

libjpeg fills in for garbled data, and only warns. It warns as well of harmless quirks, which some phones always
write. So the quirks are taken out, and any warning that is left means damage.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray

START, END = b"\xff\xd8", b"\xff\xd9"
TABLES, SCAN, JFIF, ADOBE = 0xDB, 0xDA, 0xE0, 0xEE
SEQUENTIAL = {0xC0, 0xC1}
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
PADDING = bytes(16)
MOST_SPARE_BYTES = 32  # some cameras leave a few after the last block


def _segments(data: bytes) -> Iterator[tuple[int, slice]]:
    """Each marker up to that of the first scan, and where its segment lies."""
    end = 0
    while found := SEGMENT.search(data, end):
        end = found.start(2) + int.from_bytes(found[2])
        yield found[1][0], slice(found.start(), end)
        if found[1][0] == SCAN:
            return


def table_traits(data: bytes) -> dict[str, str]:
    """A hash of the quantisation tables, and the IJG quality (1 to 100) whose luminance table is nearest."""
    if not (tables := _tables(data)):
        return {}
    quality = 1 + abs(_ijg_tables() - _luminance(tables)).sum(axis=1).argmin()
    return {"quantisation": hashlib.sha256(tables).hexdigest()[:8], "quality": str(quality)}


def _tables(data: bytes) -> bytes:
    """Each after a byte that gives its precision and number."""
    return b"".join(data[where][4:] for marker, where in _segments(data) if marker == TABLES)


def _luminance(tables: bytes) -> NDArray[np.float64]:
    return np.log(np.frombuffer(tables, ">u2" if tables[0] >> 4 else "u1", 64, 1).clip(1, 255).astype(float))


@cache
def _ijg_tables() -> NDArray[np.float64]:
    dot = np.zeros((1, 1), np.uint8)
    files = (cv2.imencode(".jpg", dot, [cv2.IMWRITE_JPEG_QUALITY, level])[1] for level in range(1, 101))
    return np.array([_luminance(_tables(file.tobytes())) for file in files])


def without_quirks(data: bytes) -> bytes:
    """The same picture, with no metadata, stray bytes, trailer or misstated field."""
    segments, kept, is_one_scan = list(_segments(data)), [START], _is_one_scan(data)
    for marker, where in segments:
        segment = data[where]
        if marker == JFIF and segment[4:9] == b"JFIF\0":
            kept.append(segment[:9] + b"\1" + segment[10:])  # its version
        elif marker == SCAN and is_one_scan:
            kept.append(segment[:-3] + b"\0\x3f\0")  # all 64 coefficients
        elif marker < JFIF or marker == ADOBE:
            kept.append(segment)
    start = segments[-1][1].stop
    body = data[start : data.index(END, start)]
    if is_one_scan:
        # libvips misses a warning in the last rows, but not the end of the file. libjpeg reads a little ahead.
        return b"".join([*kept, body, PADDING])
    return b"".join([*kept, body.rstrip(b"\0") if body.endswith(PADDING) else body, END])


def load(data: bytes) -> pyvips.Image:
    """The pixels of a stream without quirks, whose reading fails at any warning."""
    return pyvips.Image.jpegload_buffer(data, access="sequential", fail_on="warning")


def ends_early(data: bytes) -> bool:
    """Whether the picture of a stream without quirks is complete well before its data end, as when garbled.

    libvips stops at the last row, so libjpeg does not get to say so. But a sound file cannot spare its last bytes.
    """
    return _is_one_scan(data) and decodes(data.rstrip(b"\0\xff")[:-MOST_SPARE_BYTES])


def decodes(data: bytes) -> bool:
    """Whether libjpeg reads it through with no warning."""
    try:
        image = load(data)
        pyvips.Region.new(image).fetch(0, image.height - 1, 1, 1)
    except pyvips.Error:
        return False
    return True


def _is_one_scan(data: bytes) -> bool:
    """Whether it is sequential, with every channel in its first scan. Any other kind is read to its end at once."""
    headers = {marker: data[where] for marker, where in _segments(data)}
    return any(headers[marker][9] == headers[SCAN][4] for marker in SEQUENTIAL & headers.keys())
