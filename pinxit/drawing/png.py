"""PNG files that carry the caveat with them. A run writes hundreds, so they are written the quickest way."""

import struct
import zlib

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pinxit.geometry import Size
from pinxit.wording.caveat import CAVEAT

RGB_8, GREY_ALPHA_16 = (8, 2), (16, 4)  # bit depth and colour type
SUB, UP = b"\1", b"\2"  # a row's filter: each byte is its difference from the pixel on the left, or above


def picture_png(picture: Image.Image, description: str, dpi: float = 300) -> bytes:
    """An RGB picture. `description` must be ASCII."""
    pixels = np.asarray(picture).reshape(picture.height, -1)
    rows = np.full((picture.height, pixels.shape[1] + 1), ord(UP), np.uint8)
    rows[0, 1:] = pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    return _file(
        picture.size, RGB_8, bytes(imagecodecs.deflate_encode(rows.tobytes(), level=1)), description, dpi
    )


def cells_png(
    cells: NDArray[np.uint16], widths: NDArray[np.int64], heights: NDArray[np.int64], description: str
) -> bytes:
    """Flat cells (rows, columns, 2) of grey and alpha. A row of pixels that repeats is compressed only once."""
    size = int(widths.sum()), int(heights.sum())
    steps = np.diff(cells.astype(">u2").view(np.uint8), axis=1, prepend=np.uint8(0))
    row, starts = np.zeros((size[0], 4), np.uint8), widths.cumsum() - widths
    same = UP + row.tobytes()
    # After a full flush nothing refers back, so the pieces may be joined in any order.
    deflate = zlib.compressobj(6, wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    deflated_same = deflate.compress(same) + deflate.flush(zlib.Z_FULL_FLUSH)
    pieces, checksum = [b"\x78\x01"], zlib.adler32(b"")
    for step, height in zip(steps, heights.tolist(), strict=True):
        row[starts] = step
        first = SUB + row.tobytes()
        pieces += [deflate.compress(first), deflate.flush(zlib.Z_FULL_FLUSH), deflated_same * (height - 1)]
        for each in [first] + [same] * (height - 1):
            checksum = zlib.adler32(each, checksum)
    stream = b"".join([*pieces, deflate.flush(), struct.pack(">I", checksum)])
    return _file(size, GREY_ALPHA_16, stream, description, 300)


def _file(size: Size, kind: tuple[int, int], stream: bytes, description: str, dpi: float) -> bytes:
    chunks = [
        b"IHDR" + struct.pack(">2I5B", *size, *kind, 0, 0, 0),
        b"pHYs" + struct.pack(">2IB", *[round(dpi / 0.0254)] * 2, 1),
        f"tEXtDescription\0{description}".encode("ascii"),
        f"tEXtDisclaimer\0{CAVEAT}".encode("ascii"),
        b"IDAT" + stream,
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])
