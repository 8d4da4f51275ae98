"""What the page shows of a photograph: a thumbnail, tiles down to its own pixels, and what is not analysed."""

import io
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from PIL import Image

from pinxit.cache.entries import Cache, Damaged
from pinxit.cache.stage import CACHE
from pinxit.catalogue.files import shown
from pinxit.errors import BadInput
from pinxit.geometry import Size, fit_within
from pinxit.page.checking import Overview
from pinxit.photographs.decode import decode, decode_to_disk, read_header
from pinxit.stages.ingest import PREVIEW, Photograph, read_paint
from pinxit.storage.addresses import open_store
from pinxit.storage.store import Store, Stored

THUMBNAIL_PIXELS, TILE_PIXELS = 360, 512
BACKGROUND = (38, 35, 31)  # the stylesheet's, behind a photograph
VEIL, VEIL_OPACITY = (88, 100, 118), 190  # slate, which passes for neither a pale wall nor a dark frame
SAMPLES = (
    4  # along each side of a pixel of a reduced tile: so a tile costs the same at any size of photograph
)
_decoding = threading.Semaphore(2)


def stored(overview: Overview, file: str) -> Stored:
    """A photograph of the collection. Raises `FileNotFoundError` for any other name."""
    if not (key := overview.keys.get(file)) or not overview.files.usable([key]):  # it may have become a link
        raise FileNotFoundError(file)
    return overview.files.listing[key]


def thumbnail(overview: Overview, file: str) -> bytes:
    """A JPEG. Once the photograph has been checked, it shows its crop, and what is not analysed is veiled."""
    source = stored(overview, file)
    if photograph := overview.photographs.get(file):
        with suppress(Damaged):
            picture = Image.open(io.BytesIO(_cache(overview).read(photograph.key + PREVIEW)))
            picture.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), reducing_gap=1)
            hidden = _veil(overview, photograph, picture.size)
            picture.paste(hidden, mask=hidden)
            return _encoded(picture, "JPEG", quality=85)
    with _decoding, overview.files.store.local(source.key) as path:
        header = read_header(path, file)
        pixels = decode(path, file, None, fit_within((header.width, header.height), THUMBNAIL_PIXELS))
    return _encoded(Image.fromarray(pixels[..., :3]), "JPEG", quality=85)


def veil(overview: Overview, file: str) -> bytes:
    """A PNG to lay over the photograph's frame, which is clear just where the paint is analysed."""
    if not (photograph := overview.photographs.get(file)):
        raise FileNotFoundError(file)
    return _encoded(_veil(overview, photograph), "PNG", compress_level=1)


def size(overview: Overview, file: str) -> Size:
    """Of the upright photograph."""
    height, width, _ = _pixels(overview.files.store, stored(overview, file)).shape
    return width, height


def tile(overview: Overview, file: str, level: int, column: int, row: int) -> bytes:
    """A JPEG square of the photograph, reduced 2**level times."""
    pixels, factor = _pixels(overview.files.store, stored(overview, file)), 2 ** min(level, 16)
    side, step = TILE_PIXELS * factor, max(factor // SAMPLES, 1)
    part = pixels[row * side : (row + 1) * side : step, column * side : (column + 1) * side : step]
    square = Image.new("RGB", (TILE_PIXELS, TILE_PIXELS), BACKGROUND)
    if part.size:
        square.paste(Image.fromarray(np.ascontiguousarray(part)).reduce(factor // step))
    return _encoded(square, "JPEG", quality=92, subsampling=0)


@cached(LRUCache(2), condition=threading.Condition())
def _pixels(store: Store, source: Stored) -> NDArray[np.uint8]:
    try:
        with store.local(source.key) as path:
            return decode_to_disk(path, shown(source.key))
    except PermissionError:
        raise BadInput(f"{shown(source.key)} cannot be read: permission denied.") from None


def _cache(overview: Overview) -> Store:
    return Cache.at(open_store(overview.study.out).inside(CACHE))


def _veil(overview: Overview, photograph: Photograph, size: Size | None = None) -> Image.Image:
    opacity = Image.fromarray(~read_paint(_cache(overview), photograph) * np.uint8(VEIL_OPACITY))
    picture = Image.new("RGB", size or opacity.size, VEIL)
    picture.putalpha(opacity.resize(picture.size, Image.Resampling.BOX))
    return picture


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
