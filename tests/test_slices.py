from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import baseline
from benchmarks.training_speed import simulated, simulated_works
from pinxit.errors import BadInput
from pinxit.geometry import Box, Outline, shared_area, tile_grid
from pinxit.methods.scale import Extent, Scale
from pinxit.methods.slices.method import Slices5, Slices8, balance
from pinxit.methods.slices.network import EIGHT, FIVE, SlicesNetwork, _convolve_in_pairs
from pinxit.methods.slices.sieve import entropy, sift, tile_entropies
from pinxit.training import layers
from pinxit.training.examples import Example, PatchSet
from pinxit.training.stopping import PatchSplit

SMALL = Scale(256)  # tiles of 100 px


def test_five_layers_have_1047869_parameters_at_350_px():
    assert sum(parameter.numel() for parameter in SlicesNetwork(FIVE, 350).parameters()) == 1_047_869


def test_eight_layers_have_their_larger_kernels_first():
    assert [layer.conv.kernel_size[0] for layer in SlicesNetwork(EIGHT, 350).layers] == [
        7,
        5,
        3,
        3,
        3,
        3,
        3,
        3,
    ]


@pytest.mark.parametrize("blocks", [FIVE, EIGHT], ids=["five", "eight"])
@pytest.mark.parametrize("tile", [100, 219, 650])
def test_both_networks_take_every_tile_of_the_sweep(blocks, tile):
    network = SlicesNetwork(blocks, tile).to(layers.device()).eval()
    with torch.no_grad(), layers.mixed_precision():
        assert network(
            torch.ones((1, tile, tile, 4), dtype=torch.int8, device=layers.device()), None
        ).shape == (1,)


@pytest.mark.parametrize("blocks", [FIVE, EIGHT], ids=["five", "eight"])
@pytest.mark.parametrize("side", [12, 13])
def test_convolving_pixels_in_pairs_equals_convolving_them_singly(blocks, side, monkeypatch):
    monkeypatch.setattr(layers, "precision", lambda: torch.float32)
    conv = layers.initialise(SlicesNetwork(blocks, 100).layers[0].conv, 0)
    patches = torch.randint(-128, 128, (2, side, side, 4), dtype=torch.int8)
    singly = conv(patches[..., :3].permute(0, 3, 1, 2) / 128).permute(0, 2, 3, 1)
    torch.testing.assert_close(_convolve_in_pairs(patches, conv), singly)


def test_entropy_is_in_bits_of_one_histogram_pooled_over_the_channels():
    assert entropy(np.ones(256, int)) == 8
    assert tile_entropies(np.full((4, 4, 3), [1, 2, 3], np.uint8), 4, 0) == pytest.approx([np.log2(3)])


@given(st.integers(20, 70), st.integers(20, 70), st.integers(5, 20), st.floats(0, 0.95))
def test_the_sieve_finds_what_a_histogram_for_each_tile_finds(width, height, size, overlap):
    pixels = simulated(width, height, 1).pixels
    singly = [baseline.entropy(pixels[Box(*box).slices]) for box in tile_grid((width, height), size, overlap)]
    assert tile_entropies(pixels, size, overlap) == pytest.approx(singly)


def test_at_94_percent_the_sieve_keeps_the_baselines_tiles():
    picture = simulated(300, 260, 0)
    kept = sift(picture.pixels, picture.paint, 100, 0.94)
    assert 0 < len(kept) < len(tile_grid((300, 260), 100, 0.94))
    assert np.array_equal(kept, baseline.sift(picture.pixels, 100, 0.94))


def test_a_painting_in_which_no_tile_passes_keeps_its_most_varied():
    pixels = np.broadcast_to(np.arange(250, dtype=np.uint8)[:, None], (100, 250, 3)).copy()
    pixels[:, :149] //= 2
    assert not len(baseline.sift(pixels, 100, 0.5))
    assert sift(pixels, np.ones((100, 250), bool), 100, 0.5).tolist() == [[150, 0, 100, 100]]


def test_blank_ground_is_in_no_tile_and_does_not_lower_the_bar():
    picture = simulated(300, 200, 0)
    bare = sift(picture.pixels, picture.paint, 100, 0.9)
    pixels, paint = (
        np.pad(picture.pixels, [(0, 0), (0, 200), (0, 0)]),
        np.pad(picture.paint, [(0, 0), (0, 200)]),
    )
    assert np.array_equal(sift(pixels, paint, 100, 0.9), bare)


@pytest.mark.parametrize(
    ("px_per_cm", "step", "unit", "tile", "remark"),
    [
        (40, 25, "px/cm", 350, ""),
        (11, 10, "px/cm", 140, "10 px per cm, with tiles of 140 px"),
        (7, 640, "px", 219, "not physical: at the scale that the photographs allow"),
        (None, 640, "px", 219, "not physical: the catalogue gives no usable size"),
    ],
)
def test_the_scale_is_physical_while_sizes_are_known_and_the_tile_stays_at_100_px(
    px_per_cm, step, unit, tile, remark
):
    method, extent = Slices5(), Extent(600, 800, px_per_cm)
    scale = method.choose_scale([extent] * 6)
    assert (scale.step, scale.unit, method.tile_at(scale)) == (step, unit, tile)
    assert remark in scale.remark and bool(remark) == bool(scale.remark)
    assert method.view(extent, scale).size == extent.scaled(
        step / (px_per_cm if unit == "px/cm" else extent.side)
    )


def test_one_detail_among_many_works_does_not_cost_the_physical_scale_but_among_few_it_does():
    sized, detail = Extent(2000, 2000, 30), Extent(2000, 2000)
    scale = Slices5().choose_scale([sized] * 20 + [detail])
    assert (scale.step, Slices5().reach(detail, scale)) == (25, 0)
    assert Slices5().choose_scale([sized] * 5 + [detail]).unit == "px"


@pytest.mark.parametrize("tile", [100, 350, 650])
@pytest.mark.parametrize("overlap", [0, 0.95])
def test_a_256_px_photograph_gives_tiles_at_both_ends_of_the_sweeps(tile, overlap):
    method = Slices5(tile=tile, overlap=overlap)
    tiles = method.prepare(simulated(256, 256, 0), method.choose_scale([Extent(256, 256)] * 4))
    assert len(tiles.boxes) and tiles.arrays["pixels"].shape == (256, 256, 3)


def test_balance_gives_twelve_works_as_many_tiles_as_33_and_loses_no_work():
    sizes = [(1400, 1900)] * 44 + [(360, 360)]
    examples = [
        Example(PatchSet(tile_grid(size, 350, 0.94), None), str(n), n < 12) for n, size in enumerate(sizes)
    ]
    masks = [np.ones(len(example.tiles.boxes), bool) for example in examples]
    split, (comparative, autograph) = balance(PatchSplit(examples, masks, masks), 0.94)
    counts = [mask.sum() for mask in split.training]
    assert sum(counts[:12]) == pytest.approx(sum(counts[12:]), rel=0.05) and min(counts) == 1
    assert (comparative, autograph) == pytest.approx((1 - 0.06 * (32 / 12) ** 0.5, 0.94), abs=0.003)


def test_with_regions_every_tile_is_inside_one():
    method, head = Slices5(regions=True), Box(33, 41, 130, 150)
    picture = replace(
        simulated(256, 256, 0), regions={"head": Outline.of(head), "ring": Outline.of(Box(200, 200, 20, 20))}
    )
    boxes = method.prepare(picture, SMALL).boxes
    assert method.reads_regions and len(boxes)
    assert (shared_area(boxes, head) == 100 * 100).all()


def test_training_on_regions_that_no_one_named_is_refused_plainly():
    method = Slices5(regions=True)
    with pytest.raises(BadInput, match=r"regions\.csv"):
        method.fit(simulated_works(method, SMALL, 2, 128), 0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Slices5, Slices8])
def test_one_work_a_side_is_enough_to_learn_from(kind):
    method = kind(epochs=3, batch=8)
    *works, coarse, fine = simulated_works(method, SMALL, 4, 256)
    model = method.fit(works, 0)
    assert (
        method.predict(model, coarse.tiles).patches.mean()
        < 0.5
        < method.predict(model, fine.tiles).patches.mean()
    )
