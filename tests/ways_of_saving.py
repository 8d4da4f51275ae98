"""One sRGB picture, saved in each of the ways that museums keep photographs.

`WAYS[name].save(pixels, path)` writes (height, width, 3) 8-bit pixels. Colour is converted here with plain
matrices, so that the decoder is not checked against its own library.
"""

import io
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
import pillow_heif
import pyvips
import tifffile
from PIL import Image, ImageCms


class Way(NamedTuple):
    suffix: str
    save: Callable[[np.ndarray, Path], object]
    loss: float = 0.0  # the mean error that the format allows, in levels
    grey: bool = False  # it holds `greyed(pixels)`


# Linear RGB to XYZ under D50, and the gamma.
SRGB = np.array([[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]])
SPACES = {
    "Adobe RGB": (
        [[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]],
        2.2,
    ),
    "ProPhoto": ([[0.79767, 0.13519, 0.03134], [0.28804, 0.71188, 0.00009], [0.0, 0.0, 0.82491]], 1.8),
    "eciRGB": ([[0.65021, 0.17807, 0.13593], [0.32025, 0.60207, 0.07768], [0.0, 0.06783, 0.75710]], 1.8),
}
D50 = (0.9642, 1.0, 0.8249)
# What to do to an upright picture so that each EXIF orientation stands it up again.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def greyed(pixels):
    return np.asarray(Image.fromarray(pixels).convert("L").convert("RGB"))


def deep(pixels):
    return pixels.astype(np.uint16) * 257


def linear(pixels):
    level = pixels / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def profile(name, gamma, matrix=None):
    """An ICC profile, version 2: RGB with a matrix, grey without."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))

    curve = b"curv" + struct.pack(">4xIH2x", 1, round(gamma * 256))
    tags = {
        b"desc": b"desc" + struct.pack(">4xI", len(name) + 1) + name.encode().ljust(100, b"\0"),
        b"wtpt": xyz(D50),
    }
    if matrix is None:
        tags[b"kTRC"] = curve
    else:
        for channel, primary in zip((b"r", b"g", b"b"), np.transpose(matrix), strict=True):
            tags |= {channel + b"XYZ": xyz(primary), channel + b"TRC": curve}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for tag, data in tags.items():
        table, body = table + tag + struct.pack(">II", start + len(body), len(data)), body + data
    space = b"GRAY" if matrix is None else b"RGB "
    head = struct.pack(">I4xI4s4s4s12x4s28x", start + len(body), 0x02100000, b"mntr", space, b"XYZ ", b"acsp")
    return (head + xyz(D50)[8:]).ljust(128, b"\0") + table + body


def in_space(pixels, name, dtype=np.uint8):
    """The same colours in a wider space, and its profile."""
    matrix, gamma = SPACES[name]
    levels = np.clip(linear(pixels) @ (np.linalg.inv(matrix) @ SRGB).T, 0, 1) ** (1 / gamma)
    return np.rint(levels * np.iinfo(dtype).max).astype(dtype), profile(name, gamma, matrix)


def lab(pixels):
    ratio = linear(pixels) @ SRGB.T / D50
    x, y, z = np.moveaxis(np.where(ratio > 216 / 24389, np.cbrt(ratio), ratio * 841 / 108 + 4 / 29), -1, 0)
    return np.dstack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def pillow(kind, mode="RGB", **options):
    return lambda pixels, path: Image.fromarray(pixels).convert(mode).save(path, kind, **options)


def jpeg(mode="RGB", **options):
    return pillow("JPEG", mode, quality=98, subsampling=0, **options)


def tiff(change=np.asarray, photometric="rgb", **options):
    return lambda pixels, path: tifffile.imwrite(path, change(pixels), photometric=photometric, **options)


def encoded(encode, change=np.asarray, **options):
    return lambda pixels, path: path.write_bytes(encode(np.ascontiguousarray(change(pixels)), **options))


def heic(**options):
    def save(pixels, path):
        pillow_heif.from_pillow(Image.fromarray(pixels)).save(path, quality=95, chroma=444, **options)

    return save


def turned(orientation, save):
    return lambda pixels, path: save(np.ascontiguousarray(STORED[orientation](pixels)), path)


def turned_tiff(orientation, **options):
    return turned(orientation, tiff(extratags=[(274, "H", 1, orientation)], **options))


def wide(name, saver, dtype=np.uint8):
    """`saver` makes a way of saving from a profile."""

    def save(pixels, path):
        converted, embedded = in_space(pixels, name, dtype)
        saver(embedded)(converted, path)

    return save


def jpeg_2000_with(embedded, method=2):
    def save(pixels, path):
        data = imagecodecs.jpeg2k_encode(pixels, codecformat="jp2", reversible=True)
        header, colour = data.index(b"jp2h") - 4, data.index(b"colr") - 4
        box = struct.pack(">I4s3B", 11 + len(embedded), b"colr", method, 0, 0) + embedded
        length = struct.pack(">I", int.from_bytes(data[header : header + 4]) + len(box) - 15)
        path.write_bytes(data[:header] + length + data[header + 4 : colour] + box + data[colour + 15 :])

    return save


def camera_adobe_rgb(colour_space, rules):
    tags = Image.Exif()
    tags[0x8769] = {0xA001: colour_space, 0xA005: {1: rules}}
    return wide("Adobe RGB", lambda _: jpeg(exif=tags.tobytes()))


def png_stating(change, **chunks):
    """Each chunk is a list of numbers."""

    def save(pixels, path):
        data, added = imagecodecs.png_encode(np.ascontiguousarray(change(pixels))), b""
        for name, numbers in chunks.items():
            chunk = name.encode() + np.rint(np.multiply(numbers, 1e5)).astype(">u4").tobytes()
            added += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        path.write_bytes(data[:33] + added + data[33:])

    return save


def press_cmyk(pixels, path):
    press = pyvips.Image.profile_load("cmyk")
    profiles = ImageCms.createProfile("sRGB"), ImageCms.ImageCmsProfile(io.BytesIO(press))
    inks = ImageCms.profileToProfile(Image.fromarray(pixels), *profiles, renderingIntent=1, outputMode="CMYK")
    inks.save(path, "JPEG", quality=98, icc_profile=press)


def thumbnail_first(pixels, path):
    with tifffile.TiffWriter(path) as file:
        file.write(pixels[::8, ::8], photometric="rgb", subfiletype=1)
        file.write(pixels, photometric="rgb")


def pyramid(pixels, path):
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        options = {"photometric": "rgb", "tile": (32, 32), "compression": "zlib"}
        file.write(pixels, subifds=2, **options)
        for step in (2, 4):
            file.write(pixels[::step, ::step], subfiletype=1, **options)


def _grey(pixels):
    return greyed(pixels)[..., 0]


def _planes(pixels):
    return np.moveaxis(pixels, -1, 0)


def _grey_gamma(pixels):
    return np.rint(linear(_grey(pixels)) ** (1 / 1.8) * 65535).astype(np.uint16)


def _linear_16(pixels):
    return np.rint(linear(pixels) * 65535).astype(np.uint16)


def _lab_8(pixels):
    return np.rint(lab(pixels) * (2.55, 1, 1)).astype(int).astype(np.uint8)


def _lab_16(pixels):
    return np.rint(lab(pixels) * (655.35, 256, 256)).astype(int).astype(np.uint16)


WAYS = {
    "png": Way(".png", pillow("PNG")),
    "png, 16 bits": Way(".png", encoded(imagecodecs.png_encode, deep)),
    "png, 16-bit grey": Way(".png", encoded(imagecodecs.png_encode, lambda a: deep(_grey(a))), grey=True),
    "png, grey": Way(".png", pillow("PNG", "L"), grey=True),
    "png, grey and alpha": Way(".png", pillow("PNG", "LA"), grey=True),
    "png, alpha": Way(".png", pillow("PNG", "RGBA")),
    "png, palette": Way(".png", lambda a, path: Image.fromarray(a).quantize(256).save(path, "PNG"), 6),
    "png, turned": Way(".png", turned(8, pillow("PNG", exif=exif(8)))),
    "png, ProPhoto": Way(".png", wide("ProPhoto", lambda icc: pillow("PNG", icc_profile=icc)), 1),
    "png, linear": Way(".png", png_stating(_linear_16, gAMA=[1]), 0.5),
    "png, grey, gamma 1.8": Way(".png", png_stating(_grey_gamma, gAMA=[1 / 1.8]), 1, True),
    "png, the usual gamma": Way(".png", png_stating(np.asarray, gAMA=[1 / 2.2])),
    "png, Adobe RGB in numbers": Way(
        ".png",
        png_stating(
            lambda a: in_space(a, "Adobe RGB")[0],
            gAMA=[1 / 2.2],
            cHRM=[0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06],
        ),
        1,
    ),
    "jpeg": Way(".jpg", jpeg(), 2),
    "jpeg, progressive": Way(".jpg", jpeg(progressive=True), 2),
    "jpeg, turned": Way(".jpg", turned(6, jpeg(exif=exif(6))), 2),
    "jpeg, damaged exif": Way(".jpg", jpeg(exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + bytes(range(99))), 2),
    "jpeg, damaged profile": Way(".jpg", jpeg(icc_profile=profile("Cut", 1.8, SRGB)[:150]), 2),
    "jpeg, Adobe RGB": Way(".jpg", wide("Adobe RGB", lambda icc: jpeg(icc_profile=icc)), 2.5),
    "jpeg, Adobe RGB by the camera's rules": Way(".jpg", camera_adobe_rgb(0xFFFF, "R03"), 2.5),
    "jpeg, Adobe RGB by its number": Way(".jpg", camera_adobe_rgb(2, "R98"), 2.5),
    "jpeg, CMYK": Way(".jpg", jpeg("CMYK"), 2),
    "jpeg, CMYK for a press": Way(".jpg", press_cmyk, 4),
    "jpeg, RGB with a CMYK profile": Way(".jpg", jpeg(icc_profile=pyvips.Image.profile_load("cmyk")), 2),
    "tiff, 16 bits": Way(".tif", tiff(deep)),
    "tiff, 16 bits, big-endian": Way(".tif", tiff(deep, byteorder=">")),
    "tiff, 16-bit grey": Way(".tif", tiff(lambda a: deep(_grey(a)), "minisblack"), grey=True),
    "tiff, grey, white as zero": Way(".tif", tiff(lambda a: 255 - _grey(a), "miniswhite"), grey=True),
    "tiff, grey, gamma 1.8": Way(
        ".tif", tiff(_grey_gamma, "minisblack", iccprofile=profile("Grey", 1.8)), 1, True
    ),
    "tiff, turned": Way(".tif", turned_tiff(6)),
    "tiff, eciRGB": Way(".tif", wide("eciRGB", lambda icc: tiff(iccprofile=icc), np.uint16), 0.5),
    "tiff, CMYK": Way(".tif", pillow("TIFF", "CMYK")),
    "tiff, Lab": Way(".tif", tiff(_lab_8, "cielab"), 1),
    "tiff, 16-bit Lab": Way(".tif", tiff(_lab_16, "cielab"), 0.5),
    "tiff, YCbCr": Way(".tif", pillow("TIFF", "YCbCr"), 1.5),
    "tiff, JPEG inside": Way(
        ".tif", tiff(compression="jpeg", compressionargs={"level": 98}, tile=(32, 32)), 4
    ),
    "tiff, planes": Way(".tif", tiff(_planes, planarconfig="separate")),
    "tiff, tiled planes": Way(".tif", tiff(_planes, planarconfig="separate", tile=(32, 32))),
    "tiff, 12 bits": Way(".tif", tiff(lambda a: deep(a) >> 4, bitspersample=12)),
    "tiff, 10-bit grey": Way(
        ".tif", tiff(lambda a: deep(_grey(a)) >> 6, "minisblack", bitspersample=10), grey=True
    ),
    "tiff, palette": Way(
        ".tif", lambda a, path: Image.fromarray(a).quantize(256).save(path, "TIFF", compression="packbits"), 6
    ),
    "tiff, JPEG with alpha": Way(".tif", pillow("TIFF", "RGBA", compression="jpeg", quality=98), 2),
    "tiff, big": Way(".tif", tiff(bigtiff=True)),
    "tiff, pyramid": Way(".tif", pyramid),
    "tiff, thumbnail first": Way(".tif", thumbnail_first),
    "tiff, LZW": Way(".tif", tiff(compression="lzw", predictor=True)),
    "tiff, Deflate": Way(".tif", tiff(compression="zlib")),
    "tiff, ZSTD": Way(".tif", tiff(deep, compression="zstd", predictor=True, rowsperstrip=7)),
    "tiff, ZSTD tiles, turned": Way(".tif", turned_tiff(8, compression="zstd", tile=(32, 48))),
    "tiff, ZSTD planes": Way(".tif", tiff(_planes, planarconfig="separate", compression="zstd")),
    "tiff, ZSTD grey": Way(".tif", tiff(_grey, "minisblack", compression="zstd"), grey=True),
    "tiff, ZSTD, ProPhoto": Way(
        ".tif", wide("ProPhoto", lambda icc: tiff(iccprofile=icc, compression="zstd"), np.uint16), 0.5
    ),
    "jpeg 2000": Way(".jp2", pillow("JPEG2000")),
    "jpeg 2000, 16 bits": Way(".jp2", encoded(imagecodecs.jpeg2k_encode, deep, reversible=True)),
    "jpeg 2000, 12 bits": Way(
        ".jp2", encoded(imagecodecs.jpeg2k_encode, lambda a: deep(a) >> 4, reversible=True, bitspersample=12)
    ),
    "jpeg 2000, Adobe RGB": Way(".jp2", wide("Adobe RGB", jpeg_2000_with), 1),
    "jpeg 2000, 16-bit eciRGB": Way(".jp2", wide("eciRGB", jpeg_2000_with, np.uint16), 1),
    "jpeg 2000, any profile": Way(".jpf", wide("ProPhoto", lambda icc: jpeg_2000_with(icc, 3)), 1),
    "heic": Way(".heic", heic(), 2),
    "heic, turned": Way(".heic", turned(6, heic(exif=exif(6))), 2),
    "heic, Adobe RGB": Way(".heic", wide("Adobe RGB", lambda icc: heic(icc_profile=icc)), 2.5),
    "webp": Way(".webp", pillow("WEBP", lossless=True)),
    "webp, turned": Way(".webp", turned(6, pillow("WEBP", lossless=True, exif=exif(6)))),
    "avif, turned": Way(
        ".avif", turned(6, pillow("AVIF", quality=95, subsampling="4:4:4", exif=exif(6))), 2.5
    ),
}
