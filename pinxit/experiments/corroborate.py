"""The Leonardo paper's corroboration: re-split the comparative works, retrain, and see what the score does."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.stats import linregress

from pinxit.drawing.plots import corroboration_plot
from pinxit.errors import BadInput
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.predictions import WHOLE
from pinxit.evidence.splits import Labels, Split, scorer
from pinxit.results import as_csv, as_json
from pinxit.settings.study import Study
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.predict import PredictedCollection
from pinxit.stages.tile import TiledCollection
from pinxit.storage.addresses import open_store
from pinxit.wording.names import file_slug

TEST_AUTOGRAPHS = 2


@dataclass(frozen=True)
class Trend:
    """Of a work's score on the models' false positives. None where fewer than three models, or no spread."""

    models: int
    slope: float | None = None
    intercept: float | None = None
    r_squared: float | None = None


@dataclass(frozen=True)
class Corroborated:
    table: pl.DataFrame  # a row for each method, model and questioned photograph
    conclusions: list[str]
    address: str


def regress_on(false_positives: ArrayLike, scores: ArrayLike) -> Trend:
    x, y = np.asarray(false_positives, float), np.asarray(scores, float)
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return Trend(len(x))
    line = linregress(x, y)
    return Trend(len(x), float(line.slope), float(line.intercept), float(line.rvalue**2))


def questioned_leakage(audited: AuditedCollection) -> frozenset[str]:
    """The reference works that a questioned one shows or copies."""
    group = [audited.groups[entry.file].works for entry in audited.entries if entry.role == "questioned"]
    if not group:
        raise BadInput("There is no questioned work to corroborate. Add one, with its artist left empty.")
    return frozenset().union(*group)


def resplits(labels: Labels, count: int, seed: int, group: frozenset[str]) -> list[Split]:
    """All hold out `group` and the same two autograph works; each, its own half of the comparatives."""
    rng = np.random.default_rng([seed, 2])
    ours, theirs = (
        sorted(work for work in labels.keys() - group if labels[work] == side) for side in (True, False)
    )
    if min(len(ours), len(theirs)) < 2:
        raise BadInput("Without the works that the questioned ones show or copy, a side has fewer than two.")
    fixed = group.union(rng.permutation(ours)[: min(TEST_AUTOGRAPHS, len(ours) // 2)].tolist())
    return [
        Split(
            f"re-split {number}",
            "without",
            fixed.union(rng.permutation(theirs)[: len(theirs) // 2].tolist()),
            seed + number,
        )
        for number in range(1, count + 1)
    ]


def plan_resplits(tiled: TiledCollection, count: int) -> tuple[list[Split], TiledCollection]:
    """The re-splits of a study, and the photographs that some of their models will not have seen."""
    audited = tiled.audited
    tiled.require_enough()
    splits = resplits(tiled.labels, count, audited.study.seed, questioned_leakage(audited))
    splits = [
        replace(s, unseen=s.unseen.union(*(d for d in audited.designs if d & s.unseen))) for s in splits
    ]
    tested = {
        file: tile
        for file, tile in tiled.tiles.items()
        if tile.entry.role != "control" and scorer(splits, audited.groups[file].works)
    }
    return splits, replace(tiled, tiles=tested)


def tabulate(predicted: PredictedCollection) -> pl.DataFrame:
    """`kept` marks the models with no false negative, which are all that the paper kept."""
    rows = [
        (split, entry.file, entry.work, entry.role, score)
        for file, predictions in predicted.predictions.items()
        if (entry := predicted.tiled.tiles[file].entry)
        for split, score in predictions.parts[WHOLE].scores.items()
    ]
    scores = pl.DataFrame(rows, ["model", "file", "work", "role", "score"], orient="row")
    tested = (
        scores.filter(pl.col("role") != "questioned")
        .group_by("model", "work", "role")
        .agg(called=pl.col("score").mean() >= MIDPOINT)
    )
    ours, called = pl.col("role") == "autograph", pl.col("called")
    records = tested.group_by("model").agg(
        accuracy=(ours == called).mean(),
        false_negatives=(ours & ~called).sum(),
        false_positives=(~ours & called).sum(),
    )
    questioned = scores.filter(role="questioned").join(records, on="model", maintain_order="left")
    return questioned.select(
        "file",
        pl.lit(predicted.tiled.method.name).alias("method"),
        "model",
        "accuracy",
        "false_negatives",
        "false_positives",
        "score",
        kept=pl.col("false_negatives") == 0,
    )


def publish_corroboration(results: Sequence[PredictedCollection], study: Study, run_id: str) -> Corroborated:
    table, store = pl.concat(map(tabulate, results)), open_store(study.out).inside(f"corroborations/{run_id}")
    conclusions, regressions = [f.message for t in results for f in t.tiled.left_out.values()], []
    for (file, method), rows in table.group_by("file", "method", maintain_order=True):
        kept = rows.filter("kept")
        line = regress_on(kept["false_positives"], kept["score"])
        regressions.append({"file": file, "method": method, **asdict(line)})
        trend = (
            "too few or too alike for a regression"
            if line.r_squared is None
            else f"R² = {line.r_squared:.2f} on false positives"
        )
        low, high = rows["score"].sort().gather([0, -1])
        conclusions.append(
            f"{file}, by {method}: scores from {low:.2f} to {high:.2f}. "
            f"{len(kept)} of {len(rows)} models have no false negative: {trend}."
        )
        slope, intercept, r_squared = np.array([line.slope, line.intercept, line.r_squared], float)
        plot = corroboration_plot(
            rows["false_positives"],
            rows["score"],
            rows["kept"],
            slope,
            intercept,
            r_squared,
            f"{file}, by {method}",
        )
        store.write(f"{file_slug(str(file))}.{method}.png", plot)
    store.write("corroboration.csv", as_csv(table))
    store.write("corroboration.json", as_json({"regressions": regressions, "settings": study.model_dump()}))
    return Corroborated(table, conclusions, store.address)
