import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pinxit.errors import BadInput
from pinxit.geometry import Box
from pinxit.photographs.decode import decode, read_header
from ways_of_saving import SRGB, WAYS, exif, greyed, jpeg, pillow, profile, tiff, turned, turned_tiff

SIZE = WIDTH, HEIGHT = 150, 110


def _picture():
    """Patches of colour that a press can print, with a fine grain."""
    random = np.random.default_rng(0)
    colours = cv2.resize(random.uniform(90, 180, (5, 7, 3)), SIZE, interpolation=cv2.INTER_CUBIC)
    return np.clip(colours + random.normal(0, 6, (HEIGHT, WIDTH, 1)), 0, 255).astype(np.uint8)


PICTURE = _picture()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"  # no suffix, as when it comes from a bucket


def resized(pixels, size):
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)).astype(int)


def refusal(call, path, *arguments):
    with pytest.raises(BadInput) as raised:
        call(path, "images/a.jpg", *arguments)
    assert str(raised.value).startswith("images/a.jpg ") and "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("name", WAYS)
def test_each_way_of_saving_gives_the_same_upright_srgb_picture_in_silence(
    name, path, capfd, caplog, recwarn
):
    way = WAYS[name]
    way.save(PICTURE, path)
    recwarn.clear()
    expected = greyed(PICTURE) if way.grey else PICTURE
    header = read_header(path, name)
    assert (header.width, header.height) == SIZE
    assert header.traits["format"].lower() == name.partition(",")[0]
    whole = decode(path, name, None, SIZE)
    assert np.abs(whole[..., :3] - expected.astype(int)).mean() <= way.loss
    assert (whole[..., 3] == 255).all()
    part = decode(path, name, Box(20, 10, 120, 90), (40, 30))[..., :3]
    assert np.abs(part - resized(expected[10:100, 20:140], (40, 30))).mean() <= way.loss + 0.3
    assert (capfd.readouterr().err, caplog.records, recwarn.list) == ("", [], [])


@pytest.mark.parametrize("name", WAYS)
def test_a_file_cut_short_is_refused_by_name_even_if_the_box_is_whole(name, path, capfd):
    WAYS[name].save(PICTURE, path)
    data = path.read_bytes()
    path.write_bytes(data[: -min(len(data) // 2, 4000)])
    assert "cut short" in refusal(decode, path, Box(0, 0, 8, 8), (8, 8))
    assert capfd.readouterr().err == ""


def test_a_jpeg_cut_short_and_closed_again_is_refused(path):
    jpeg()(PICTURE, path)
    path.write_bytes(path.read_bytes()[:-4000] + b"\xff\xd9")
    assert "cut short" in refusal(decode, path, None, SIZE)


CHECKABLE = {
    **{name: WAYS[name].save for name in ("png", "jpeg", "jpeg, progressive", "tiff, ZSTD", "tiff, pyramid")},
    **{f"tiff, {kind}": pillow("TIFF", compression=kind) for kind in ("jpeg", "tiff_lzw", "tiff_deflate")},
    "jpeg with restarts": jpeg(restart_marker_rows=2),
}


@pytest.mark.parametrize("name", CHECKABLE)
@pytest.mark.parametrize("place", [0.3, 0.5, 0.7])
def test_a_file_with_zeros_in_its_middle_is_refused(name, place, path):
    CHECKABLE[name](PICTURE, path)
    data = bytearray(path.read_bytes())
    start, length = int(len(data) * place), len(data) // 20
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    assert "damaged" in refusal(decode, path, Box(0, 0, 8, 8), (8, 8))


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}], ids=str)
def test_a_jpeg_that_ends_in_a_flat_margin_is_not_taken_for_garbled(level, options, path):
    pillow("JPEG", **options)(np.pad(PICTURE, ((0, 600), (0, 0), (0, 0)), constant_values=level), path)
    assert decode(path, "a", Box(0, 700, 8, 8), (1, 1))[0, 0, 0] == pytest.approx(level, abs=1)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "quirk",
    [
        lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
        lambda data: data[:-2] + b"\0" * 40 + data[-2:],
        lambda data: data.replace(b"JFIF\0\x01", b"JFIF\0\x03"),
        lambda data: data.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00"),
        lambda data: data + b"a film, as phones append one",
    ],
    ids=["padded header", "padded end", "odd version", "odd scan header", "trailer"],
)
def test_a_jpeg_with_a_harmless_quirk_is_read(quirk, progressive, path):
    jpeg(progressive=progressive)(PICTURE, path)
    sound, data = decode(path, "a", None, SIZE), path.read_bytes()
    assert quirk(data) != data or progressive
    path.write_bytes(quirk(data))
    assert (decode(path, "a", None, SIZE) == sound).all()


@pytest.fixture(scope="module")
def turned_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("turned")
    for orientation in range(1, 9):
        turned(orientation, pillow("PNG", exif=exif(orientation)))(PICTURE, folder / f"png{orientation}")
        turned_tiff(orientation)(PICTURE, folder / f"tiff{orientation}")
        turned_tiff(orientation, compression="zstd", tile=(16, 16))(PICTURE, folder / f"zstd{orientation}")
        assert (
            np.asarray(ImageOps.exif_transpose(Image.open(folder / f"png{orientation}"))) == PICTURE
        ).all()
    return folder


@st.composite
def boxes(draw):
    left, top = draw(st.integers(0, WIDTH - 1)), draw(st.integers(0, HEIGHT - 1))
    return Box(left, top, draw(st.integers(1, WIDTH - left)), draw(st.integers(1, HEIGHT - top)))


@given(boxes(), st.tuples(st.integers(1, 200), st.integers(1, 200)), st.sampled_from(["png", "tiff", "zstd"]))
def test_a_box_is_the_same_part_under_every_orientation_and_size(turned_files, box, size, kind):
    with pytest.MonkeyPatch.context() as patch:  # many strips and bands, as in a large file
        patch.setattr("pinxit.photographs.decode.STRIP_PIXELS", 2000)
        patch.setattr("pinxit.photographs.tiff.BAND_PIXELS", 6000)
        for orientation in range(1, 9):
            pixels = decode(turned_files / f"{kind}{orientation}", "a", box, size)[..., :3]
            assert np.abs(pixels - resized(PICTURE[box.slices], size)).max() <= (1 if orientation < 5 else 2)


def test_a_box_that_is_not_in_the_photograph_is_refused(path):
    pillow("PNG")(PICTURE, path)
    assert "150 × 110" in refusal(decode, path, Box(100, 0, 51, 10), (5, 5))


@pytest.mark.parametrize("kind", ["png", "palette", "tiff", "webp"])
def test_transparency_is_kept_and_what_lies_under_it_does_not_bleed(kind, path):
    rgba = np.full((40, 40, 4), (0, 0, 200, 255), np.uint8)
    rgba[:, :20] = (255, 0, 0, 0)
    {
        "png": lambda: Image.fromarray(rgba).save(path, "PNG"),
        "palette": lambda: Image.fromarray(rgba).quantize(2).save(path, "PNG"),
        "tiff": lambda: tiff(extrasamples=["unassalpha"])(rgba.astype(np.uint16) * 257, path),
        "webp": lambda: Image.fromarray(rgba).save(path, "WEBP", lossless=True, exact=True),
    }[kind]()
    pixels = decode(path, "a", None, (10, 10))
    assert (pixels[:, :3, 3] == 0).all() and (pixels[:, 7:] == (0, 0, 200, 255)).all()
    assert pixels[..., 0].max() == 0


def test_a_tiffs_saved_selection_is_not_transparency(path):
    tiff(extrasamples=["unspecified"])(np.dstack([PICTURE, np.zeros((HEIGHT, WIDTH), np.uint8)]), path)
    pixels = decode(path, "a", None, SIZE)
    assert (pixels[..., :3] == PICTURE).all() and (pixels[..., 3] == 255).all()


@pytest.mark.parametrize("compression", ["raw", "group4"])
def test_a_tiff_of_one_bit_is_black_and_white(compression, path):
    Image.fromarray(PICTURE[..., 0] > 135).save(path, "TIFF", compression=compression)
    assert (decode(path, "a", None, SIZE)[..., 1] == 255 * (PICTURE[..., 0] > 135)).all()


def test_a_changed_file_at_the_same_path_is_read_anew(path):
    for level in (10, 200):
        pillow("PNG")(np.full((8, 8, 3), level, np.uint8), path)
        assert decode(path, "a", None, (1, 1))[0, 0, 0] == level


@pytest.mark.parametrize("name", ["Cézanne, Äpfel (détail).JPG", "Ce\u0301zanne.jpg", "a.jpg[shrink=2]"])
def test_any_file_name_is_only_a_name(name, tmp_path):
    jpeg()(PICTURE, tmp_path / name)
    assert read_header(tmp_path / name, name).width == WIDTH


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', "is not a photograph"),
        (b"%PDF-1.4\n", "is not a photograph"),
        (b"\xb6\xa6\xf2\x08" + bytes(99), "is not a photograph"),
        (b"II*\0" + bytes(99), "damaged"),
        (b"II*\0\x10\0\0\0CR\2\0" + bytes(99), "camera raw"),
        (b"\0\0\0\x18ftypcrx " + bytes(99), "camera raw"),
    ],
)
def test_what_is_not_a_photograph_is_refused(data, cause, path):
    path.write_bytes(data)
    assert cause in refusal(read_header, path)


@pytest.mark.parametrize("is_dng", [True, False])
def test_a_sensors_mosaic_behind_a_thumbnail_is_refused_as_camera_raw(is_dng, path):
    with tifffile.TiffWriter(path) as file:
        file.write(PICTURE[::8, ::8], subifds=1, extratags=[(50706, "B", 4, b"\1\4\0\0")] if is_dng else [])
        file.write(PICTURE[..., 0], photometric="minisblack" if is_dng else "cfa")
    assert "camera raw" in refusal(read_header, path)


def test_floating_point_samples_are_refused_since_their_gamma_is_unknown(path):
    tiff(lambda pixels: pixels / np.float32(255))(PICTURE, path)
    assert "8 or 16 bits" in refusal(read_header, path)


def claim_png(path, width, height, interlaced=False):
    pillow("PNG")(PICTURE, path)
    chunk, data = b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, interlaced), path.read_bytes()
    path.write_bytes(data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])


def test_a_large_scan_is_let_in_and_a_bomb_is_refused_from_its_header(path):
    claim_png(path, 20_000, 11_000)
    assert read_header(path, "a").width == 20_000
    claim_png(path, 100_000, 100_000)
    assert "2,000 megapixels" in refusal(read_header, path)
    claim_png(path, 30_000, 30_000, interlaced=True)
    assert "decoded whole" in refusal(decode, path, None, SIZE)


def test_traits_tell_how_a_file_was_made(path):
    def traits(pixels=PICTURE, **options):
        pillow("JPEG", **options)(pixels, path)
        return read_header(path, "a").traits

    tags = Image.Exif()
    tags.update({0x010F: "Phase One", 0x0110: "IQ4", 0x0131: "Capture One"})
    found = traits(exif=tags, icc_profile=profile("Studio", 2.2, SRGB), progressive=True, subsampling=0)
    assert (
        found.pop("quantisation")
        == traits(PICTURE[::-1])["quantisation"]
        != traits(quality=50)["quantisation"]
    )
    assert found == {
        "format": "JPEG",
        "bits": "8",
        "compression": "",
        "quality": "75",
        "subsampling": "4:4:4",
        "progressive": "yes",
        "profile": "Studio",
        "camera": "Phase One IQ4",
        "software": "Capture One",
    }


@pytest.mark.parametrize(
    ("save", "quality"),
    [
        *((pillow("JPEG", quality=level), str(level)) for level in (10, 50, 88, 100)),
        (pillow("TIFF", compression="jpeg", quality=60), "60"),
        (pillow("PNG"), ""),
    ],
)
def test_a_jpegs_quality_is_read_from_its_luminance_table(save, quality, path):
    save(PICTURE, path)
    assert read_header(path, "a").traits["quality"] == quality


def test_threads_decode_what_one_thread_does(tmp_path):
    paths = [tmp_path / name for name in WAYS if name.endswith(("RGB", "turned", "Lab"))]
    for path in paths:
        WAYS[path.name].save(PICTURE, path)

    def read(path):
        return decode(path, "a", None, (60, 44)).tobytes()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, paths * 3)) == list(map(read, paths)) * 3


PEAK = """
import pathlib, re, sys
from pinxit.photographs.decode import decode
pixels = decode(pathlib.Path(sys.argv[1]), "large", None, (1200, 1600))
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1], *pixels[800, 600])
"""


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="peak memory is read as Linux gives it")
@pytest.mark.parametrize("layout", ["one strip", "ZSTD tiles", "ZSTD strips, profile"])
def test_a_tiff_of_300_megapixels_and_16_bits_streams(layout, path):
    options = {
        "one strip": {"rowsperstrip": 15_000},
        "ZSTD tiles": {"tile": (512, 512), "compression": "zstd"},
        "ZSTD strips, profile": {
            "rowsperstrip": 64,
            "compression": "zstd",
            "iccprofile": profile("Wide", 2.2, SRGB),
        },
    }[layout]
    grey = np.broadcast_to(np.uint16(128 * 257), (15_000, 20_000, 3))
    tifffile.imwrite(path, grey, photometric="rgb", extratags=[(274, "H", 1, 6)], **options)
    output = subprocess.run([sys.executable, "-c", PEAK, path], capture_output=True, check=True).stdout
    path.unlink()
    kilobytes, *colour = map(int, output.split())
    print(f"{layout}: {kilobytes // 1024} MB")
    assert kilobytes < 700_000
    assert colour == pytest.approx([128, 128, 128, 255], abs=1)
