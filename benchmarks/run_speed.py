"""Whole commands, timed as a user starts them, with the Prefect server already up.

python -m benchmarks.run_speed study COLLECTION    against the backbones' bare forward passes
python -m benchmarks.run_speed many                1,000 simulated photographs against 100
python -m benchmarks.run_speed commands            every command, and the same from Python
python -m benchmarks.run_speed methods             every method
python -m benchmarks.run_speed giant               one 20,000 × 15,000 TIFF; give --store s3://BUCKET
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
import psutil
import pyvips
from PIL import Image
from pinxit.deployments.server import prefect_server

from benchmarks.bench import first_artist
from pinxit.demo.painter import paint
from pinxit.methods.dense_probe.features import dense_features
from pinxit.methods.dense_probe.method import details_at
from pinxit.methods.registry import METHODS
from pinxit.report.page import render_report
from pinxit.results import open_run
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently

HANDS = "master", "workshop"
SIZES = {"small": ((500, 375), 1), "large": ((1000, 750), 4)}  # as painted, and how many times enlarged
TRAINED = "window-cnn", "mobilenet", "slices-5", "slices-8"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # at the peak

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def timed(title: str, *command: object) -> Cost:
    with tempfile.TemporaryFile("w+") as said:
        started = perf_counter()
        process, peak = psutil.Popen([*map(str, command)], stdout=said, stderr=said), 0
        while process.poll() is None:  # a child's own record of its peak starts from this process's
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            sleep(0.02)
        cost = Cost(perf_counter() - started, peak / 1e6)
        if process.returncode:
            said.seek(0)
            sys.exit(said.read())
    print(f"{title}: {cost}", flush=True)
    return cost


def pinxit(title: str, *arguments: object) -> Cost:
    return timed(title, Path(sys.executable).with_name("pinxit"), *arguments)


def python(module: str, function: str, *arguments: object) -> Cost:
    """In a fresh process, so that it pays for its imports as a command does."""
    program = f"from pinxit.{module} import {function}; {function}(*{arguments!r})"
    return timed(f"{function}, from Python", sys.executable, "-c", program)


def placed(collection: Path, store: str) -> tuple[str, str]:
    """The address of the collection, copied to the store if there is one, and one for its results."""
    if not store:
        return str(collection), f"{collection}-results"
    source, target = open_store(collection), open_store(store).inside(collection.name)
    concurrently(lambda key: target.copy(source, key, key), source.list())
    return target.address, f"{target.address}-results"


def painted(folder: Path, count: int, size: tuple[int, int], enlarged: int = 1) -> Path:
    """That many reference works, and one questioned."""
    for seed in range(count + 1):
        hand = HANDS[seed % 2]
        file = folder / (hand if seed < count else "questioned") / f"{seed}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(paint(seed, hand, size)).resize([enlarged * n for n in size]).save(file, quality=90)
    return folder


def forward_seconds(results: str) -> float:
    """The networks alone, on noise in the shapes of a run's photographs, one after another, after a warm-up."""
    record, spent = open_run(results).record, []
    photographs = list(record.photographs.values())
    details = details_at(record.methods["dense-probe"].scale)
    for photograph in [photographs[0], *photographs]:
        shape = *(n // 8 for n in photograph.size[::-1]), 3
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        started = perf_counter()
        dense_features(pixels, details, (12, 12), "")
        spent.append(perf_counter() - started)
    return sum(spent[1:])


def study(folder: Path, options: argparse.Namespace) -> None:
    collection = shutil.copytree(options.collection, folder / "study", copy_function=shutil.copyfile)
    collection.chmod(0o755)
    address, out = placed(collection, options.store)
    run = "run", address, "--artist", first_artist(collection), "--out", out
    cold = pinxit("cold", *run)
    print(open_run(out).record.timings)
    unchanged, forward = pinxit("nothing changed", *run), forward_seconds(out)
    first, *rest = painted(folder / "added", 4, (1100, 900)).rglob("*.jpg")
    open_store(address).write(first.name, first.read_bytes())
    one_more = pinxit("one questioned work added", *run)
    for file in rest:
        open_store(address).write(file.name, file.read_bytes())
    pinxit("four more", *run)
    started = perf_counter()
    size = len(render_report(open_run(out)))
    print(f"report: {perf_counter() - started:.1f} s, {size / 1e6:.1f} MB")
    print(f"bare forward passes: {forward:.1f} s; cold is {cold.seconds / forward:.2f} times that")
    print(
        f"of a cold run: unchanged {unchanged.seconds / cold.seconds:.0%}, "
        f"one added {one_more.seconds / cold.seconds:.0%}"
    )


def many(folder: Path, options: argparse.Namespace) -> None:
    costs = []
    for count in (100, 1000):
        address, out = placed(painted(folder / str(count), count, (288, 240)), options.store)
        run = "run", address, "--artist", HANDS[0], "--out", out
        costs.append(pinxit(f"{count} photographs", *run))
        print(open_run(out).record.timings)
        pinxit("nothing changed", *run)
        pinxit("score", "score", out, f"{address}/questioned/{count}.jpg")
    print(
        f"{costs[1].seconds / costs[0].seconds:.1f} times the time, "
        f"{costs[1].megabytes / costs[0].megabytes:.2f} times the memory"
    )


def commands(folder: Path, options: argparse.Namespace) -> None:
    address, out = placed(painted(folder / "commands", 6, *SIZES[options.size]), options.store)
    common, questioned = (address, "--artist", HANDS[0], "--out", out), f"{address}/questioned/6.jpg"
    pinxit("check", "check", *common)
    pinxit("run", "run", *common)
    python("studying", "run_study", address, HANDS[0], [], f"{out}-python")
    pinxit("score", "score", out, questioned)
    python("scoring", "score", out, questioned)
    pinxit("report", "report", out, "--work", "6.jpg", "--out", folder / "one.html")
    pinxit("corroborate", "corroborate", *common)
    pinxit("sweep", "sweep", *common, "ridge", "--values", "0.02,0.2,2")
    pinxit("accept", "accept", out)
    pinxit("regress", "regress", out)
    pinxit("prune", "prune", out)


def methods(folder: Path, options: argparse.Namespace) -> None:
    """Two epochs and half overlap, or a CPU would need hours. What is left shows any cost but training's."""
    address, out = placed(painted(folder / "methods", 6, *SIZES[options.size]), options.store)
    quick = [f"--set={name}.{setting}" for name in TRAINED for setting in ("epochs=2", "overlap=0.5")]
    for name in METHODS:
        pinxit(name, "run", address, "--artist", HANDS[0], "--out", f"{out}/{name}", "--method", name, *quick)
        print(open_run(f"{out}/{name}").record.timings)


def giant(folder: Path, options: argparse.Namespace) -> None:
    address, out = placed(painted(folder / "giant", 4, (1500, 1300)), options.store)
    run = "run", address, "--artist", HANDS[0], "--out", out
    pinxit("the other works", *run)
    idle = pinxit("idle: nothing to compute", *run)
    picture = pyvips.Image.new_from_array(paint(99, HANDS[0], (1000, 750)), interpretation="srgb")
    picture.colourspace("rgb16").resize(20).tiffsave(str(folder / "giant.tif"))
    open_store(address).copy(open_store(folder), "giant.tif", "questioned/giant.tif")
    cost = pinxit("with the TIFF added", *run)
    print(open_run(out).record.timings)
    print(f"{cost.megabytes - idle.megabytes:,.0f} MB beyond the idle process")


def main() -> None:
    rows = {row.__name__: row for row in (study, many, commands, methods, giant)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("row", choices=rows)
    parser.add_argument("collection", nargs="?", type=Path)
    parser.add_argument("--size", choices=SIZES, default="small", help="of photographs: 500 or 4,000 px")
    parser.add_argument("--store", default="", help="an empty s3:// prefix, to work there instead of on disk")
    parser.add_argument("--keep", type=Path, help="an empty folder to work in, which is left to look at")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, prefect_server():
        rows[options.row](options.keep or Path(folder), options)


if __name__ == "__main__":
    main()
