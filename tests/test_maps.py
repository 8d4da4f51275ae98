import io
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pinxit.drawing.colours import COLOURINGS, level
from pinxit.drawing.maps import map_file, probability_map, smooth_map
from pinxit.geometry import Box, tile_grid
from pinxit.wording.caveat import CAVEAT

SIZE = (50, 30)
patches = st.lists(
    st.tuples(
        st.integers(0, 60), st.integers(0, 40), st.integers(1, 30), st.integers(1, 30), st.floats(0, 1)
    ),
    max_size=12,
).map(lambda rows: np.array(rows).reshape(-1, 5))


def one_by_one(patches):
    total, count = np.zeros((2, *SIZE[::-1]))
    for *box, probability in patches:
        total[Box(*map(int, box)).slices] += probability
        count[Box(*map(int, box)).slices] += 1
    return total / np.where(count, count, np.nan)


@given(patches, st.sampled_from([Box(0, 0, *SIZE), Box(7, 11, 31, 13)]))
def test_each_pixel_is_the_mean_of_the_patches_that_cover_it(patches, frame):
    found = probability_map(patches[:, :4].astype(np.int32), patches[:, 4], frame, frame.size)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, one_by_one(patches)[frame.slices], atol=1e-6)


@given(patches)
def test_the_map_file_lies_on_the_photograph_pixel_for_pixel(patches):
    file = map_file(patches[:, :4].astype(np.int32), patches[:, 4], SIZE)
    grey, alpha = np.moveaxis(imagecodecs.png_decode(file), 2, 0)
    assert set(np.unique(alpha)) <= {0, 65535}
    np.testing.assert_allclose(np.where(alpha, grey / 65535, np.nan), one_by_one(patches), atol=1e-5)


def test_a_fine_map_is_smooth_and_keeps_its_holes_and_a_coarse_one_stays_flat():
    frame = Box(0, 0, 480, 480)
    fine, coarse = tile_grid(frame.size, 15, 0)[1:], tile_grid(frame.size, 40, 0)
    flat, smooth = (draw(fine, fine[:, 0] / 480, frame, frame.size) for draw in (probability_map, smooth_map))
    assert (np.isnan(smooth) == np.isnan(flat)).all() and np.isnan(flat).sum() == 15 * 15
    assert np.nanmax(np.abs(np.diff(smooth))) < np.nanmax(np.diff(flat)) / 5
    np.testing.assert_allclose(smooth[22::15, 22:460:15], flat[22::15, 22:460:15], atol=0.002)
    arguments = coarse, coarse[:, 0] / 480, frame, frame.size
    assert (smooth_map(*arguments) == probability_map(*arguments)).all()


def test_the_map_file_carries_the_caveat():
    file = map_file(np.array([[0, 0, 5, 5]]), np.array([0.5]), SIZE)
    assert Image.open(io.BytesIO(file)).text["Disclaimer"] == CAVEAT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_map_of_a_300_megapixel_scan_is_never_whole_in_memory():
    script = """
import numpy as np
from pinxit.drawing.maps import map_file
from pinxit.geometry import tile_grid
boxes = tile_grid((20_000, 15_000), 350, 0.92)
map_file(boxes, np.random.default_rng(0).random(len(boxes)), (20_000, 15_000))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 400_000  # kB; whole, it is 1.2 GB


def test_the_default_colours_are_lightest_at_a_half_and_blue_below_it():
    table = COLOURINGS["diverging"].table[:, :3].astype(int)
    assert abs(table.sum(axis=1).argmax() - 127.5) < 3
    assert (table[:125, 2] > table[:125, 0]).all()
    assert (table[131:, 2] < table[131:, 0]).all()


def test_the_opacity_of_heat_is_in_proportion_to_the_probability():
    opacity = COLOURINGS["heat"].table[:, 3]
    np.testing.assert_allclose(opacity, np.linspace(0, opacity[-1], 256), atol=0.51)
    assert opacity[-1] > 128


def test_four_colours_change_at_the_leonardo_papers_thresholds():
    bands = np.array([[0, 0.35], [0.352, 0.4999], [0.5, 0.648], [0.65, 1]])
    colours = COLOURINGS["four-colour"].table[level(bands), :3]
    assert (colours[:, 0] == colours[:, 1]).all()
    blue, green, gold, red = colours[:, 0]
    assert (blue.argmax(), green.argmax(), gold.argmin(), red.argmax()) == (2, 1, 2, 0)
    assert gold[1] > 150 > red[1]
