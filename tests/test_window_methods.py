from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from benchmarks.training_speed import simulated, simulated_works
from pinxit.geometry import Box, shared_area
from pinxit.methods import backbones
from pinxit.methods.descriptor import describe
from pinxit.methods.method import Picture
from pinxit.methods.scale import Extent, Scale
from pinxit.methods.slices.method import Slices5
from pinxit.methods.windows import scoring as window_scoring
from pinxit.methods.windows.canny import canny, high_threshold
from pinxit.methods.windows.cnn import WindowCnn
from pinxit.methods.windows.mobilenet import BACKBONE, MobileNet
from pinxit.methods.windows.network import WindowNetwork
from pinxit.training import blocks, layers
from pinxit.training.loop import probabilities
from pinxit.training.patches import gather_pixels

SCALE = Scale(640)


def with_a_hole(picture, hole, fill=None):
    pixels, paint = picture.pixels.copy(), picture.paint.copy()
    paint[hole.slices] = False
    if fill is not None:
        pixels[hole.slices] = fill
    return Picture(pixels, paint)


def test_a_canvas_gives_729_patches_of_five_channels_22_px_apart():
    tiles = WindowCnn().prepare(simulated(640, 640, 0), SCALE)
    assert len(tiles.boxes) == 729
    assert tiles.boxes[1].tolist() == [22, 0, 64, 64]
    assert tiles.arrays["pixels"].shape == (640, 640, 5)


def test_the_network_has_21858_parameters():
    assert sum(parameter.numel() for parameter in WindowNetwork().parameters()) == 21_858


def test_grey_has_matlabs_weights():
    pixels = np.tile(np.eye(3, dtype=np.uint8) * 255, (64, 22, 1))
    tiles = WindowCnn().prepare(Picture(pixels, np.ones(pixels.shape[:2], bool)), SCALE)
    assert tiles.arrays["pixels"][0, :3, 3].tolist() == [76, 150, 29]


def test_the_high_threshold_is_the_bin_that_passes_seven_gradients_in_ten():
    assert high_threshold(np.repeat([0, 9 / 63, 1], [70, 1, 29])) == 10 / 64


def test_canny_draws_one_thin_line_along_a_step_and_none_on_a_flat_field():
    grey, paint = np.full((40, 60), 50, np.uint8), np.ones((40, 60), bool)
    assert not canny(grey, paint).any()
    grey[:, 30], grey[:, 31:] = 100, 150
    assert np.array_equal(canny(grey, paint), grey == 100)


def test_no_patch_touches_what_is_not_paint_and_nothing_of_it_shows_in_a_patch():
    hole = Box(70, 80, 30, 20)
    black, white = (
        WindowCnn().prepare(with_a_hole(simulated(200, 200, 0), hole, fill), SCALE) for fill in (0, 255)
    )
    assert len(black.boxes) == 49 - 16 and not shared_area(black.boxes, hole).any()
    assert torch.equal(
        *(gather_pixels([tiles])(torch.arange(33, device=layers.device())) for tiles in (black, white))
    )
    assert np.array_equal(black.descriptor, white.descriptor)


def test_the_descriptor_tells_grain_and_colour_apart():
    fine, other_fine, coarse = (simulated(200, 200, seed) for seed in (1, 3, 2))
    red = replace(fine, pixels=cv2.add(fine.pixels, (60, 0, 0, 0)))
    near, *far = (np.linalg.norm(describe(fine) - describe(each)) for each in (other_fine, coarse, red))
    assert near < min(far)


def test_the_canvas_is_the_central_square_and_is_never_enlarged():
    method = WindowCnn()
    assert method.choose_scale([Extent(900, 700)] * 6) == Scale(640)
    assert method.view(Extent(900, 700), SCALE).box == (100, 0, 700, 700)
    small = method.choose_scale([Extent(256, 300)] * 6)
    assert small.step == 256 and "256 px" in small.remark


@pytest.mark.parametrize("overlap", [0, 0.65, 0.7, 0.92])  # strides of 64, 22, 19 and 5: every pooling phase
def test_scoring_the_canvas_at_once_equals_scoring_patch_by_patch(overlap, monkeypatch):
    for module in (layers, blocks):
        monkeypatch.setattr(module, "precision", lambda: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    monkeypatch.setattr(window_scoring, "AT_ONCE", 20)
    random = np.random.default_rng(0)
    model = {
        name: value.numpy() for name, value in layers.initialise(WindowNetwork(), 0).state_dict().items()
    }
    for name in [name for name in model if name.startswith("norm") and model[name].ndim]:
        model[name] = random.uniform(0.2 if "var" in name else -1, 1, model[name].shape).astype(np.float32)
    tiles = WindowCnn(overlap=overlap).prepare(with_a_hole(simulated(171, 133, 0), Box(0, 0, 9, 9)), SCALE)
    alone = probabilities(WindowNetwork, model, gather_pixels, tiles, 128)
    assert np.ptp(alone) > 0.01
    assert WindowCnn().predict(model, tiles).patches == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("method", [WindowCnn(epochs=3, batch=16), MobileNet(epochs=5)], ids=lambda m: m.name)
def test_one_work_a_side_is_enough_to_learn_from_and_a_picture_without_paint_has_no_patches(method):
    *works, coarse, fine = simulated_works(method, SCALE, 4, 130)
    model = method.fit(works, 0)
    assert (
        method.predict(model, coarse.tiles).patches.mean()
        < 0.5
        < method.predict(model, fine.tiles).patches.mean()
    )
    blank = method.prepare(with_a_hole(simulated(130, 130, 0), Box(0, 0, 130, 130)), SCALE)
    assert method.predict(model, blank).patches.shape == (0,)


def test_mobilenet_keeps_the_features_of_patches_enlarged_to_224_px_and_no_pixels():
    picture = simulated(90, 64, 0)
    tiles = MobileNet().prepare(picture, SCALE)
    patch = torch.tensor(picture.pixels[Box(*tiles.boxes[1]).slices]).permute(2, 0, 1)[None].float()
    large = functional.interpolate(patch, 224, mode="bicubic").permute(0, 2, 3, 1)
    expected = (
        backbones.pretrained(BACKBONE, "").eval()(backbones.imagenet_input(large).float().cpu()).detach()
    )
    assert np.corrcoef(tiles.features[1], expected[0])[0, 1] > 0.98
    assert tiles.features.shape == (2, 1280) and not tiles.arrays


def test_mobilenet_can_train_all_its_layers():
    method = MobileNet(layers="all", epochs=1, batch=2)
    works = simulated_works(method, SCALE, 2, 64)
    model = method.fit(works, 0)
    change = np.abs(
        model["body.conv_stem.weight"] - backbones.pretrained(BACKBONE, "").conv_stem.weight.detach().numpy()
    )
    assert 0 < change.max() < 0.01
    assert method.predict(model, works[0].tiles).patches.shape == (1,)


@pytest.mark.parametrize(
    ("method", "setting", "value"),
    [
        (WindowCnn, "overlap", 1),
        (WindowCnn, "epochs", 0),
        (WindowCnn, "protocol", "mine"),
        (MobileNet, "layers", "some"),
        (MobileNet, "batch", 1),
        (Slices5, "tile", 99),
        (Slices5, "learning_rate", float("nan")),
    ],
)
def test_a_bad_setting_is_refused_by_name(method, setting, value):
    with pytest.raises(ValueError, match=setting):
        method(**{setting: value})
