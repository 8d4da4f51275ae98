"""TIFF: tifffile finds the picture among the pages, and libvips says what its samples mean."""

import io
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
import pyvips
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from pinxit.photographs import jpeg
from pinxit.photographs.scan import CAMERA_RAW, Scan, Unreadable

MOST_PAGES = 64
BAND_PIXELS = 4_000_000
MOSAICS = {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW}


def open_tiff(path: Path) -> Scan:
    with TiffFile(path) as tiff:
        page, number, sub = _largest(tiff)
        if tiff.is_dng or page.photometric in MOSAICS:
            raise Unreadable(CAMERA_RAW)
        tags = {name: page.tags.valueof(name, "") for name in ("Make", "Model", "Software", "Orientation")}
        profile = page.iccprofile
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError
        tables = jpeg.table_traits(next(_jpeg_streams(tiff, page), b""))
    if page.sampleformat != tifffile.SAMPLEFORMAT.UINT or page.bitspersample > 16:
        raise Unreadable("has floating-point, signed or 32-bit samples. Save it with 8 or 16 bits a channel.")
    compression = COMPRESSION(page.compression).name
    by_vips = _suits_vips(page)
    # Photoshop keeps saved selections as further channels. They are not transparency.
    has_alpha = bool(page.extrasamples) and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED
    spare = len(page.extrasamples) - has_alpha

    def whole() -> Iterator[pyvips.Image]:
        yield pyvips.Image.tiffload(
            bytes(path), page=number, subifd=sub, access="sequential", fail_on="error", unlimited=True
        )

    def bands() -> Iterator[pyvips.Image]:
        return (band[:-spare] if spare else band for band in (whole() if by_vips else _unpacked(path)))

    def is_garbled() -> bool:
        with TiffFile(path) as tiff:
            streams = map(jpeg.without_quirks, _jpeg_streams(tiff, _largest(tiff)[0]))
            return any(jpeg.ends_early(stream) or not jpeg.decodes(stream) for stream in streams)

    planes = page.planarconfig == PLANARCONFIG.SEPARATE
    rows = page.imagelength if planes and not by_vips else page.tilelength or page.rowsperstrip
    by_the_row = by_vips and compression == "NONE" and not planes and not page.is_tiled
    return Scan(
        page.imagewidth,
        page.imagelength,
        orientation=int(tags["Orientation"] or 1),
        bits=page.bitspersample,
        profile=profile,
        traits={
            "compression": compression.lower(),
            "camera": f"{tags['Make']} {tags['Model']}",
            "software": str(tags["Software"]),
            **tables,
        },
        bands=bands,
        pixels_at_once=0 if by_the_row else rows * max(page.imagewidth, page.tilewidth),
        is_garbled=is_garbled,
    )


def _suits_vips(page: TiffPage) -> bool:
    """Whether libvips reads it rightly, and notices damage. It overlooks the checksum of Deflate."""
    if page.photometric == PHOTOMETRIC.YCBCR and page.subsampling != (1, 1):
        return True  # tifffile cannot
    return (
        page.compression in (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.JPEG)
        and page.bitspersample in (8, 16)
        and not (page.is_tiled and page.planarconfig == PLANARCONFIG.SEPARATE)
        and not (page.compression == COMPRESSION.JPEG and page.extrasamples)
        and not _is_plain_ycbcr(page)
        and not _is_8_bit_lab(page)
    )


def _jpeg_streams(tiff: TiffFile, page: TiffPage) -> Iterator[bytes]:
    """Each strip or tile as a JPEG file, if that is how they are compressed."""
    if page.compression == COMPRESSION.JPEG and page.bitspersample == 8:
        start = page.jpegtables[: -len(jpeg.END)] if page.jpegtables else jpeg.START
        segments = tiff.filehandle.read_segments(
            page.dataoffsets, page.databytecounts, buffersize=BAND_PIXELS
        )
        yield from (start + data[len(jpeg.START) :] for data, _ in segments if isinstance(data, bytes))


def _is_plain_ycbcr(page: TiffPage) -> bool:
    """libvips takes it for RGB, unless it is subsampled or inside JPEG."""
    inside_jpeg = page.compression == COMPRESSION.JPEG
    return page.photometric == PHOTOMETRIC.YCBCR and not inside_jpeg and page.subsampling == (1, 1)


def _is_8_bit_lab(page: TiffPage) -> bool:
    """libvips 8.18 opens only the 16-bit kind."""
    return page.photometric == PHOTOMETRIC.CIELAB and page.bitspersample == 8


def _largest(tiff: TiffFile) -> tuple[TiffPage, int, int]:
    """The first of the largest pictures, its page, and its place below that page or -1."""
    pictures = [
        (picture.aspage(), number, sub)
        for number, page in enumerate(islice(tiff.pages, MOST_PAGES))
        for sub, picture in enumerate([page, *islice(page.pages or (), MOST_PAGES)], -1)
    ]
    return max(pictures, key=lambda found: found[0].imagewidth * found[0].imagelength)


def _unpacked(path: Path) -> Iterator[pyvips.Image]:
    """For ZSTD and whatever else libvips cannot read: each band, as a small plain TIFF."""
    with TiffFile(path) as tiff:
        page = _largest(tiff)[0]
        for rows in _rows(page):
            photometric = page.photometric
            if photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
                rows, photometric = _from_palette(rows, page.colormap), PHOTOMETRIC.RGB
            elif page.bitspersample not in (8, 16):
                rows = (rows * np.uint32(65535) // (2**page.bitspersample - 1)).astype(np.uint16)
            elif _is_plain_ycbcr(page):
                rows = cv2.cvtColor(rows[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
            elif _is_8_bit_lab(page):
                rows = rows * np.array([257, 256, 256, *[257] * len(page.extrasamples)], np.uint16)
            plain = io.BytesIO()
            tifffile.imwrite(
                plain,
                rows if rows.shape[2] > 1 else rows[..., 0],
                photometric="rgb" if photometric == PHOTOMETRIC.YCBCR else photometric,
                planarconfig="contig" if rows.shape[2] > 1 else None,
                extrasamples=page.extrasamples,
            )
            yield pyvips.Image.tiffload_buffer(plain.getvalue(), access="sequential", unlimited=True)


def _from_palette(rows: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """16-bit RGB, and any further samples. Some programs write a palette of 8 bits."""
    rgb = (colours * (257 if colours.max() < 256 else 1)).T[rows[..., 0].astype(int)]
    return np.dstack([rgb, rows[..., 1:] * np.uint16(257)]).astype(np.uint16)


def _rows(page: TiffPage) -> Iterator[np.ndarray]:
    """Bands (rows, width, samples) of about `BAND_PIXELS`."""
    width, height = page.imagewidth, page.imagelength
    step = max(BAND_PIXELS // width, 1)
    if page.planarconfig == PLANARCONFIG.SEPARATE:
        whole = np.moveaxis(page.asarray(squeeze=False)[:, 0, ..., 0], 0, -1)
        yield from (whole[top : top + step] for top in range(0, height, step))
        return
    waiting: list[np.ndarray] = []
    segments = page.segments(maxworkers=1, buffersize=BAND_PIXELS)
    for top, across in groupby(segments, key=lambda segment: segment[1][2]):
        tiles = [np.zeros(shape, page.dtype)[0] if tile is None else tile[0] for tile, _, shape in across]
        waiting.append((np.hstack(tiles) if len(tiles) > 1 else tiles[0])[: height - top, :width])
        if sum(map(len, waiting)) >= step or top + len(waiting[-1]) == height:
            band, waiting = np.vstack(waiting) if len(waiting) > 1 else waiting[0], []
            yield from (band[start : start + step] for start in range(0, len(band), step))
