"""Draw: one photograph's triptych and its bare probability map, by one method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pinxit.drawing.maps import map_file
from pinxit.drawing.triptych import triptych
from pinxit.evidence.reading import WHOLE
from pinxit.steps.code_version import code_version
from pinxit.steps.ingest import read_preview
from pinxit.steps.predict import Predict
from pinxit.steps.step import Step, computing

TRIPTYCH, MAP = ".png", ".map.png"
PRINT_PANEL, REFERENCE_PANEL = 1200, 480


@dataclass(frozen=True, eq=False)
class Draw(Step[None]):
    stage = "draw"
    result_type = None
    prediction: Predict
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
        tile, reading = self.prediction.tile, self.prediction.result()
        patches = tile.in_photograph(np.array(reading.boxes)), np.array(reading.probabilities)
        preview = read_preview(self.cache, tile.photograph)
        with computing:
            figure = triptych(preview, tile.photograph.frame, *patches, **self._lettering())
            bare = map_file(*patches, tile.photograph.size)
        return self.keep(None, {TRIPTYCH: figure, MAP: bare})
