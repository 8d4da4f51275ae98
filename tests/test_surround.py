from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.props import mottle, round_frame
from benchmarks.surrounds import barred, framed, outcome, snapped
from pinxit.geometry import Box, Outline
from pinxit.photographs.surround import find_painting

WIDTH, HEIGHT = 224, 260
Y, X = np.mgrid[:HEIGHT, :WIDTH]


@cache
def painting(seed=0):
    """Soft forms under brushwork."""
    rng = np.random.default_rng(seed)
    forms = np.dstack([mottle(HEIGHT, WIDTH, (30, 30), rng) for _ in range(3)])
    strokes = sum(mottle(HEIGHT, WIDTH, (grain, grain), rng) for grain in (2, 5, 12))
    return (120 + 30 * forms + 8 * strokes[..., None]).clip(0, 255).astype(np.uint8)


def found(pixels):
    return find_painting(pixels, pixels.shape[1::-1])


@pytest.mark.parametrize("surround", [framed, barred, snapped])
def test_the_painting_is_found_in_simulated_surrounds(surround):
    outcomes = [
        outcome(*surround(Image.fromarray(painting(seed)), np.random.default_rng(seed))) for seed in range(8)
    ]
    assert outcomes.count("right") >= 7 and "missed" not in outcomes


@pytest.mark.parametrize("margins", [(20, 31, 12, 25), (0, 0, 40, 40)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_plain_margin_is_cut_to_the_pixel(margins, level):
    pixels = cv2.copyMakeBorder(painting(), *margins, cv2.BORDER_CONSTANT, value=[level] * 3)
    assert found(pixels) == (Outline.of(Box(margins[2], margins[0], WIDTH, HEIGHT)), "found")


def test_a_liner_within_a_frame_of_many_mouldings_is_cut_off_too():
    pixels = painting()
    for depth, colour in [(30, (110, 25, 35)), *[(2, (220, 180, 80)), (2, (30, 22, 10))] * 8]:
        pixels = cv2.copyMakeBorder(pixels, *[depth] * 4, cv2.BORDER_CONSTANT, value=colour)
    assert outcome(Image.fromarray(pixels), Outline.of(Box(62, 62, WIDTH, HEIGHT))) == "right"


def test_a_round_frame_is_unsure_and_a_bare_tondo_is_not():
    for seed in range(3):
        hung = round_frame(painting(seed).astype(np.float32), np.random.default_rng(seed))
        assert found(hung.astype(np.uint8))[1] == "unsure"
    bare = np.where((np.hypot(X / 112 - 1, Y / 130 - 1) > 0.97)[..., None], np.uint8(255), painting())
    assert found(bare)[1] != "unsure"


def with_painted_border(pixels):
    inset = np.minimum(np.minimum(X, WIDTH - X), np.minimum(Y, HEIGHT - Y))
    border = inset + 1.5 * mottle(HEIGHT, WIDTH, (15, 15), np.random.default_rng(0)) < 16
    return np.where(border[..., None], painting(1) // 2 + np.uint8((90, 10, 10)), pixels)


def with_feigned_oval(pixels):
    return np.where((np.hypot(X / 112 - 1, Y / 130 - 1) > 0.95)[..., None], pixels // 2, pixels)


def with_sliver_of_margin(pixels):
    return np.pad(pixels, ((2, 2), (2, 2), (0, 0)), constant_values=255)


@pytest.mark.parametrize(
    "change", [np.asarray, with_painted_border, with_feigned_oval, with_sliver_of_margin]
)
def test_a_clean_photograph_is_left_alone(change):
    pixels = change(painting())
    assert found(pixels) == (Outline.of(Box(0, 0, *pixels.shape[1::-1])), "")


@settings(max_examples=12)
@given(st.integers(1, 150), st.integers(1, 900), st.sampled_from([0, 1, 255]))
def test_blank_noisy_and_tiny_pictures_are_not_cut(width, height, contrast):
    pixels = np.random.default_rng(0).integers(0, contrast + 1, (height, width, 3), np.uint8)
    assert found(pixels)[0] == Outline.of(Box(0, 0, width, height))


# Model-labelled: the share of each photograph that is paint.
WALLS = [0.55, 0.5, 0.35, 0.27, 0.56, 0.47, 0.56, 0.55, 0.37, 0.34, 0.58, 0.27, 0.53, 0.61]


@pytest.mark.paintings
def test_pictures_on_real_walls_are_found_or_their_edge_is_unsure(paintings):
    sure = 0
    for path, share in zip(sorted(paintings.glob("walls/images/*")), WALLS, strict=True):
        pixels = np.asarray(Image.open(path).convert("RGB"))
        corners, surround = found(pixels)
        sure += surround == "found"
        assert surround == "unsure" or corners.area / pixels[..., 0].size == pytest.approx(share, abs=0.03)
    assert sure >= 12
