"""Held-out error of any methods on any collections, with its uncertainty and its cost.

python -m benchmarks.accuracy COLLECTION[=ARTIST]... [--method NAME]... [--folds K] [--few SETS]
"""

from pathlib import Path
from time import monotonic

import numpy as np

from benchmarks.bench import Bench, open_bench, parser
from pinxit.evidence.metrics import MIDPOINT, measure_works
from pinxit.evidence.splits import final
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.stages.aggregate import held_out_scores
from pinxit.stages.train import held_out_folds
from pinxit.training.device import device_name

FEW = 5


def held_out(bench: Bench) -> dict:
    """The folds alone: the models behind intervals and verdicts do not change a score."""
    works = held_out_scores(bench.predicted(held_out_folds(bench.tiled)))
    return measure_works(works["autograph"].to_numpy(), works["score"])


def few_works(bench: Bench, sets: int) -> list[float]:
    """For each random set of 5 + 5, the accuracy on the rest."""
    truth = bench.truth()
    trials = [subset.predicted([final(0)]) for subset in bench.subsets(FEW, FEW, sets)]
    return [
        float(np.mean([(r.score() >= MIDPOINT) == truth[file] for file, r in t.predictions.items()]))
        for t in trials
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("collections", nargs="+")
    arguments.add_argument("--method", action="append", dest="methods")
    arguments.add_argument(
        "--few", type=int, default=0, metavar="SETS", help="also train on this many sets of 5 + 5"
    )
    options = arguments.parse_args()
    for method in options.methods or [DEFAULT_METHOD]:
        errors, variances, few = [], [], []
        for given in options.collections:
            collection, _, artist = given.partition("=")
            started = monotonic()
            bench = open_bench(Path(collection), method, options, artist)
            works = held_out(bench)
            seconds, error = monotonic() - started, 1 - works["accuracy"]
            high, low = 1 - np.array(works["intervals"]["accuracy"])
            errors.append(error)
            variances.append(error * (1 - error) / works["count"])
            line = f"{method} {Path(collection).name}: error {error:.1%} ({low:.0%} to {high:.0%}) of {works['count']}"
            line += f", AUC {works['auc']:.3f}, scale {bench.tiled.scale.step:g}, {seconds:.0f} s on {device_name()}"
            if options.few:
                few.append(few_works(bench, options.few))
                line += f"; on 5 + 5, accuracy {np.mean(few[-1]):.3f}"
            print(line, flush=True)
        line = f"{method} mean: error {np.mean(errors):.1%} ± {np.sqrt(np.sum(variances)) / len(errors):.1%} (1 s.e.)"
        if options.few:
            spread = np.sqrt(np.var(few, axis=1, ddof=1).sum() / options.few) / len(few)
            line += f"; on 5 + 5, accuracy {np.mean(few):.3f} ± {spread:.3f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
