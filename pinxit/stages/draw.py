"""Draw: one photograph's triptych and its bare probability map, by one method; and a run's ROC chart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.drawing.lettering import legible
from pinxit.drawing.maps import map_file
from pinxit.drawing.roc import Curve, roc_chart
from pinxit.drawing.triptych import triptych
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.predictions import WHOLE
from pinxit.geometry import Outline
from pinxit.results import IS_REFERENCE, heatmap_key
from pinxit.stages.aggregate import MethodResult, held_out_works
from pinxit.stages.ingest import read_preview
from pinxit.stages.predict import PredictPhotograph
from pinxit.wording.names import listed

TRIPTYCH, MAP = ".png", ".map.png"
PRINT_PANEL, REFERENCE_PANEL = 1200, 480
ALL_DRAWN, WORST_DRAWN = 200, 60  # reference photographs: of more than the first, only the second are drawn
AT_CHANCE = "This study is no better than chance"


@dataclass(frozen=True, eq=False)
class DrawHeatmap(Step[None]):
    stage = "draw"
    result_type = None
    prediction: PredictPhotograph
    rows: dict[str, dict[str, Any]]  # its rows of the scores, by region
    areas: Sequence[Outline] = ()  # that stand out, in pixels of the upright photograph
    warning: str = ""

    @property
    def label(self) -> str:
        return self.prediction.label

    def _lettering(self) -> dict[str, Any]:
        tile, whole = self.prediction.tile, self.rows[WHOLE]
        entry, scores = tile.entry, {region: row["score"] for region, row in self.rows.items()}
        return {
            "title": legible(entry.title, entry.file),
            "caption": (
                f"{tile.method.name}: score {whole['score']:.2f}, 95% interval {whole['ci_low']:.2f} to "
                f"{whole['ci_high']:.2f}, {whole['verdict']}. {entry.role.capitalize()} work, "
                f"seen at {tile.view.size[0]:,} × {tile.view.size[1]:,} pixels."
            ),
            "regions": [
                (
                    shape,
                    f"{legible(name)}: " + ("not scored" if scores[name] is None else f"{scores[name]:.2f}"),
                )
                for name, shape in entry.regions.items()
            ],
            "areas": self.areas,
            "warning": self.warning,
            "colouring": tile.method.colouring,
            "panel": REFERENCE_PANEL if entry.is_reference else PRINT_PANEL,
        }

    def inputs(self) -> tuple[object, ...]:
        return self.prediction.key, self._lettering(), code_version(__name__)

    def run(self) -> bool:
        tile, (boxes, probabilities) = self.prediction.tile, self.prediction.patches()
        patches = tile.in_photograph(boxes), probabilities
        preview = read_preview(self.cache, tile.photograph)
        with computing:
            figure = triptych(preview, tile.photograph.frame, *patches, **self._lettering())
            bare = map_file(*patches, tile.photograph.size)
        return self.keep(None, {TRIPTYCH: figure, MAP: bare})


def plan_heatmaps(result: MethodResult) -> Stage[MethodResult]:
    """A step for each photograph that was scored, but for most references of a large study."""
    tiled, rows = result.predicted.tiled, result.scores.rows_by_key("file", named=True)
    name, ledger = tiled.method.name, tiled.audited.ledger
    undrawn, warning = _undrawn(result.scores), f"{AT_CHANCE}." if _is_at_chance(result) else ""
    areas = defaultdict(list)
    for area in result.areas:
        areas[area.file].append(area.outline)
    steps = {
        file: DrawHeatmap(
            ledger.cache, prediction, {row["region"]: row for row in rows[file]}, areas[file], warning
        )
        for file, prediction in result.predicted.steps.items()
        if file not in undrawn
    }
    heatmaps = {
        heatmap_key(f, name, end): step.key + end for f, step in steps.items() for end in (TRIPTYCH, MAP)
    }
    return Stage(
        f"Drawing for {name}", ledger, list(steps.values()), lambda _: replace(result, heatmaps=heatmaps)
    )


def _undrawn(scores: pl.DataFrame) -> set[str]:
    """The references of a large study, but for those that score furthest on the wrong side."""
    references = scores.filter(IS_REFERENCE, pl.col("score").is_not_null(), region=WHOLE)
    if len(references) <= ALL_DRAWN:
        return set()
    margin = (pl.col("score") - MIDPOINT) * pl.when(role="autograph").then(1).otherwise(-1)
    return set(references.sort(margin, "file")["file"][WORST_DRAWN:])


def _is_at_chance(result: MethodResult) -> bool:
    return not result.metrics.get("beats_chance", True)


def draw_roc(results: Sequence[MethodResult]) -> bytes:
    """A PNG with each method's ROC curve on the held-out works."""
    curves, at_chance = {}, []
    for result in results:
        name, works = result.predicted.tiled.method.name, held_out_works(result.scores)
        curves[name] = Curve(works["autograph"], works["score"], result.metrics["works"]["auc"])
        if _is_at_chance(result):
            at_chance.append(name)
    by_which = "" if len(at_chance) == len(results) else f" by {listed(at_chance)}"
    return roc_chart(curves, f"{AT_CHANCE}{by_which}." if at_chance else "")
