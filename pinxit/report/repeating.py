"""What is needed to repeat a run: its command, and the facts of its methods paragraph."""

import shlex
from collections import Counter
from dataclasses import dataclass

from pinxit.runs.manifest import Manifest

SCORES_THE_WHOLE = "resnet-svm"  # its score is no mean of patches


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
            name == SCORES_THE_WHOLE,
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
