"""Whether dense-probe's verdicts, likelihood ratios and intervals are as sure as they should be, and no surer.

python -m benchmarks.certainty PAINTINGS ROW... [--draws N]

The rows are the functions below. No photograph is altered here, so the test of survival is left out.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.bench import FIVE, NEAR_HANDS, by_artist, cllr, draw, recast, tally
from benchmarks.features import beside, tiled
from pinxit.evidence.likelihood import THRESHOLD
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.vetting import doubtful_works
from pinxit.geometry import Box, Outline

study = cache(tiled)


def verdicts(paintings: Path, draws: int) -> None:
    """The five collections, each work left out."""
    pooled, errors = [], []
    for name in FIVE:
        collection = study(paintings / name)
        judged = [
            (each, e.role == "autograph")
            for e, each in recast(collection, collection.audited.entries).judged(True)
        ]
        errors.append(np.mean([(each.score >= MIDPOINT) != ours for each, ours in judged]))
        reasons = Counter(each.reasons[0].kind for each, _ in judged if each.verdict == "inconclusive")
        print(f"{name}: error {errors[-1]:.1%}; {tally(judged)}; held back as {dict(reasons)}", flush=True)
        pooled += judged
    print(f"The five: error {np.mean(errors):.1%}; {tally(pooled)}")


def copies(paintings: Path, draws: int) -> None:
    """Cézanne, with so many replicas among the references. Each autograph work is left out in turn."""
    collection = study(paintings / "cezanne")
    entries = [entry for entry in collection.audited.entries if entry.file in collection.tiles]
    replicas = [entry for entry in entries if entry.relation and entry.is_reference]
    for count in (0, 2, 5, 10, 20):
        found = defaultdict(Counter)
        for seed in range(draws if count else 1):
            drawn = draw({"": [], "replicas": replicas}, {"": 0, "replicas": count}, seed)
            trial = recast(collection, [entry for entry in entries if entry not in replicas] + drawn, seed)
            for entry, each in trial.judged(False):
                found["replicas" if entry.relation == "copy" else "generated"][each.verdict] += 1
            found["autograph"].update(each.verdict for e, each in trial.judged(True) if e.role == "autograph")
        for kind, counts in found.items():
            shares = ", ".join(
                f"{counts[verdict] / counts.total():.0%} {verdict}" for verdict in sorted(counts)
            )
            print(f"{count} replicas among the references; {kind}: {shares}", flush=True)


def strangers(paintings: Path, draws: int) -> None:
    """Works by unrelated painters, put to each of the five collections."""
    found, files = Counter(), [f"images/{path.name}" for path in sorted(paintings.glob("strangers/images/*"))]
    for name in FIVE:
        collection = beside(study(paintings / name), paintings / "strangers", files)
        own = Counter(
            each.verdict for _, each in recast(collection, collection.audited.entries).judged(False)
        )
        print(f"Strangers to {name}: {dict(own)}", flush=True)
        found += own
    print(
        f"Strangers: {1 - found['inconclusive'] / found.total():.1%} of {found.total()} get a verdict,",
        f"{(found['resembles'] + found['consistent']) / found.total():.1%} on the artist's side",
    )


def twice(paintings: Path, draws: int) -> None:
    """Two reproductions of each of some van Goghs."""
    files = [f"images/{path.name}" for path in sorted(paintings.glob("van-gogh-twice/images/*"))]
    collection = beside(study(paintings / "van-gogh"), paintings / "van-gogh-twice", files)
    sides = {
        e.key: each.score >= MIDPOINT
        for e, each in recast(collection, collection.audited.entries).judged(False)
    }
    apart = [
        sides[a] != sides[b] for a, b in zip(files[::2], files[1::2], strict=True) if {a, b} <= sides.keys()
    ]
    print(f"{sum(apart)} of {len(apart)} pairs lie on opposite sides of 0.5")


def _pairs(paintings: Path, size: int, draws: int, shuffle: bool = False):
    """For each pair of near hands: its collection, its names, and each draw's judgements with their truth."""
    for name in NEAR_HANDS:
        works = by_artist(collection := study(paintings / name))
        for pair in combinations(works, 2):
            trials = []
            for seed in range(draws):
                sides = {painter: works[painter] for painter in pair}
                if shuffle:
                    both = np.random.default_rng(seed).permutation(
                        np.array(works[pair[0]] + works[pair[1]], object)
                    )
                    sides = {p: [replace(e, artist=p) for e in both[n::2]] for n, p in enumerate(pair)}
                judged = recast(collection, draw(sides, dict.fromkeys(pair, size), seed), seed).judged(False)
                trials.append([(each, entry.artist == pair[0]) for entry, each in judged])
            yield name, pair, trials


def ratios(paintings: Path, draws: int) -> None:
    """Every pair of near hands. A ratio that is withheld counts as 1."""
    for size in (5, 8, 20):
        costs, outcomes = {}, defaultdict(list)
        for name, pair, trials in _pairs(paintings, size, draws):
            costs[pair] = np.mean(
                [cllr([each.ratio or 1 for each, _ in t], [ours for _, ours in t]) for t in trials]
            )
            outcomes[name] += [outcome for trial in trials for outcome in trial]
        worst = max(costs, key=costs.get)
        print(
            f"{size} + {size}: Cllr {np.mean([*costs.values()]):.3f}; worst {costs[worst]:.3f} ({' and '.join(worst)})"
        )
        pooled = [outcome for some in outcomes.values() for outcome in some]
        print(f"  {tally(pooled)}; antwerp: {tally(outcomes['antwerp'])}")
        print(
            f"  withheld as {dict(Counter(each.reasons[0].kind for each, _ in pooled if not each.ratio))}",
            flush=True,
        )


def shuffled(paintings: Path, draws: int) -> None:
    """The same, with the labels shuffled."""
    for size in (8, 20):
        found = [
            each.ratio or 1
            for *_, trials in _pairs(paintings, size, draws, True)
            for t in trials
            for each, _ in t
        ]
        beyond = np.mean(np.abs(np.log(found)) >= np.log(THRESHOLD))
        print(
            f"Shuffled, {size} + {size}: {beyond:.2%} of {len(found)} ratios are beyond {THRESHOLD}",
            flush=True,
        )


def planted(paintings: Path, draws: int) -> None:
    """Two comparative works of each of the five collections, labelled as autograph."""
    named, alarms = [], []
    for name, seed in ((name, seed) for name in FIVE for seed in range(draws)):
        collection = study(paintings / name)
        theirs = sorted({entry.work for entry in collection.references if entry.role == "comparative"})
        wrong = set(np.random.default_rng(seed).choice(theirs, 2, replace=False))
        entries = [replace(e, role="autograph") if e.work in wrong else e for e in collection.audited.entries]
        doubtful = doubtful_works(recast(collection, entries, seed).calibrated[0]).works
        named.append(len(doubtful & wrong))
        alarms.append(len(doubtful - wrong))
    print(
        f"{5 * np.mean(named):.1f} of 10 named, with {np.mean(alarms):.1f} false alarms a study (at most {max(alarms)})"
    )


def coverage(paintings: Path, draws: int) -> None:
    """How often an interval holds the mean score over reference sets, for whole works and for a ninth of each.

    Sets drawn from one collection share works, so their scores lie closer than those of fresh sets would,
    by the finite-population factor. Departures from the mean are stretched by it, which makes the test harder.
    """
    for size in (5, 20):
        held = defaultdict(list)
        for name in FIVE:
            collection, found = study(paintings / name), defaultdict(list)
            sides = {role: [] for role in ("autograph", "comparative")}
            for entry in collection.references:
                width, height = collection.audited.photographs[entry.file].size
                ninth = Outline.of(Box(width // 3, height // 4, width // 3, height // 3))
                sides[entry.role].append(replace(entry, regions={"ninth": ninth}))
            sample = {entry.file for entry in collection.references[::3]}
            for seed in range(draws):
                entries = [
                    e
                    for e in draw(sides, dict.fromkeys(sides, size), seed)
                    if e.is_reference or e.file in sample
                ]
                calibration, queries = recast(
                    collection, entries, seed, False, halves=True, maps=True
                ).calibrated
                for file, region in (
                    (e.file, r) for e in entries if not e.is_reference for r in ("", "ninth")
                ):
                    if (
                        file in queries
                        and (each := calibration.judge(queries[file], region)).score is not None
                    ):
                        found[file, region].append((each.score, each.low, each.high))
            stretch = 1 / np.sqrt(1 - size / len(sides["autograph"]))
            for (_, region), rows in found.items():
                if len(rows) >= 3:
                    score, low, high = np.transpose(rows)
                    # A mean of few scores also lies nearer to each of them than the true mean does.
                    departure = (score - score.mean()) * stretch * np.sqrt(len(score) / (len(score) - 1))
                    target = np.clip(score - departure, 0, 1)
                    held[region] += list((low <= target) & (target <= high))
        print(
            f"{size} + {size}: held for {np.mean(held['']):.1%} of works, {np.mean(held['ninth']):.1%} of ninths",
            flush=True,
        )


def main() -> None:
    rows = {
        row.__name__: row for row in (verdicts, copies, strangers, twice, ratios, shuffled, planted, coverage)
    }
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("paintings", type=Path)
    arguments.add_argument("rows", nargs="+", choices=rows)
    arguments.add_argument("--draws", type=int, default=10)
    options = arguments.parse_args()
    for row in options.rows:
        rows[row](options.paintings, options.draws)


if __name__ == "__main__":
    main()
