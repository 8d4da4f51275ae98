import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinxit.geometry import Box, Outline, homography, rescale, shared_area, tile_grid, wholly_on
from pinxit.methods.scale import highest_step
from pinxit.photographs.straighten import straighten
from pinxit.stages.tile import from_parquet, to_parquet
from pinxit.training.examples import PatchSet

sizes = st.tuples(st.integers(1, 200), st.integers(1, 200))
boxes = st.builds(Box, st.integers(0, 50), st.integers(0, 50), st.integers(1, 200), st.integers(1, 200))


@given(sizes, st.integers(8, 64), st.floats(0, 0.95))
def test_tiles_stay_on_the_picture_and_no_more_would_fit(size, tile, overlap):
    grid = tile_grid(size, tile, overlap)
    assert (len(grid) > 0) == (min(size) >= tile)
    assert (shared_area(grid, Box(0, 0, *size)) == tile**2).all()
    if len(grid):
        assert (np.subtract(size, grid[-1, :2] + tile) < max(1, round(tile * (1 - overlap)))).all()


@given(st.tuples(st.integers(1, 12), st.integers(1, 12)), boxes)
def test_tiles_that_fill_a_picture_fill_it_once_at_any_larger_size(cells, target):
    target = target._replace(width=target.width + 12, height=target.height + 12)
    cover = np.zeros((300, 300), int)
    for box in rescale(tile_grid(cells, 1, 0), Box(0, 0, *cells), target):
        cover[Box(*box).slices] += 1
    assert (cover[target.slices] == 1).all() and cover.sum() == target.width * target.height


@given(boxes, boxes)
def test_a_box_touches_a_hole_exactly_when_it_shares_pixels_with_it(box, hole):
    paint = np.ones((250, 250), bool)
    paint[hole.slices] = False
    shared = shared_area(np.array([box]), hole).item()
    assert shared == (~paint[box.slices]).sum() == np.prod(box.within(hole).size)
    assert wholly_on(np.array([box]), paint).item() == (shared == 0)


@pytest.mark.parametrize(
    ("reaches", "step"),
    [
        ([700] * 9 + [300], 640),
        ([700] * 8 + [300] * 2, 256),
        ([700] * 5 + [100], 640),
        ([700] * 5 + [600], 448),
        ([50] * 4, 256),
    ],
)
def test_the_scale_is_what_nine_in_ten_reach_and_no_thumbnail_lowers_it(reaches, step):
    assert highest_step((256, 448, 640), reaches) == step


def test_parquet_holds_the_pixels_once_whatever_the_overlap():
    pixels = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    sparse, dense = (
        PatchSet(tile_grid((400, 400), 100, o), np.ones(2, np.float32), None, {"pixels": pixels})
        for o in (0, 0.94)
    )
    assert len(to_parquet(dense)) < 1.1 * len(to_parquet(sparse))
    back = from_parquet(to_parquet(dense))
    assert (back.boxes == dense.boxes).all() and (back.arrays["pixels"] == pixels).all()


def test_an_outline_covers_boxes_by_their_share_of_its_area():
    triangle, boxes = Outline(((0, 0), (200, 0), (0, 200))), tile_grid((300, 200), 100, 0)
    np.testing.assert_allclose(triangle.covers(boxes), [1, 0.5, 0, 0.5, 0, 0], atol=0.02)
    assert Outline.of(Box(50, 0, 100, 100)).covers(boxes).tolist() == [0.5, 0.5, 0, 0, 0, 0]


@given(st.permutations([(30, 12), (410, 40), (390, 300), (8, 280)]))
def test_corners_given_in_any_order_run_clockwise_from_the_top_left(points):
    assert Outline(tuple(points)).clockwise().points == ((30, 12), (410, 40), (390, 300), (8, 280))


def test_a_picture_seen_at_an_angle_is_straightened_back():
    picture = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (320, 240))
    corners = Outline(((30, 12), (410, 40), (390, 300), (8, 280)))
    snapped = cv2.warpPerspective(picture, homography(Box(0, 0, 320, 240), corners), (440, 320))
    assert np.abs(straighten(snapped, corners, (320, 240)) - picture.astype(int))[3:-3, 3:-3].mean() < 1
    assert straighten(corners.mask((440, 320)), corners, (320, 240)).all()
