"""Try one setting at several values, on the same folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pinxit.drawing.plots import sweep_plot
from pinxit.errors import BadInput
from pinxit.evidence.metrics import MIDPOINT, measure_works
from pinxit.evidence.splits import Split, folds
from pinxit.results import as_csv, as_json
from pinxit.settings.request import Request
from pinxit.settings.study import Study, read_study
from pinxit.settings.study_file import setting_name
from pinxit.stages.audit import AuditedCollection
from pinxit.storage.addresses import open_store

PAPERS_VALUES = {
    "overlap": ["0", "0.25", "0.5", "0.65", "0.8", "0.9", "0.95"],
    "tile": [str(size) for size in range(100, 651, 50)],
}


@dataclass(frozen=True)
class Swept:
    table: pl.DataFrame  # a row for each value
    conclusion: str
    address: str


def read_variants(request: Request, setting: str, values: Sequence[str]) -> tuple[str, dict[str, Study]]:
    """The setting's full name, and the study at each value. A bare name is a setting of the study's one method."""
    method, _, name = setting_name(setting).rpartition(".")
    if not method:
        method, *others = request.methods or read_study(request).methods
        if others:
            raise BadInput(f"A sweep takes one method. Name the setting in full, as {method}.{name}.")
    values = list(dict.fromkeys(values or PAPERS_VALUES.get(name, [])))
    if len(values) < 2:
        raise BadInput(f"Give at least two values of {name} to try, as in --values 1,2,4.")
    return f"{method}.{name}", {
        value: read_study(
            request.model_copy(
                update={"methods": [method], "settings": [*request.settings, f"{method}.{name}={value}"]}
            )
        )
        for value in values
    }


def picked_without_each_fold(tried: Sequence[pl.DataFrame], splits: Sequence[Split]) -> float:
    """The accuracy when each fold is scored at the value that did best on the other folds. Ties share it."""
    rights = [
        works.select("work", right=(pl.col("score") >= MIDPOINT) == pl.col("autograph")) for works in tried
    ]
    outcomes = []
    for split in splits:
        inside = pl.col("work").is_in(list(split.unseen))
        elsewhere = np.array([works.filter(~inside)["right"].mean() or 0 for works in rights])
        picked = [
            works.filter(inside)
            for works, accuracy in zip(rights, elsewhere, strict=True)
            if accuracy == elsewhere.max()
        ]
        outcomes += pl.concat(picked).group_by("work").mean()["right"].to_list()
    return float(np.mean(outcomes))


def publish_sweep(
    setting: str,
    tried: dict[str, pl.DataFrame | BadInput],
    study: Study,
    audited: AuditedCollection,
    run_id: str,
) -> Swept:
    scored = {value: works for value, works in tried.items() if isinstance(works, pl.DataFrame)}
    if not scored:
        raise BadInput(
            *(
                f"At {setting}={value}: {problem.args[0]}"
                for value, problem in tried.items()
                if isinstance(problem, BadInput)
            )
        )
    rows = []
    for value, works in tried.items():
        if isinstance(works, BadInput):
            rows.append({"value": value, "note": works.args[0]})
        else:
            metrics = measure_works(works["autograph"].to_numpy(), works["score"])
            low, high = metrics["intervals"]["accuracy"]
            rows.append(
                {
                    "value": value,
                    "works": len(works),
                    "accuracy": metrics["accuracy"],
                    "ci_low": low,
                    "ci_high": high,
                    "auc": metrics["auc"],
                }
            )
    schema = {
        "value": pl.String,
        "works": pl.Int64,
        **dict.fromkeys(["accuracy", "ci_low", "ci_high", "auc"], pl.Float64),
        "note": pl.String,
    }
    table = pl.DataFrame(rows, schema)
    best = table.sort("accuracy", "auc", descending=True, nulls_last=True, maintain_order=True).row(
        0, named=True
    )
    fairer = picked_without_each_fold(
        list(scored.values()), folds(audited.labels, study.folds, study.seed, audited.designs)
    )
    larger_side = max(Counter(audited.labels.values()).values()) / len(audited.labels)
    conclusion = (
        f"{setting}={best['value']} did best, with {best['accuracy']:.0%} of works right. That figure is flattered by "
        f"having been picked. Picking for each fold from the other folds' results gives {fairer:.0%}, which is "
        "fairer, though not fully nested: the models behind those results were trained on that fold. "
        f"Always guessing the larger side gets {larger_side:.0%}."
    )
    store = open_store(study.out).inside(f"sweeps/{run_id}")
    store.write("sweep.csv", as_csv(table))
    accuracy, lows, highs = table.select("accuracy", "ci_low", "ci_high").to_numpy().T
    store.write(
        "sweep.png", sweep_plot(setting, table["value"].to_list(), accuracy, lows, highs, larger_side)
    )
    summary = {
        "setting": setting,
        "best": best["value"],
        "best_accuracy": best["accuracy"],
        "picked_without_each_fold": fairer,
    }
    store.write("sweep.json", as_json(summary | {"conclusion": conclusion, "settings": study.model_dump()}))
    return Swept(table, conclusion, store.address)
