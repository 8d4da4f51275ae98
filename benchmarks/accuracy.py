"""Held-out error of any methods on any collections, with its uncertainty and its cost.

python -m benchmarks.accuracy COLLECTION[=ARTIST]... [--method NAME]... [--folds K] [--set NAME=VALUE]...
"""

import argparse
from pathlib import Path
from time import monotonic

import numpy as np

from benchmarks.features import tiled
from pinxit.cache.stage import in_threads
from pinxit.evidence.metrics import measure_works
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.stages.aggregate import held_out_scores
from pinxit.stages.predict import plan_predictions
from pinxit.stages.train import held_out_folds, plan_training
from pinxit.training.device import device_name


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("collections", nargs="+")
    arguments.add_argument("--method", action="append", dest="methods")
    arguments.add_argument("--folds", type=int)
    arguments.add_argument("--set", action="append", default=[], dest="settings")
    options = arguments.parse_args()
    for method in options.methods or [DEFAULT_METHOD]:
        errors, variances = [], []
        for given in options.collections:
            (collection, _, artist), started = given.partition("="), monotonic()
            study = tiled(
                Path(collection), artist, method=method, folds=options.folds, settings=options.settings
            )
            study = study.references_only()
            # The folds alone: the models behind intervals do not change a score.
            models = in_threads(plan_training(study, held_out_folds(study)))
            scores = held_out_scores(in_threads(plan_predictions(study, models)))
            works = measure_works(scores["autograph"].to_numpy(), scores["score"])
            errors.append(error := 1 - works["accuracy"])
            variances.append(error * (1 - error) / works["count"])
            high, low = 1 - np.array(works["intervals"]["accuracy"])
            print(
                f"{method} {Path(collection).name}: error {error:.1%} ({low:.0%} to {high:.0%}) of {works['count']}, "
                f"AUC {works['auc']:.3f}, scale {study.scale.step:g}, {monotonic() - started:.0f} s on {device_name()}",
                flush=True,
            )
        print(
            f"{method} mean: error {np.mean(errors):.1%} ± {np.sqrt(np.sum(variances)) / len(errors):.1%} (1 s.e.)"
        )


if __name__ == "__main__":
    main()
