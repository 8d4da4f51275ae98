from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from benchmarks.training_speed import simulated, simulated_works
from pinxit.methods.scale import Scale
from pinxit.methods.slices.method import Slices5, Slices8
from pinxit.methods.windows.cnn import WindowCnn
from pinxit.methods.windows.mobilenet import MobileNet
from pinxit.training import blocks, layers, streams

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ["normed_block", "biased_pool"])
def test_the_triton_kernels_run_and_give_what_torch_gives(name):
    results = []
    for block in (getattr(blocks, name), getattr(blocks, f"_plain_{name}")):
        torch.manual_seed(0)
        norm = nn.BatchNorm2d(32).cuda()
        nn.init.normal_(norm.weight)
        shape = (9, 32, 32, 16) if name == "normed_block" else (3, 37, 50, 96)
        # Small whole numbers, whose sums bfloat16 holds exactly: both paths then pick the same winners.
        values = torch.randint(-2, 3, shape, device="cuda").bfloat16().requires_grad_()
        weight = torch.randint(-2, 3, (32, 16, 3, 3) if name == "normed_block" else (96,), device="cuda")
        arguments = [weight.float().requires_grad_(), norm][: 1 + (name == "normed_block")]
        with layers.mixed_precision():
            result = block(values, *arguments)
        result.backward(torch.randn(result.shape, device="cuda"))
        results.append([result, values.grad, arguments[0].grad, norm.running_mean + 1, norm.running_var])
    assert blocks._chosen[name].__module__.endswith("kernels")
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() < 0.02 * theirs.norm()


def test_training_works_where_triton_does_not(monkeypatch):
    def no_compiler(name):
        raise RuntimeError("Failed to find C compiler.")

    monkeypatch.setattr(blocks, "_chosen", {})
    monkeypatch.setattr(blocks, "_kernel", no_compiler)
    with pytest.warns(UserWarning, match="Triton failed: Failed to find C compiler"):
        assert fit_and_score_in_threads([WindowCnn(epochs=3), Slices5(epochs=2)], 320)
    assert set(blocks._chosen.values()) == {blocks._plain_normed_block, blocks._plain_biased_pool}


def fit_and_score_in_threads(methods, side):
    examples = {method: simulated_works(method, Scale(side), 4, side) for method in set(methods)}

    def is_right(method, seed):
        model = method.fit(examples[method], seed)
        tiles = [method.prepare(simulated(side, side, n), Scale(side)) for n in (10, 11)]
        return method.predict(model, tiles[0]).patches.mean() < method.predict(model, tiles[1]).patches.mean()

    with ThreadPoolExecutor(8) as pool:
        return all(list(pool.map(is_right, methods, range(len(methods)))))


def test_many_fits_share_a_gpu_and_leave_no_memory_behind():
    methods = [WindowCnn(epochs=3), Slices5(epochs=2), MobileNet(epochs=3), Slices8(epochs=2)] * 8
    reserved = []
    for _ in range(4):
        assert fit_and_score_in_threads(methods, 320)
        reserved.append(torch.cuda.memory_reserved())
    assert reserved[3] < 1.5 * reserved[1]


def test_whole_mobilenets_train_side_by_side_on_a_gpu():
    assert fit_and_score_in_threads([MobileNet(epochs=2, layers="all", batch=32)] * 2, 256)


def test_fits_finish_on_a_gpu_with_room_for_few():
    streams._free_memory(streams._streams().free)
    room = torch.cuda.memory_reserved() + 3e9
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties().total_memory)
    failed = torch.cuda.memory_stats().get("num_ooms", 0)
    try:
        assert fit_and_score_in_threads([Slices5(epochs=2)] * 12, 1024)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failed
