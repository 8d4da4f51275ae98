"""What a flow run shows in the Prefect UI: one small Markdown artifact, and the last lines of its log."""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urljoin

import numpy as np
import polars as pl
from PIL import Image
from pinxit.flows import log
from pinxit.flows.markdown import MOST_SENTENCES, address, score_table, sentences, text
from pinxit.flows.names import HEATMAPS_KEY, REPORTS_URL, RUN_KEY
from pinxit.flows.outcome import name_run
from prefect import get_client, runtime
from prefect.client.schemas.actions import ArtifactCreate
from prefect.settings import get_current_settings

from pinxit.drawing.colours import COLOURINGS, HIGH_END, LOW_END, Pixels, level
from pinxit.drawing.maps import probability_map
from pinxit.drawing.marks import resized
from pinxit.drawing.triptych import three_panels
from pinxit.evidence.predictions import WHOLE
from pinxit.geometry import Box
from pinxit.results import IS_REFERENCE, Run, heatmap_key
from pinxit.runs.changes import described
from pinxit.runs.summary import accuracies, figures
from pinxit.stages.draw import TRIPTYCH
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently
from pinxit.wording.findings import Finding

MOST_HEATMAPS, HEATMAP_PIXELS, KEY_PIXELS = 6, 720, 16
CARDS = {
    "scores": "Scores, heatmaps and the report",
    "regression": "How the replay compares",
    "ranks": "The closest painters",
}


@dataclass(frozen=True)
class Drawn:
    """Scored photographs. `picture` gives a file's pixels, and the box of the photograph that they show."""

    scores: pl.DataFrame
    patches: pl.DataFrame
    picture: Callable[[str], tuple[Pixels, Box]]


def _link() -> str:
    """The server reads the store with its own keys, so that a link holds none and does not expire."""
    reports = os.environ.get(REPORTS_URL, "").rstrip("/")
    return reports and f"{reports}/{runtime.flow_run.id}"


def heatmaps(run: Run, drawn: Drawn) -> str:
    """The first photographs with their maps laid over them, each linked to its whole figure."""
    link = _link()

    def figure(row: tuple[str, str]) -> str:
        file, method = row
        pixels, frame = drawn.picture(file)
        picture, patches = resized(pixels, HEATMAP_PIXELS), drawn.patches.filter(file=file, method=method)
        boxes, (height, width) = patches["left", "top", "width", "height"].to_numpy(), picture.shape[:2]
        heat = probability_map(boxes, patches["probability"].to_numpy(), frame, (width, height))
        colouring = COLOURINGS[run.record.settings.method(method).colouring]
        key = np.tile(colouring.table[level(np.linspace(0, 1, width)), :3], (KEY_PIXELS, 1, 1))
        overlay, saved = three_panels(picture, heat, colouring, KEY_PIXELS)[-1], io.BytesIO()
        Image.fromarray(np.vstack([overlay, np.full_like(key, 255), key])).save(saved, "WEBP", method=0)
        title = text(f"{file}, by {method}")
        image = f"![{title}](data:image/webp;base64,{b64encode(saved.getvalue()).decode()})"
        whole = f"{link}/{quote(heatmap_key(file, method, TRIPTYCH))}"
        return f"**{title}**\n\n" + (f"[{image}]({whole})" if link else image)

    wholes = drawn.scores.filter(pl.col("score").is_not_null(), region=WHOLE).sort(
        "file", maintain_order=True
    )
    shown = concurrently(figure, wholes.select("file", "method").head(MOST_HEATMAPS).rows())
    key = f"Each key runs from *{LOW_END.lower()}* to *{HIGH_END.lower()}*. Hatched parts were not scored."
    key += " Choose a map for its whole figure." if link else ""
    more = [f"{len(wholes) - MOST_HEATMAPS} more are in heatmaps/."] * (len(wholes) > MOST_HEATMAPS)
    return "\n\n".join(["## Heatmaps", key, *shown, *more]) if shown else ""


def findings(found: Sequence[Finding]) -> str:
    return sentences("Findings", [finding.in_full for finding in found])


def methods(run: Run) -> str:
    return sentences("Methods", [f"{method.name}: {method.summary}" for method in run.record.settings.chosen])


def verdicts(scores: pl.DataFrame) -> list[str]:
    """The first rows of the scores, as sentences for the log."""
    lines = []
    for row in scores.sort("file", maintain_order=True).head(MOST_SENTENCES).to_dicts():
        subject, (score, interval) = ", ".join(filter(None, [row["file"], row["region"]])), figures(row)
        lines.append(
            f"{subject}: {row['verdict']} by {row['method']}" + (score and f", {score} ({interval})")
        )
    return lines + [f"And {len(scores) - len(lines)} more."] * (len(scores) > len(lines))


def show(card: str, run: Run, report: str, *parts: str, saved: str = "") -> str:
    """Show the parts under a link to a run's report, and give that link as a line for the log.

    `report` is what the link calls it. `saved` is where the heatmaps are, if not in the run.
    """
    return show_at(card, run.record.settings.name, run.store.address, report, *parts, saved=saved)


def show_at(card: str, study: str, folder: str, report: str, *parts: str, saved: str = "") -> str:
    """The same for any folder that holds a report.html."""
    name_run(study)
    link, place = _link(), open_store(folder).address_of("report.html")
    opening = f"**[Open {report}]({link})**" if link else f"Open {report} at"
    # Not in the flow run's labels. To change those the server reads and then writes, which SQLite refuses
    # while anything else is being written; the client then sleeps for 2 s, for 4 s more, and so on.
    places = {RUN_KEY: folder, HEATMAPS_KEY: saved or folder}
    content = "\n\n".join(filter(None, [opening, address(place), *parts]))
    artifact: Any = {"key": card, "type": "markdown", "description": CARDS[card], "data": content}
    with get_client(sync_client=True) as client:
        client.create_artifact(ArtifactCreate(**artifact, metadata_=places, flow_run_id=runtime.flow_run.id))
    ui = get_current_settings().ui_url or ""
    return f"Open {report}: {urljoin(ui, link) if link else place}"


def show_run(run: Run) -> None:
    """A published run's page, and its result at the end of the log."""
    judged, changes = run.scores.filter(~IS_REFERENCE), run.record.changes
    drawn = Drawn(judged, run.patches, lambda file: (run.preview(file), run.record.photographs[file].frame))
    link = show(
        "scores",
        run,
        "the report",
        f"## Resemblance to {text(run.record.catalogue.artist)}",
        score_table(judged if len(judged) else run.scores),
        sentences("Reference works", accuracies(run)),
        sentences("What changed since the last run", [*map(str, changes.inputs)] if changes else []),
        sentences("What moved", [described(move) for move in changes.moves] if changes else []),
        findings(run.record.findings),
        heatmaps(run, drawn),
        methods(run),
    )
    log.say(*accuracies(run), *verdicts(judged), link)
