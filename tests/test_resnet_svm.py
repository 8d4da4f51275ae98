from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from scipy.special import expit, logit
from sklearn.svm import SVC

from pinxit.geometry import Box, Outline, wholly_on
from pinxit.methods.method import Picture
from pinxit.methods.resnet_svm.edges import calibrate_edges, edge_distances, edge_maps, edge_measures
from pinxit.methods.resnet_svm.method import ResnetSvm, augment
from pinxit.methods.resnet_svm.svm import fit_svm
from pinxit.methods.scale import Extent, Scale
from pinxit.training.examples import Example

METHOD, SCALE = ResnetSvm(copies=1), Scale(224)
PAINT = np.ones((224, 224), bool)


def hatching(seed, upright):
    rng = np.random.default_rng(seed)
    lines = rng.integers(40, 215, (56, 1, 3)).repeat(4, axis=0) + rng.integers(0, 20, (224, 224, 3))
    return np.ascontiguousarray(lines.swapaxes(0, 1) if upright else lines, np.uint8)


def prepared(pixels, paint=PAINT, **regions):
    return METHOD.prepare(Picture(pixels, paint, regions), SCALE)


@pytest.fixture(scope="module")
def examples():
    return [Example(prepared(hatching(i, i % 2 == 0)), str(i), i % 2 == 0) for i in range(8)]


@pytest.fixture(scope="module")
def model(examples):
    return load(save(METHOD.fit([replace(e, tiles=METHOD.for_training(e.tiles)) for e in examples], 0)))


@pytest.mark.parametrize("works", [2, 3, 8])
def test_two_hands_are_told_apart_down_to_one_work_each(examples, works):
    model = METHOD.fit(examples[:works], 0)
    own, other = (METHOD.predict(model, prepared(hatching(20, side))).alone[""] for side in (True, False))
    assert 0.05 < other < 0.5 < own < 0.95


def test_a_region_is_scored_alone(model):
    pixels = np.hstack([hatching(20, True), hatching(21, False)])
    tiles = prepared(
        pixels,
        np.ones((224, 448), bool),
        left=Outline.of(Box(0, 0, 224, 224)),
        right=Outline.of(Box(224, 0, 224, 224)),
    )
    prediction = METHOD.predict(model, tiles)
    assert prediction.alone["left"] == pytest.approx(
        METHOD.predict(model, prepared(pixels[:, :224])).alone[""], abs=0.01
    )
    assert prediction.alone["right"] < 0.5 and "right" in prediction.vetoes


def test_the_map_adds_up_to_the_score(model, examples):
    prediction = METHOD.predict(model, examples[0].tiles)
    assert expit(logit(prediction.patches).mean()) == pytest.approx(prediction.alone[""], abs=0.005)


def test_either_test_vetoes_and_both_are_reported(model, examples):
    tiles = examples[0].tiles
    assert METHOD.predict(model, tiles).vetoes == {}
    assert "γ" in replace(METHOD, gamma=0.99).predict(model, tiles).vetoes[""]
    soft = METHOD.predict(model, replace(tiles, arrays={**tiles.arrays, "edges": tiles.arrays["edges"] / 3}))
    assert "edges" in soft.vetoes[""] and "reaches γ" in soft.remarks[""] and "beyond δ" in soft.remarks[""]


def test_nothing_off_the_paint_reaches_the_tiles():
    paint, pixels = PAINT.copy(), hatching(0, True)
    paint[:30], paint[100:140, 60:120] = False, False
    black, white = (
        prepared(
            np.where(paint[..., None], pixels, np.uint8(ground)),
            paint,
            label=Outline.of(Box(60, 100, 60, 40)),
        )
        for ground in (0, 255)
    )
    assert save(black.arrays) == save(white.arrays) and np.array_equal(black.features, white.features)
    assert 0 < len(black.boxes) < 49 and wholly_on(black.boxes, paint).all()
    assert len(black.arrays["parts"]) == 1


@pytest.mark.parametrize(("shape", "painted"), [((3, 900), True), ((64, 64), False)])
def test_a_sliver_or_a_blank_is_prepared_without_fault(model, shape, painted):
    tiles = prepared(np.zeros((*shape, 3), np.uint8), np.full(shape, painted))
    assert len(METHOD.predict(model, tiles).patches) == (49 if painted else 0)


def test_edges_are_measured_at_one_scale_whatever_the_size_of_the_file():
    extents = [Extent(600, 800), Extent(3000, 4000), Extent(900, 1200)]
    scale = METHOD.choose_scale(extents)
    assert {METHOD.view(extent, scale).size for extent in extents} == {(554, 739)}


def test_edge_measures_of_a_step_are_known():
    step = np.zeros((20, 20, 3), np.uint8)
    step[:, 10:] = 100
    canny, sobel, _, scharr = edge_measures(edge_maps(step), np.ones((20, 20), bool))
    assert (canny, sobel, scharr) == pytest.approx((255 * np.sqrt(0.05 * 0.95), 400 * 0.3, 1600 * 0.3))


def test_edge_weights_are_one_over_the_spread_and_delta_admits_95_in_100():
    measures = np.random.default_rng(0).normal(50, [1, 2, 4, 8], (128, 4))
    test = calibrate_edges(measures, np.ones(128), 95)
    assert test["edge_weights"] == pytest.approx(1 / measures.std(axis=0))
    assert (edge_distances(test, measures) <= test["delta"]).sum() == 122


def test_copies_are_the_same_every_time_and_fill_from_the_nearest_pixel():
    first, again = (augment(hatching(0, True), 6) for _ in range(2))
    assert np.array_equal(first, again) and len({copy.tobytes() for copy in first}) == 6
    assert np.min(first) >= 40


def noise_study(works, signal):
    rng, autograph = np.random.default_rng(0), np.arange(works) % 2 == 0
    own = rng.normal(signal * autograph[:, None, None], 1, (works, 1, 200))
    return (own + rng.normal(0, 0.05, (works, 6, 200))).astype(np.float32), autograph


def test_neither_copies_nor_second_photographs_make_the_calibration_sure_of_noise():
    views, autograph = noise_study(40, 0)
    works = np.tile(np.arange(40), 2)
    head = fit_svm(views[works], autograph[works], works, np.full(80, 1 / 80), 1, 0)
    assert np.abs(expit(views[:, 0] @ head[:-1] + head[-1]) - 0.5).max() < 0.3


def test_the_head_is_scikit_learns_linear_svm():
    views, autograph = noise_study(20, 0.5)
    head = fit_svm(views, autograph, np.arange(20), np.full(20, 1 / 20), 1, 0)
    plain = SVC(kernel="linear").fit(views.reshape(-1, 200), autograph.repeat(6))
    assert np.corrcoef(head[:-1], plain.coef_[0])[0, 1] > 0.999


@pytest.mark.parametrize("setting", [{"copies": -1}, {"cost": 0}, {"gamma": 1.5}, {"edge_percentile": 0}])
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ResnetSvm(**setting)
