"""Training, scoring and sifting, against the plain baseline, side by side in one run.

    python -m benchmarks.training_speed window slices scoring sieve
    python -m benchmarks.training_speed accuracy --collection FOLDER --artist NAME

Put `window` first: its cold figure then pays for all compiling and loading. The baseline's times leave out
cutting its patches and warming it up. It fits one fold at a time, so a few of the folds give its rate.
"""

import argparse
import csv
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks import baseline
from pinxit.methods.method import Method, Picture
from pinxit.methods.scale import Extent, Scale
from pinxit.methods.slices.method import Slices5, balance
from pinxit.methods.slices.sieve import sift
from pinxit.methods.windows.cnn import WindowCnn
from pinxit.training.device import device, device_name, precision
from pinxit.training.examples import Example, Model
from pinxit.training.loop import Recipe
from pinxit.training.stopping import PatchSplit, fair_split

THREADS = 8


def simulated(width: int, height: int, seed: int) -> Picture:
    """Blurred noise, finer for odd seeds, whose contrast swells and fades across the picture."""
    random = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(
        random.standard_normal((height, width, 3), np.float32), (0, 0), 1.5 - seed % 2 / 2
    )
    contrast = cv2.resize(random.uniform(20, 50, (4, 4)), (width, height))[..., None]
    pixels = (128 + grain / grain.std() * contrast).clip(0, 255).astype(np.uint8)
    return Picture(pixels, np.ones((height, width), bool))


def simulated_works(method: Method, scale: Scale, count: int, side: int) -> list[Example]:
    return [
        Example(method.prepare(simulated(side, side, n), scale), str(n), bool(n % 2)) for n in range(count)
    ]


def fit_all(method: Method, folds: Sequence[Sequence[Example]], seed: int = 0) -> list[Model]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(partial(method.fit, seed=seed), folds))


def patches_in(splits: Sequence[PatchSplit], recipe: Recipe) -> int:
    return recipe.epochs * sum(int(mask.sum()) for split in splits for mask in split.training)


def datasets(split: PatchSplit, on_device: bool) -> list[torch.utils.data.TensorDataset]:
    return [baseline.dataset(split.examples, masks, on_device) for masks in (split.training, split.stopping)]


def baseline_rate(
    build: Callable[[], torch.nn.Module], splits: Sequence[PatchSplit], recipe: Recipe, on_device: bool
) -> float:
    seconds = 0.0
    for split in splits:
        training, stopping = datasets(split, on_device)
        if split is splits[0]:
            baseline.train(build(), stopping, stopping, replace(recipe, epochs=1))
        start = time.perf_counter()
        baseline.train(build(), training, stopping, recipe)
        seconds += time.perf_counter() - start
    return patches_in(splits, recipe) / seconds


def compare_training(
    method: WindowCnn | Slices5,
    build: Callable[[], torch.nn.Module],
    folds: Sequence[Sequence[Example]],
    splits: Sequence[PatchSplit],
    baseline_folds: int,
) -> None:
    recipe, few = method.recipe(), splits[:baseline_folds]
    cold, warm = timeit.repeat(lambda: fit_all(method, folds), number=1, repeat=2)
    plain = {"baseline": baseline_rate(build, few, recipe, on_device=False)}
    if device().type == "cuda":
        plain["baseline, data on the GPU"] = baseline_rate(build, few, recipe, on_device=True)
    print(f"{method.name} training, {len(folds)} folds of {recipe.epochs} epochs, in patches a second")
    for name, rate in plain.items():
        print(f"  {name} ({len(few)} of the folds): {rate:,.0f}")
    for name, seconds in (("cold", cold), ("running", warm)):
        rate = patches_in(splits, recipe) / seconds
        times = ", ".join(f"{rate / other:.1f} × {which}" for which, other in plain.items())
        print(f"  pinxit, {name}: {rate:,.0f} ({seconds:.1f} s); {times}")


def leave_one_out(works: list[Example], folds: int) -> list[list[Example]]:
    return [works[:n] + works[n + 1 :] for n in range(folds)]


def window(options: argparse.Namespace) -> None:
    count, epochs = (20, 20) if device().type == "cuda" else (1, 2)
    method = WindowCnn(epochs=epochs, patience=epochs)
    folds = leave_one_out(simulated_works(method, Scale(640), 20, 640), count)
    splits = [fair_split(fold, 0) for fold in folds]
    compare_training(method, baseline.window_network, folds, splits, options.baseline_folds)


def slices(options: argparse.Namespace) -> None:
    count, epochs = (4, 4) if device().type == "cuda" else (1, 1)
    method = Slices5(epochs=epochs, patience=epochs)
    folds = leave_one_out(simulated_works(method, Scale(25, "px/cm"), 12, 800), count)
    splits = [balance(fair_split(fold, 0), method.overlap)[0] for fold in folds]
    compare_training(method, partial(baseline.slices_network, 350), folds, splits, options.baseline_folds)


def compare_calls(title: str, plain: Callable[[], object], tuned: Callable[[], object]) -> None:
    slow, quick = (statistics.median(timeit.repeat(call, number=1, repeat=5)) for call in (plain, tuned))
    print(f"{title}: baseline {slow * 1e3:.1f} ms, pinxit {quick * 1e3:.1f} ms, {slow / quick:.1f} ×")


def scoring(options: argparse.Namespace) -> None:
    method, network = WindowCnn(epochs=1), baseline.window_network().to(device()).eval()
    model = method.fit(simulated_works(method, Scale(128), 2, 128), 0)
    tiles = method.prepare(simulated(640, 640, 0), Scale(640))
    title = "window-cnn, scoring one painting"
    compare_calls(title, lambda: baseline.score(network, tiles), lambda: method.predict(model, tiles))


def sieve(options: argparse.Namespace) -> None:
    picture = simulated(1325, 1925, 0)  # the Mona Lisa's size at 25 px per cm
    plain = partial(baseline.sift, picture.pixels, 350, 0.94)
    tuned = partial(sift, picture.pixels, picture.paint, 350, 0.94)
    compare_calls(f"sieve at 94% overlap (same tiles: {np.array_equal(plain(), tuned())})", plain, tuned)


def collection_works(method: WindowCnn, folder: Path, artist: str) -> list[Example]:
    """Not by the product's own steps, so that this too runs on a GPU machine that has only torch and OpenCV."""
    with (folder / "works.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["artist"]]
    images = [cv2.imread(str(folder / row["file"]), cv2.IMREAD_COLOR_RGB) for row in rows]
    extents = [Extent(image.shape[1], image.shape[0]) for image in images]
    scale, works = method.choose_scale(extents), []
    for row, image, extent in zip(rows, images, extents, strict=True):
        view = method.view(extent, scale)
        pixels = cv2.resize(image[view.box.slices], view.size, interpolation=cv2.INTER_AREA)
        tiles = method.prepare(Picture(pixels, np.ones(view.size, bool)), scale)
        works.append(Example(tiles, row["file"], row["artist"] == artist))
    return works


def accuracy(options: argparse.Namespace) -> None:
    method = WindowCnn()
    works = sorted(
        collection_works(method, options.collection, options.artist), key=lambda each: each.autograph
    )
    folds = [[work for n, work in enumerate(works) if n % 5 != fold] for fold in range(5)]
    truth = [work.autograph for work in works]
    print(f"window-cnn on {options.collection.name}, {len(works)} works held out in 5 folds: accuracy (AUC)")
    for seed in range(options.seeds):
        torch.manual_seed(seed)
        models = fit_all(method, folds, seed)
        networks = [
            baseline.train(
                baseline.window_network(), *datasets(fair_split(fold, seed), True), method.recipe()
            )
            for fold in folds
        ]
        plain = [baseline.score(networks[n % 5], work.tiles).mean() for n, work in enumerate(works)]
        tuned = [method.predict(models[n % 5], work.tiles).patches.mean() for n, work in enumerate(works)]
        plain_text, tuned_text = (
            f"{np.mean((np.array(scores) >= 0.5) == truth):.2f} ({roc_auc_score(truth, scores):.2f})"
            for scores in (plain, tuned)
        )
        print(f"  seed {seed}: baseline {plain_text}, pinxit {tuned_text}")


def main() -> None:
    rows = {row.__name__: row for row in (window, slices, scoring, sieve, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="+", choices=rows)
    parser.add_argument("--baseline-folds", type=int, default=2)
    parser.add_argument("--float32", action="store_true", help="train as on a CPU that has no bfloat16")
    parser.add_argument("--collection", type=Path, help="for accuracy: a folder with a works.csv")
    parser.add_argument("--artist")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if "accuracy" in options.rows and not (options.collection and options.artist):
        parser.error("accuracy needs --collection and --artist")
    if options.float32:
        torch.cpu._is_avx512_bf16_supported = lambda: False
    print(f"{device_name()}, {torch.get_num_threads()} threads, {precision()}, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TRITON_CACHE_DIR"] = empty
        for row in options.rows:
            rows[row](options)


if __name__ == "__main__":
    main()
