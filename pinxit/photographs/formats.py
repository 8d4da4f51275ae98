"""Which library reads which format. Each loader is called by name, so that no other can ever run."""

import logging
import mmap
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import pyvips

from pinxit.photographs import jpeg
from pinxit.photographs.colour import ADOBE_RGB, SRGB_CHROMATICITIES, SRGB_GAMMA, stated_profile
from pinxit.photographs.scan import CAMERA_RAW, Scan, Unreadable
from pinxit.photographs.tiff import open_tiff

pyvips.cache_set_max(0)  # it is keyed by path, so it would give the old picture for a changed file
for library in ("pyvips", "tifffile", "imagecodecs"):  # they remark on every odd tag of a sound file
    logging.getLogger(library).setLevel(logging.CRITICAL)

CODESTREAM = b"\xff\x4f\xff\x51"
DISPLAY_P3 = 12  # among the colour primaries of ITU-T H.273
ENUMERATED, ANY_PROFILE = 1, 3  # ways in which JPEG 2000 gives a colour space
CMYK, LAB = 12, 14  # among those that it enumerates
RAW = rb"II(RO|RS|U\0)|MMOR|II\*\0....CR|II....HEAPCCDR|FUJIFILMCCD|FOVb|\0MRM|....ftypcrx "
HEADER_BYTES = 2**24  # more than any JPEG's metadata


def _field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def _by_vips(load: Callable[..., pyvips.Image], path: Path, streams: bool) -> Scan:
    image = load(bytes(path), access="sequential", fail_on="error")
    interlaced = bool(_field(image, "interlaced"))
    make, model, software = (
        _field(image, f"exif-ifd0-{tag}", "").partition(" (")[0] for tag in ("Make", "Model", "Software")
    )
    # Cameras embed no profile for Adobe RGB, and say so in one of these ways.
    space, rules = (
        _field(image, f"exif-{tag}", "") for tag in ("ifd2-ColorSpace", "ifd4-InteroperabilityIndex")
    )
    is_adobe = space.startswith("2 ") or (rules.startswith("R03") and not space.startswith("1 "))
    return Scan(
        image.width,
        image.height,
        orientation=_field(image, "orientation", 1),
        bits=_field(image, "bits-per-sample", 8),
        profile=_field(image, "icc-profile-data", ADOBE_RGB if is_adobe else None),
        traits={
            "subsampling": _field(image, "jpeg-chroma-subsample", ""),
            "progressive": "yes" if interlaced else "no",
            "camera": f"{make} {model}",
            "software": software,
        },
        bands=lambda: [image],
        pixels_at_once=0 if streams and not interlaced else image.width * image.height,
    )


def _open_jpeg(path: Path) -> Scan:
    scan = _by_vips(pyvips.Image.jpegload, path, streams=True)
    with path.open("rb") as file:
        traits = scan.traits | jpeg.table_traits(file.read(HEADER_BYTES))
    plain = cache(lambda: jpeg.without_quirks(path.read_bytes()))
    return replace(
        scan, traits=traits, bands=lambda: [jpeg.load(plain())], is_garbled=lambda: jpeg.ends_early(plain())
    )


def _open_png(path: Path) -> Scan:
    scan, chunks = _by_vips(pyvips.Image.pngload, path, streams=True), {}
    with path.open("rb") as file:
        file.seek(8)
        while (head := file.read(8))[4:] not in (b"IDAT", b""):
            chunks[head[4:]] = file.read(int.from_bytes(head[:4]) + 4)[:-4]
    if scan.profile or b"sRGB" in chunks:
        return scan
    gamma = 1e5 / max(int.from_bytes(chunks[b"gAMA"]), 1) if b"gAMA" in chunks else SRGB_GAMMA
    stated = np.frombuffer(chunks.get(b"cHRM", b""), ">u4") / 1e5
    is_grey = not chunks[b"IHDR"][9] & 2
    return replace(scan, profile=stated_profile(gamma, stated.tolist() or SRGB_CHROMATICITIES, is_grey))


def _from_array(pixels: np.ndarray) -> pyvips.Image:
    grey = pixels.ndim == 2 or pixels.shape[2] < 3
    spaces = ("b-w", "srgb") if pixels.dtype == np.uint8 else ("grey16", "rgb16")
    return pyvips.Image.new_from_array(pixels, interpretation=spaces[not grey])


def _open_jpeg_2000(path: Path) -> Scan:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(CODESTREAM)
        right, bottom, left, top, depth = struct.unpack_from(">8x4I18xB", data, start)
        boxes = data[:start]
    width, height, bits = right - left, bottom - top, depth + 1
    if bits > 16:
        raise Unreadable("has signed or very deep samples. Save it with 8 or 16 bits a channel.")
    profile, space, methods = None, 0, list[int]()
    for box in re.finditer(rb"(....)colr([\1-\3])..", boxes, re.DOTALL):
        content = boxes[box.end() : box.start() + int.from_bytes(box[1])]
        if box[2][0] == ENUMERATED:
            space = int.from_bytes(content[:4])
        else:
            profile, methods = content, [*methods, box.start(2)]
    if space == LAB:
        raise Unreadable("is a JPEG 2000 file in Lab. Save it in RGB, or as a TIFF.")
    is_cmyk = profile[16:20] == b"CMYK" if profile else space == CMYK

    def bands() -> Iterator[pyvips.Image]:
        data = bytearray(path.read_bytes())
        for method in methods:
            data[method] = ANY_PROFILE  # which the decoder leaves to us; it would apply another kind itself
        pixels = imagecodecs.jpeg2k_decode(data)
        pixels <<= pixels.itemsize * 8 - bits  # 12-bit masters come unscaled
        image = _from_array(pixels)
        yield image.copy(interpretation="cmyk") if is_cmyk and image.bands > 3 else image

    return Scan(width, height, 1, bits, profile, {}, bands, width * height)


def _open_heic(path: Path) -> Scan:
    heic = pillow_heif.open_heif(path)  # which turns it upright
    width, height = heic.size
    profile = heic.info.get("icc_profile")
    if not profile and heic.info.get("nclx_profile", {}).get("color_primaries") == DISPLAY_P3:
        profile = pyvips.Image.profile_load("p3")
    bits = heic.info["bit_depth"]
    return Scan(width, height, 1, bits, profile, {}, lambda: [_from_array(np.asarray(heic))], width * height)


# By name: how the file begins, and what opens it.
FORMATS: dict[str, tuple[bytes, Callable[[Path], Scan]]] = {
    "JPEG": (rb"\xff\xd8\xff", _open_jpeg),
    "PNG": (rb"\x89PNG", _open_png),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", open_tiff),
    "WebP": (rb"RIFF....WEBP", lambda path: _by_vips(pyvips.Image.webpload, path, streams=False)),
    "JPEG 2000": (rb"\0\0\0\x0cjP  |" + CODESTREAM, _open_jpeg_2000),
    "AVIF": (rb"....ftyp(....){0,8}avif", lambda path: _by_vips(pyvips.Image.heifload, path, streams=False)),
    "HEIC": (rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", _open_heic),
}


def open_scan(path: Path) -> Scan:
    with path.open("rb") as file:
        start = file.read(48)
    if re.match(RAW, start, re.DOTALL):
        raise Unreadable(CAMERA_RAW)
    for name, (signature, open_format) in FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            scan = open_format(path)
            return replace(scan, traits={"format": name, **scan.traits})
    cause = f"is not a photograph in any of {', '.join(FORMATS)}" if start else "is empty"
    raise Unreadable(f"{cause}. Export it again, as TIFF or JPEG.")
