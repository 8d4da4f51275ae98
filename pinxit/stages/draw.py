"""Draw: one photograph's triptych and its bare probability map, by one method."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.drawing.maps import map_file
from pinxit.drawing.triptych import triptych
from pinxit.evidence.predictions import WHOLE
from pinxit.results import heatmap_key
from pinxit.stages.aggregate import MethodResult
from pinxit.stages.ingest import read_preview
from pinxit.stages.predict import PredictPhotograph

TRIPTYCH, MAP = ".png", ".map.png"
PRINT_PANEL, REFERENCE_PANEL = 1200, 480


@dataclass(frozen=True, eq=False)
class DrawHeatmap(Step[None]):
    stage = "draw"
    result_type = None
    prediction: PredictPhotograph
    rows: dict[str, dict[str, Any]]  # its rows of the scores, by region

    @property
    def label(self) -> str:
        return self.prediction.label

    def _lettering(self) -> dict[str, Any]:
        tile, whole = self.prediction.tile, self.rows[WHOLE]
        entry, scores = tile.entry, {region: row["score"] for region, row in self.rows.items()}
        return {
            "title": entry.title or entry.file,
            "caption": (
                f"{tile.method.name}: score {whole['score']:.2f}, 95% interval {whole['ci_low']:.2f} to "
                f"{whole['ci_high']:.2f}, {whole['verdict']}. {entry.role.capitalize()} work."
            ),
            "regions": [
                (box, name if scores[name] is None else f"{name}: {scores[name]:.2f}")
                for name, box in entry.regions.items()
            ],
            "colouring": tile.method.colouring,
            "panel": REFERENCE_PANEL if entry.is_reference else PRINT_PANEL,
        }

    def inputs(self) -> tuple[object, ...]:
        return self.prediction.key, self._lettering(), code_version(__name__)

    def run(self) -> bool:
        tile, predictions = self.prediction.tile, self.prediction.result()
        patches = tile.in_photograph(np.array(predictions.boxes)), np.array(predictions.probabilities)
        preview = read_preview(self.cache, tile.photograph)
        with computing:
            figure = triptych(preview, tile.photograph.frame, *patches, **self._lettering())
            bare = map_file(*patches, tile.photograph.size)
        return self.keep(None, {TRIPTYCH: figure, MAP: bare})


def plan_heatmaps(result: MethodResult) -> Stage[MethodResult]:
    """A step for each photograph that was scored."""
    tiled, rows = result.predicted.tiled, result.scores.rows_by_key("file", named=True)
    name, ledger = tiled.method.name, tiled.audited.ledger
    steps = {
        file: DrawHeatmap(ledger.cache, prediction, {row["region"]: row for row in rows[file]})
        for file, prediction in result.predicted.steps.items()
    }
    heatmaps = {
        heatmap_key(f, name, end): step.key + end for f, step in steps.items() for end in (TRIPTYCH, MAP)
    }
    return Stage(
        f"Drawing for {name}", ledger, list(steps.values()), lambda _: replace(result, heatmaps=heatmaps)
    )
