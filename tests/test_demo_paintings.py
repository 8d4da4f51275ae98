import csv
from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from made_collection import (
    ARTIST,
    BY_BOTH,
    BY_MASTER,
    BY_WORKSHOP,
    MASTERS_PART,
    WORKSHOPS_PART,
    paint_collection,
)
from pinxit.audit.likeness import Pair, compare, signature
from pinxit.catalogue.reader import read_catalogue
from pinxit.demo import gallery
from pinxit.demo.painter import paint
from pinxit.geometry import Box, tile_grid
from pinxit.photographs.surround import find_painting
from pinxit.storage.addresses import open_store

SIDE = 4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    paint_collection(folder, works_a_side=SIDE)
    return folder


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def share_like_the_master(pixels):
    """Of 64 px patches, by a rule that knows nothing of colour: the workshop's strokes rise to the right."""
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
    dy, dx = np.gradient(grey)
    double_angle = np.exp(2j * np.arctan2(dy, dx))
    runs = np.array([double_angle[Box(*box).slices].mean() for box in tile_grid(grey.shape[::-1], 64, 0.5)])
    return np.mean(np.abs(np.angle(runs * np.exp(-1.15j))) > 0.9)


def test_the_catalogue_lists_every_picture_and_calls_each_simulated(folder):
    works = rows(folder / "works.csv")
    assert {work["file"] for work in works} == {f"images/{path.name}" for path in folder.glob("images/*")}
    assert [work["artist"] for work in works] == [ARTIST] * SIDE + [f"Workshop of {ARTIST}"] * SIDE + [""] * 3
    assert all(work["source"] == "simulated" and "simulated" in work["title"] for work in works)
    assert len({work["title"] for work in works}) == len(works)


def test_the_files_do_not_betray_the_hand(folder):
    def traits(hand):
        images = [Image.open(path) for path in sorted(folder.glob(f"images/{hand}-*"))]
        return [(image.size, image.quantization, image.layer, image.info) for image in images]

    assert len(traits("master")) == SIDE
    assert traits("master") == traits("workshop")


@pytest.mark.parametrize("seed", range(4))
def test_both_hands_give_a_scene_the_same_mean_colour(seed):
    master, workshop = (paint(seed, hand, (280, 220)).mean(axis=(0, 1)) for hand in ("master", "workshop"))
    assert np.abs(master - workshop).max() < 1


def test_brushwork_alone_tells_the_questioned_works_apart(folder):
    assert share_like_the_master(np.array(Image.open(folder / BY_MASTER))) > 0.8
    assert share_like_the_master(np.array(Image.open(folder / BY_WORKSHOP))) < 0.2


def test_the_work_by_both_has_each_hand_in_its_named_region(folder):
    regions = {
        (row["file"], row["region"]): Box(*(int(row[name]) for name in Box._fields))
        for row in rows(folder / "regions.csv")
    }
    assert regions == {(BY_BOTH, "Master's part"): MASTERS_PART, (BY_BOTH, "Workshop's part"): WORKSHOPS_PART}
    pixels = np.array(Image.open(folder / BY_BOTH))
    assert share_like_the_master(pixels[MASTERS_PART.slices]) > 0.8
    assert share_like_the_master(pixels[WORKSHOPS_PART.slices]) < 0.2


def test_no_two_works_share_a_composition(folder):
    greys = [
        np.array(Image.open(path).convert("L").resize((64, 64)), np.float32)
        for path in folder.glob("images/*")
    ]
    forms = [(grey - cv2.GaussianBlur(grey, (0, 0), 4)).ravel() for grey in greys]
    assert max(np.corrcoef(a, b)[0, 1] for a, b in combinations(forms, 2)) < 0.4


def test_a_smaller_collection_has_the_same_files_and_another_seed_has_none(folder, tmp_path):
    for seed in (0, 1):
        paint_collection(tmp_path / str(seed), works_a_side=1, seed=seed)
        pictures = list((tmp_path / str(seed)).glob("images/*"))
        same = [path.read_bytes() == (folder / "images" / path.name).read_bytes() for path in pictures]
        assert same == [seed == 0] * 5


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    gallery.paint_demo(folder := tmp_path_factory.mktemp("gallery"))
    return folder


def test_the_demo_has_a_circle_of_copies_and_an_outlined_part_by_a_second_hand(demo):
    store = open_store(str(demo))
    catalogue = read_catalogue(store, store.list(), ARTIST)
    assert not catalogue.problems and not catalogue.findings
    assert Counter((entry.role, entry.relation) for entry in catalogue.entries) == {
        ("autograph", ""): 10,
        ("comparative", ""): 8,
        ("comparative", "copy"): 8,
        ("questioned", ""): 4,
    }
    [entry] = [entry for entry in catalogue.entries if entry.regions]
    assert entry.regions == {gallery.PART_NAME: gallery.SECOND_HANDS_PART}
    pixels = np.array(Image.open(demo / entry.file))
    assert share_like_the_master(pixels[:, :240]) > 0.8 > 0.2 > share_like_the_master(pixels[270:, 290:])


def test_the_demos_copy_has_its_originals_design_and_not_its_strokes(demo):
    pictures = (np.array(Image.open(demo / file)) for file in ("images/04-master.jpg", gallery.BY_COPYIST))
    signatures = (signature(pixels, np.ones(pixels.shape[:2], bool)) for pixels in pictures)
    assert compare(*signatures) == Pair("same-composition")


def test_the_demos_framed_painting_is_found(demo):
    image = Image.open(demo / gallery.FRAMED)
    corners, surround = find_painting(np.array(image), image.size)
    assert surround == "found"
    np.testing.assert_allclose(corners.straightened_size, gallery.SHAPES[0], rtol=0.02)


@settings(max_examples=20)
@given(
    st.integers(0, 2**32), st.sampled_from(["master", "workshop"]), st.integers(1, 300), st.integers(1, 300)
)
def test_a_painting_can_have_any_size(seed, hand, width, height):
    with np.errstate(invalid="raise", divide="raise"):
        pixels = paint(seed, hand, (width, height))
    assert (pixels.shape, pixels.dtype) == ((height, width, 3), np.uint8)
