"""Whether the intervals cover and the verdicts hold back, on reference collections.

python -m benchmarks.certainty COLLECTION... [--method NAME] [--row NAME]... [--sets N]
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, open_bench, parser
from pinxit.evidence.calibration import Judgement
from pinxit.geometry import Box
from pinxit.methods.registry import DEFAULT_METHOD

HEAD = 0.25  # of the side of a square with the picture's area
Outcome = tuple[Judgement, bool]  # with whether the work is the artist's


def outcomes(bench: Bench, role_is_reference: bool) -> dict[str, Outcome]:
    (panel, subjects), truth = bench.panel(), bench.truth()
    files = [entry.file for entry in bench.audited.entries if entry.is_reference == role_is_reference]
    return {file: (panel.judge(subjects[file]), truth[file]) for file in files if file in subjects}


def tally(judged: Iterable[Outcome]) -> str:
    counts = Counter(
        "held" if j.verdict == "inconclusive" else (j.verdict == "consistent") == ours for j, ours in judged
    )
    decided = counts[True] + counts[False]
    wrong = f"{counts[False]} wrong ({counts[False] / max(decided, 1):.1%} of those)"
    return f"{decided / counts.total():.1%} of {counts.total()} decided, {wrong}"


def coverage(bench: Bench, size: int, sets: int) -> tuple[float, float]:
    """How often an interval holds the work's mean score over sets, and its width over the ideal.

    Sets drawn from one collection share works, so their scores lie closer than those of fresh sets would,
    by the finite-population factor. Departures from the mean are stretched by it, which makes the test harder.
    """
    by_file = defaultdict(list)
    for subset in bench.subsets(size, size, sets):
        for file, (judgement, _) in outcomes(subset, False).items():
            by_file[file].append((judgement.score, judgement.low, judgement.high))
    stretch = 1 / np.sqrt(1 - size / (len(bench.tiled.labels) / 2))
    held, widths, ideals = [], [], []
    for score, low, high in (np.transpose(rows) for rows in by_file.values() if len(rows) >= 4):
        # A mean of few scores also lies nearer to each of them than the true mean does.
        departure = (score - score.mean()) * stretch * np.sqrt(len(score) / (len(score) - 1))
        target = np.clip(score - departure, 0, 1)
        held += list((low <= target) & (target <= high))
        widths.append(np.mean(high - low))
        ideals.append(3.92 * np.sqrt(np.mean(departure**2)))
    return float(np.mean(held)), float(np.mean(widths) / np.mean(ideals))


def heads(bench: Bench) -> list[Outcome]:
    """Three head-sized regions at random places in each autograph work."""
    rng, entries = np.random.default_rng(0), []
    for entry in bench.audited.entries:
        width, height = bench.audited.photographs[entry.file].size
        side = round(HEAD * np.sqrt(width * height))
        boxes = [
            Box(int(rng.integers(width - side)), int(rng.integers(height - side)), side, side)
            for _ in range(3)
        ]
        entries.append(
            replace(
                entry, regions={f"head {n}": box for n, box in enumerate(boxes) if entry.role == "autograph"}
            )
        )
    panel, subjects = bench.recast(entries, bench.audited.study.seed).panel()
    return [
        (panel.judge(subjects[e.file], region), True)
        for e in entries
        if e.file in subjects
        for region in e.regions
    ]


def shuffled(bench: Bench, seed: int) -> list[Outcome]:
    references = bench.audited.references
    others = [references[index] for index in np.random.default_rng(seed).permutation(len(references))]
    entries = [
        replace(entry, artist=other.artist, role=other.role)
        for entry, other in zip(references, others, strict=True)
    ]
    return list(outcomes(bench.recast(entries, seed), True).values())


def coverage_line(figures: Sequence[tuple[float, float]]) -> str:
    held, width = np.mean(figures, axis=0)
    return f"{held:.1%} held, {width:.2f} times the ideal width"


def measure(row: str, bench: Bench, sets: int) -> list:
    kind, _, sizes = row.partition("-")
    if kind == "coverage":
        return [coverage(bench, int(sizes), sets)]
    if kind == "trained":
        subsets = bench.subsets(*map(int, sizes.split("+")), sets)
        return [outcome for subset in subsets for outcome in outcomes(subset, False).values()]
    if kind == "shuffled":
        return [outcome for seed in range(3) for outcome in shuffled(bench, seed)]
    return heads(bench) if kind == "heads" else list(outcomes(bench, True).values())


def report(row: str, benches: Sequence[Bench], sets: int) -> None:
    line, pooled = coverage_line if row.startswith("coverage") else tally, []
    for bench in benches:
        found = measure(row, bench, sets)
        pooled += found
        print(f"{row} {Path(bench.audited.study.collection).name}: {line(found)}", flush=True)
    print(f"{row} all: {line(pooled)}", flush=True)


def main() -> None:
    rows = ["verdicts", "heads", "shuffled", "coverage-5", "coverage-20"]
    rows += ["trained-4+2", "trained-4+20", "trained-8+8", "trained-20+20"]
    arguments = parser(__doc__)
    arguments.add_argument("collections", nargs="+", type=Path)
    arguments.add_argument("--method", default=DEFAULT_METHOD)
    arguments.add_argument("--row", action="append", dest="rows", choices=rows)
    arguments.add_argument("--sets", type=int, default=16, help="random reference sets of each size")
    options = arguments.parse_args()
    benches = [open_bench(collection, options.method, options) for collection in options.collections]
    for row in options.rows or rows:
        report(row, benches, options.sets)


if __name__ == "__main__":
    main()
