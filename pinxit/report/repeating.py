"""What is needed to repeat a run: its commands, and the facts of its methods paragraph."""

import shlex
from collections import Counter
from dataclasses import dataclass

from pinxit.results import Run
from pinxit.runs.environment import REQUIREMENTS
from pinxit.runs.manifest import Manifest

# The format since which its score is no mean of patches.
SCORES_THE_WHOLE = {"resnet-svm": 1, "dense-probe": 2}


@dataclass(frozen=True)
class Procedure:
    """What one method really did, which is not always what the settings asked for."""

    settings: dict[str, object]
    folds: int
    leaves_one_out: bool
    halves: int
    follows_paper: bool
    scores_the_whole: bool


def procedures(record: Manifest) -> dict[str, Procedure]:
    made = {}
    for name, method in record.methods.items():
        kinds, given = Counter(split.kind for split in method.splits), record.settings.methods[name]
        made[name] = Procedure(
            # The weights are named by their hash, and not by where they lay.
            {key: value for key, value in given.items() if key != "weights" and value not in ("", None)},
            kinds["fold"],
            all(len(split.unseen) == 1 for split in method.splits if split.kind == "fold"),
            kinds["half"],
            given.get("protocol") == "paper",
            name in SCORES_THE_WHOLE and record.format >= SCORES_THE_WHOLE[name],
        )
    return made


def command(record: Manifest, with_address: bool) -> list[list[str]]:
    """Lines of options, quoted for a shell. Every setting is spelled out, since defaults may change."""
    study = record.settings
    collection = study.collection if with_address else "COLLECTION"
    lines = [[("pinxit", "run", collection), ("--artist", study.artist), ("--seed", study.seed)]]
    lines[0] += [("--folds", study.folds)] if study.folds else []
    for name, procedure in procedures(record).items():
        lines.append(
            [("--method", name), *(("--set", f"{name}.{k}={v}") for k, v in procedure.settings.items())]
        )
    return [[shlex.join(map(str, option)) for option in line] for line in lines]


def steps(run: Run, with_address: bool) -> list[str]:
    """Commands that rebuild the run's environment, and verify the run in it."""
    record = run.record
    collection, results = (
        (record.settings.collection, record.settings.out) if with_address else ("COLLECTION", "RESULTS")
    )
    folder, python = f"{results}/runs/{record.id}", record.versions["python"].rpartition(".")[0]
    pins, lines = f"{folder}/{REQUIREMENTS}", [[f"python{python}", "-m", "venv", "again"]]
    if pins.startswith("s3://"):
        lines.append(["aws", "s3", "cp", pins, "."])
        pins = REQUIREMENTS
    lines += [
        ["again/bin/pip", "install", "--no-deps", "-r", pins, "./pinxit"],
        ["again/bin/pinxit", "verify", folder, "--collection", collection],
    ]
    return [shlex.join(line) for line in lines]
