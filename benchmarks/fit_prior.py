"""Fit the constants on which dense-probe's small studies lean, on the most confusable pairs of `painters`.

python -m benchmarks.fit_prior PAINTINGS
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.bench import by_artist, cllr, draw, recast
from benchmarks.confusable import confusable_pairs
from benchmarks.features import entries_of, tiled
from pinxit.evidence.predictions import ALL
from pinxit.methods.method import Prior

PAIRS, DRAWS, SIZES = 20, 3, (4, 6, 9, 13)
HARDEST = 0.5  # the share of the pairs that is fitted on


def studies(paintings: Path) -> list[list[tuple]]:
    """For each pair, each study's two sides, its other works' outputs, and whether each is the first painter's."""
    pairs = confusable_pairs(paintings / "painters", PAIRS)
    files = {e.file for e in entries_of(paintings / "painters") if any(e.artist in pair for pair in pairs)}
    works, found = by_artist(collection := tiled(paintings / "painters", pairs[0][0], files)), []
    for pair in pairs:
        found.append([])
        for size, seed in ((size, seed) for size in SIZES for seed in range(DRAWS)):
            entries = draw({name: works[name] for name in pair}, dict.fromkeys(pair, size), seed)
            calibration, queries = recast(collection, entries, seed, levelled=False).calibrated
            tested = [entry for entry in entries if not entry.is_reference]
            sides = calibration.references.sides(ALL, np.ones(2 * size, bool))
            outputs = [queries[entry.file].predictions.output() for entry in tested]
            found[-1].append((sides, outputs, [entry.artist == pair[0] for entry in tested]))
    return found


def cost(prior: Prior, some: list[tuple]) -> float:
    return float(
        np.mean([cllr([sides.ratio(x, prior) for x in outputs], ours) for sides, outputs, ours in some])
    )


def fit(by_pair: list[list[tuple]]) -> Prior:
    ranked = sorted(by_pair, key=lambda some: -cost(Prior(), some))
    hardest = [study for some in ranked[: round(HARDEST * len(ranked))] for study in some]
    start = np.log([1, 4, 1, 4, 2])

    def penalised(logs: np.ndarray) -> float:  # a little, so that what the studies leave open stays moderate
        return cost(Prior(*np.exp(logs)), hardest) + 0.002 * ((logs - start) ** 2).sum()

    prior = Prior(
        *np.exp(minimize(penalised, start, method="L-BFGS-B", options={"eps": 0.01, "maxiter": 15}).x)
        .round(2)
        .tolist()
    )
    print(
        f"Cllr on the hardest pairs: {cost(prior, hardest):.3f}, and with no prior {cost(Prior(), hardest):.3f}"
    )
    return prior


if __name__ == "__main__":
    print(fit(studies(Path(sys.argv[1]))))
