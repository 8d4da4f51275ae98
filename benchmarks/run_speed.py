"""Whole commands, timed as a user starts them, with the Prefect server already up.

python -m benchmarks.run_speed study COLLECTION    cold, unchanged, with a work added, and `score`
python -m benchmarks.run_speed many COLLECTION     a tenth of it, all of it, and each with works added
python -m benchmarks.run_speed commands            every command, and the same from Python
python -m benchmarks.run_speed methods             every method
python -m benchmarks.run_speed giant               one 20,000 × 15,000 TIFF; give --store s3://BUCKET

--beside names another release's `pinxit`, which then does the same. PREFECT_API_URL can name a server.
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from time import perf_counter, sleep

import psutil
import pyvips
from PIL import Image
from pinxit.deployments.server import prefect_server

from pinxit.demo.painter import paint
from pinxit.methods.registry import METHODS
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


@dataclass
class Release:
    """An installed `pinxit` command, and what each thing that it has done has cost."""

    command: Path
    costs: dict[str, Cost] = field(default_factory=dict)

    def __call__(self, title: str, *arguments: object) -> Cost:
        self.costs[title] = timed(title, self.command, *arguments)
        return self.costs[title]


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


def study(pinxit: Release, folder: Path, options: argparse.Namespace) -> None:
    collection = shutil.copytree(options.collection, folder / "study", copy_function=shutil.copyfile)
    collection.chmod(0o755)
    address, out = placed(collection, options.store)
    *asked, added = painted(folder / "added", 5, (900, 700)).rglob("*.jpg")
    for file in asked:
        open_store(address).write(file.name, file.read_bytes())
    artist = (collection / "works.csv").read_text("utf-8-sig").splitlines()[1].split(",")[1]
    run = "run", address, "--artist", artist, "--out", out
    pinxit("cold", *run)
    print(open_run(out).record.timings)
    pinxit("nothing changed", *run)
    pinxit("score, one photograph", "score", out, added)
    open_store(address).write(added.name, added.read_bytes())
    pinxit("one questioned work added", *run)
    print(open_run(out).record.timings)


def quartered(collection: Path, folder: Path) -> Path:
    """A collection with four times the works: each quarter of each picture, enlarged to the picture's size."""
    folder.mkdir()
    rows = ["file,artist"]
    for row in (collection / "works.csv").read_text("utf-8-sig").splitlines()[1:]:
        file, artist = row.split(",")[:2]
        picture = Image.open(collection / file).convert("RGB")
        across, down = picture.width // 2, picture.height // 2
        for left, top in product((0, across), (0, down)):
            quarter = picture.resize(picture.size, box=(left, top, left + across, top + down))
            quarter.save(folder / (name := f"{len(rows)}.jpg"), quality=90)
            rows.append(f"{name},{artist}")
    (folder / "works.csv").write_text("\n".join(rows), "utf-8")
    return folder


def many(pinxit: Release, folder: Path, options: argparse.Namespace) -> None:
    source = quartered(options.collection, folder / "quarters") if options.quartered else options.collection
    header, *rows = (source / "works.csv").read_text("utf-8-sig").splitlines()
    works, colds = min(options.works, len(rows) - 2), []
    for count in (works // 10, works):
        (collection := folder / str(count)).mkdir()
        address, out = placed(collection, options.store)
        run = "run", address, "--artist", rows[0].split(",")[1], "--out", out
        for title, start, end, listed in (
            ("cold", 0, count, count),
            ("one reference work added", count, count + 1, count + 1),
            ("one questioned work added", count + 1, count + 2, count + 1),
        ):
            for file in (row.split(",")[0] for row in rows[start:end]):
                open_store(address).write(file, (source / file).read_bytes(), flush=False)
            open_store(address).write("works.csv", "\n".join([header, *rows[:listed]]).encode())
            pinxit(f"{count} works, {title}", *run)
            print(open_run(out).record.timings)
        colds.append(pinxit.costs[f"{count} works, cold"])
    print(
        f"{colds[1].seconds / colds[0].seconds:.1f} times the time, "
        f"{colds[1].megabytes / colds[0].megabytes:.2f} times the memory"
    )


def commands(pinxit: Release, folder: Path, options: argparse.Namespace) -> None:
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


def methods(pinxit: Release, folder: Path, options: argparse.Namespace) -> None:
    """Two epochs and half overlap, or a CPU would need hours. What is left shows any cost but training's."""
    address, out = placed(painted(folder / "methods", 6, *SIZES[options.size]), options.store)
    quick = [f"--set={name}.{setting}" for name in TRAINED for setting in ("epochs=2", "overlap=0.5")]
    for name in METHODS:
        pinxit(name, "run", address, "--artist", HANDS[0], "--out", f"{out}/{name}", "--method", name, *quick)
        print(open_run(f"{out}/{name}").record.timings)


def giant(pinxit: Release, folder: Path, options: argparse.Namespace) -> None:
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
    parser.add_argument("--works", type=int, default=9_998, help="the most, for `many`, before it adds two")
    parser.add_argument("--quartered", action="store_true", help="for `many`: make four works of each")
    parser.add_argument("--beside", type=Path, help="another release's `pinxit`")
    options = parser.parse_args()
    ours, *others = map(Release, filter(None, [Path(sys.executable).with_name("pinxit"), options.beside]))
    with tempfile.TemporaryDirectory() as temporary, prefect_server():
        for number, release in enumerate([ours, *others]):
            print(release.command)
            (folder := (options.keep or Path(temporary)) / str(number)).mkdir(parents=True)
            store = options.store and f"{options.store}/{number}"
            rows[options.row](release, folder, argparse.Namespace(**vars(options) | {"store": store}))
    for other in others:
        for title, cost in other.costs.items():
            print(f"{title}: {ours.costs[title].seconds / cost.seconds:.2f} of the other release's time")


if __name__ == "__main__":
    main()
