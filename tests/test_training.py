import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from benchmarks import baseline
from benchmarks.training_speed import simulated, simulated_works
from pinxit import progress
from pinxit.errors import BadInput, Failure
from pinxit.geometry import Box, shared_area, tile_grid
from pinxit.methods.scale import Scale
from pinxit.methods.slices.method import Slices5
from pinxit.methods.slices.network import FIVE, SlicesNetwork
from pinxit.methods.windows.cnn import WindowCnn
from pinxit.methods.windows.network import WindowNetwork
from pinxit.training import blocks, layers, streams
from pinxit.training.device import device
from pinxit.training.examples import Example, PatchSet
from pinxit.training.loop import batch_loss, draw_epoch
from pinxit.training.patches import gather_pixels
from pinxit.training.stopping import fair_split, paper_split

QUICK = WindowCnn(epochs=2, batch=8)


def blank(work, autograph, size=(640, 640), tile=64, overlap=0.65):
    return Example(PatchSet(tile_grid(size, tile, overlap), np.zeros(1, np.float32)), work, autograph)


def blanks(autograph, comparative, **grid):
    return [blank(f"work {n}", n < autograph, **grid) for n in range(autograph + comparative)]


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def works():
    return simulated_works(QUICK, Scale(192), 4, 192)


@given(st.integers(0, 99))
def test_with_enough_works_whole_ones_of_both_sides_stop_training(seed):
    examples = [*blanks(10, 5), blank("work 0", True), blank("work 12", False)]
    split = fair_split(examples, seed)
    trained, watched = (
        {(each.work, each.autograph) for each, mask in zip(examples, masks, strict=True) if mask.any()}
        for masks in (split.training, split.stopping)
    )
    assert not trained & watched
    assert sorted(side for _, side in watched) == [False, True, True]


@given(
    st.sampled_from([(4, 2), (1, 1), (20, 2)]), st.integers(200, 400), st.floats(0, 0.9), st.integers(0, 99)
)
def test_with_few_works_no_training_patch_shares_a_pixel_with_a_stopping_patch(counts, side, overlap, seed):
    split = fair_split(blanks(*counts, size=(side, 200), overlap=overlap), seed)
    for example, training, stopping in zip(split.examples[:3], split.training, split.stopping, strict=False):
        boxes = example.tiles.boxes
        assert training.any() and stopping.any()
        assert not any(shared_area(boxes[training], Box(*box)).any() for box in boxes[stopping])


def test_a_stopping_block_is_not_trained_on_through_a_second_photograph():
    split = fair_split([*blanks(2, 1), blank("work 0", True), blank("work 2", False, size=(300, 300))], 0)
    names = [example.work for example in split.examples]
    watched = [name for name, mask in zip(names, split.stopping, strict=True) if mask.any()]
    assert watched == ["work 1", "work 2"]
    assert names == ["work 0", "work 1", "work 2", "work 0"]


def test_works_of_one_patch_are_still_trained_on():
    assert all(mask.all() for mask in fair_split(blanks(1, 1, size=(64, 64)), 0).training)


def test_a_side_without_a_patch_is_refused_plainly():
    with pytest.raises(BadInput, match="No comparative work"):
        fair_split([blank("a", True), blank("b", False, size=(50, 50))], 0)


def test_the_papers_protocol_stops_on_the_scored_work_or_on_one_patch_in_twenty():
    fold = paper_split(blanks(3, 2), 0, [blank("held out", True)])
    assert [mask.sum() for mask in fold.stopping] == [0] * 5 + [729]
    assert [mask.sum() for mask in fold.training] == [729] * 5 + [0]
    assert np.mean(paper_split(blanks(4, 2), 0, []).stopping) == pytest.approx(0.05, abs=0.001)


def test_an_epoch_draws_sides_alike_and_a_works_photographs_as_one():
    examples = [blank("a", True), blank("a", True, size=(200, 200)), blank("b", True), blank("c", False)]
    split = paper_split(examples, 0, [blank("d", True)])
    drawn = draw_epoch(split.weights(split.training), 8000, np.random.default_rng(0))
    ends = np.cumsum([0] + [len(example.tiles.boxes) for example in split.examples])
    assert np.histogram(drawn, ends)[0] == pytest.approx([1000, 1000, 2000, 4000, 0], abs=1)


def test_with_equal_weights_an_epoch_is_a_shuffle():
    drawn = draw_epoch(np.full(500, 1 / 500), 500, np.random.default_rng(0)).tolist()
    assert drawn != sorted(drawn) == list(range(500))


@pytest.mark.parametrize("channels", [3, 5])
def test_gathered_patches_are_the_pixels_under_their_boxes(channels):
    pictures = [
        np.random.default_rng(0).integers(256, size=(*shape, channels), dtype=np.uint8)
        for shape in [(30, 41), (52, 23)]
    ]
    photographs = [
        PatchSet(tile_grid(each.shape[1::-1], 9, 0.3), None, arrays={"pixels": each}) for each in pictures
    ]
    expected = torch.cat([baseline.cut(tiles) for tiles in photographs]).permute(0, 2, 3, 1) * 128
    patches = gather_pixels(photographs)(torch.arange(len(expected), device=device())).cpu()
    assert torch.equal(patches[..., :channels].float(), expected)
    assert not patches[..., channels:].any()


def test_dropout_drops_its_share_anew_for_each_patch_and_keeps_the_mean():
    dropout = layers.initialise(layers.Dropout(0.2, 4000), 0)
    first, second = dropout(torch.ones(2, 4000), torch.tensor([0, 1]))
    assert float((first == 0).float().mean()) == pytest.approx(0.2, abs=0.02)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.04, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.03)


def paired_parameters(tuned, plain):
    """Each tuned parameter, the baseline's, and how to lay out the one as the other."""
    for kind in (nn.Conv2d, nn.BatchNorm2d, nn.Linear):
        ours, theirs = (
            [layer for layer in each.modules() if isinstance(layer, kind)] for each in (tuned, plain)
        )
        for layer, other in zip(ours, theirs, strict=True):
            flat = kind is nn.Linear and layer is ours[0]
            yield (
                layer.weight,
                other.weight,
                (lambda w: w.unflatten(1, (-1, 32)).mT.flatten(1)) if flat else torch.clone,
            )
            yield layer.bias, other.bias, torch.clone


def step_errors(name, batch):
    """Errors relative to the float64 baseline: our loss, our gradients, and its own in our precision."""
    method, tuned, plain = {
        "window-cnn": (WindowCnn(), WindowNetwork(), baseline.window_network()),
        "slices-5": (Slices5(tile=133), SlicesNetwork(FIVE, 133), baseline.slices_network(133)),
    }[name]
    tiles = method.prepare(simulated(400, 400, 0), Scale(1024))
    numbers, generator = torch.arange(batch, device=device()) * 2, torch.Generator().manual_seed(0)
    labels = numbers // 2 % 2
    for layer in layers.initialise(tuned, 0).modules():
        if isinstance(layer, nn.BatchNorm2d):  # gains of both signs, which a pool before the norm must heed
            layer.weight.data = torch.randn(layer.num_features, generator=generator)
            layer.bias.data = torch.randn(layer.num_features, generator=generator) / 4
    plain = nn.Sequential(*(layer for layer in plain if not isinstance(layer, nn.Dropout)))
    pairs = list(paired_parameters(tuned.to(device()), plain.to(device())))
    for ours, theirs, lay_out in pairs:
        theirs.data = lay_out(ours.data)

    def step(dtype):
        plain.zero_grad()
        patches = baseline.cut(tiles).to(device())[numbers].to(dtype)
        with layers.mixed_precision():  # which leaves float64 alone
            loss = baseline.loss(plain.to(dtype)(patches), labels)
        loss.backward()
        return loss, torch.cat([theirs.grad.flatten() for _, theirs, _ in pairs])

    loss = batch_loss(tuned, gather_pixels([tiles])(numbers), labels.float(), None)
    loss.backward()
    found = torch.cat(
        [lay_out(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p, _, lay_out in pairs]
    )
    (_, rounded), (expected, exact) = step(torch.float32), step(torch.float64)
    return abs(loss / expected - 1).item(), *(
        ((each - exact).norm() / exact.norm()).item() for each in (found, rounded)
    )


@pytest.mark.parametrize("name", ["window-cnn", "slices-5"])
def test_in_float32_a_step_has_the_baselines_loss_and_gradients(name, monkeypatch):
    for module in (layers, blocks):
        monkeypatch.setattr(module, "precision", lambda: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    loss, gradients, _ = step_errors(name, 8)
    assert loss < 1e-4
    assert gradients < 5e-3


@pytest.mark.parametrize("name", ["window-cnn", "slices-5"])
def test_in_bfloat16_a_step_is_as_near_the_exact_one_as_the_baselines_is(name):
    if layers.precision() != torch.bfloat16:
        pytest.skip("this machine has no bfloat16")
    loss, gradients, baselines = step_errors(name, 16)
    assert loss < 0.02
    assert gradients < 1.5 * baselines + 5e-3


def test_a_seed_gives_the_same_weights_whatever_other_threads_do(works):
    alone = QUICK.fit(works, 1)

    def meddle():
        for seed in range(5):
            torch.manual_seed(seed)
            QUICK.predict(alone, QUICK.prepare(simulated(128, 128, seed), Scale(128)))

    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(QUICK.fit, works, seed) for seed in (1, 2, 1)]
        pool.submit(meddle).result()
    assert [same(alone, fit.result()) for fit in fits] == [True, False, True]


def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch(works):
    method = replace(QUICK, protocol="paper", epochs=30, patience=2)
    mislabelled = [replace(work, autograph=not work.autograph) for work in works[:2]]
    model = method.fit(works[:2], 0, mislabelled)
    best, last = model.pop("epochs")
    assert last == best + 2 < 30
    shorter = replace(method, epochs=int(best)).fit(works[:2], 0, mislabelled)
    assert all(np.array_equal(model[name], shorter[name]) for name in model)


def test_a_fit_tells_how_far_it_is(works, monkeypatch):
    heard = []
    monkeypatch.setattr(progress, "listeners", [heard.append])
    QUICK.fit(works[:2], 0)
    fractions = [event.fraction for event in heard]
    assert fractions == sorted(fractions)
    assert 0.5 in fractions and fractions[-1] == 1


def test_running_out_of_memory_means_fewer_fits_at_once():
    shared, room = streams.Streams(8), threading.Semaphore(2)

    def job(stream):
        if not room.acquire(blocking=False):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        time.sleep(0.02)
        room.release()
        return "fitted"

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.run, [job] * 12)) == ["fitted"] * 12
    assert shared.allowed < 8


def test_a_fit_too_large_for_the_gpu_on_its_own_fails_plainly():
    def job(stream):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    with pytest.raises(Failure, match="smaller batch"):
        streams.Streams(1).run(job)
