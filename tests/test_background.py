import cv2
import numpy as np
import pytest

from pinxit.geometry import fit_within
from pinxit.photographs.background import find_paint
from pinxit.photographs.decode import decode, read_header

WIDTH, HEIGHT = 480, 600
Y, X = np.mgrid[:HEIGHT, :WIDTH]
GROUNDS = {"white": (255, 255, 255), "grey": (128, 128, 128), "blue-grey": (38, 42, 52), "black": (0, 0, 0)}


def ellipse(x, y, across, down):
    return ((X - x) / across) ** 2 + ((Y - y) / down) ** 2 <= 1


SHAPES = {
    "oval": ellipse(240, 300, 240, 300),
    "tondo with room round it": ellipse(230, 310, 200, 200),
    "arch": ellipse(240, 240, 240, 240) | (Y > 240),
    "gable": abs(X - 240) / 2 < Y,
    "margins": (abs(X - 240) < 200) & (abs(Y - 290) < 250),
    "side margins": abs(X - 240) < 170,
    "tilted": (abs(X - 240 + (Y - 300) / 20) < 200) & (abs(Y - 300 - (X - 240) / 20) < 260),
}


def photograph(shape, ground):
    """Brownish paint within `shape`, after JPEG."""
    random = np.random.default_rng(0)
    paint = cv2.resize(random.uniform(-35, 35, (30, 24, 3)), (WIDTH, HEIGHT)) + np.array([120, 80, 50])
    pixels = np.where(shape[..., None], paint, ground).astype(np.uint8)
    return cv2.cvtColor(cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_COLOR), cv2.COLOR_RGB2RGBA)


def assert_is(paint, shape):
    assert not paint[~shape].any()
    assert paint[cv2.erode(shape.view(np.uint8), np.ones((21, 21), np.uint8), borderValue=0) > 0].all()


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_blank_ground_is_not_paint_and_all_but_the_panels_rim_is(shape, ground):
    assert_is(find_paint(photograph(SHAPES[shape], GROUNDS[ground])), SHAPES[shape])


def test_paint_of_the_grounds_own_colour_stays_in():
    collar = ellipse(240, 300, 90, 40)
    assert find_paint(photograph(SHAPES["oval"] & ~collar, GROUNDS["white"]))[collar].all()


def test_a_background_crushed_to_black_stays_in():
    sitter = ellipse(240, 190, 70, 95) | ellipse(240, 600, 220, 330)
    assert find_paint(photograph(sitter, GROUNDS["black"])).all()


def test_light_that_fades_to_black_in_the_corners_stays_in():
    rgba = photograph(Y >= 0, 0)
    fading = np.clip(1 - np.hypot((X - 240) / 240, (Y - 300) / 300), 0, 1)
    rgba[..., :3] = rgba[..., :3] * fading[..., None]
    assert find_paint(rgba).all()


@pytest.mark.parametrize("sky", [(140, 180, 230), (200, 205, 210)])
@pytest.mark.parametrize("horizon", [250 + 0 * X, 250 + 40 * np.sin(X / 50)], ids=["sea", "hills"])
def test_a_flat_sky_stays_in(sky, horizon):
    assert find_paint(photograph(horizon < Y, sky)).all()


def test_transparent_pixels_are_not_paint_whatever_their_shape():
    rgba, shape = photograph(Y >= 0, 0), ~ellipse(100, 200, 50, 80)
    rgba[~shape] = 0
    assert_is(find_paint(rgba), shape)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (64, 64)])
def test_a_tiny_or_plain_picture_is_all_paint(size):
    assert find_paint(np.full((*size, 4), 255, np.uint8)).all()


# Model-labelled: the share of each photograph that is not paint, with its rim.
REAL = {
    "rembrandt": {
        **dict.fromkeys(["rembrandt-03", "rembrandt-04", "rembrandt-15", "rembrandt-29"], 0.25),
        **dict.fromkeys(["rembrandt-01", "rembrandt-16", "rembrandt-27", "titian-26"], 0.08),
        **{"rembrandt-06": 0.01, "rembrandt-17": 0.4, "rembrandt-35": 0.3},
    },
    "renaissance": {"madonna-della-seggiola": 0.27},
    "bridgewater": {"uk-nostrell-priory": 0.25, "milan-private": 0.06},
}


@pytest.mark.paintings
@pytest.mark.parametrize("longest", [450, 1600])
@pytest.mark.parametrize("collection", REAL)
def test_real_panels_lose_their_ground_and_dark_portraits_nothing(paintings, collection, longest):
    shares = {}
    for path in (paintings / collection / "images").iterdir():
        header = read_header(path, path.name)
        size = fit_within((header.width, header.height), longest)
        shares[path.stem] = 1 - find_paint(decode(path, path.name, None, size)).mean()
    assert shares == pytest.approx({name: REAL[collection].get(name, 0) for name in shares}, abs=0.035)
