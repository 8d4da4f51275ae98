"""What a flow run shows in the Prefect UI: one small Markdown artifact. Users' text stays text in it."""

import io
import os
import re
from base64 import b64encode
from collections.abc import Callable, Sequence

import polars as pl
from PIL import Image
from pinxit.flows.names import REPORTS_URL, RUN_LABEL
from prefect import runtime
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client

from pinxit.evidence.predictions import WHOLE
from pinxit.results import IS_REFERENCE, Run, heatmap_key
from pinxit.runs.changes import described
from pinxit.runs.summary import accuracies, figures
from pinxit.stages.draw import TRIPTYCH
from pinxit.storage.store import concurrently
from pinxit.wording.caveat import CAVEAT
from pinxit.wording.findings import Finding

MOST_ROWS, MOST_SENTENCES, MOST_HEATMAPS = 60, 20, 6
HEATMAP_PIXELS = 1000
CARDS = {"scores": "Scores, heatmaps and the report", "regression": "How the replay compares"}


def text(words: str) -> str:
    """Markdown that shows just these words, on one line."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"(?i)www(?=\\\.)|\\:(?=\\/)|\\@", r"\g<0><!---->", escaped)  # or an address becomes a link


def sentences(heading: str, lines: Sequence[str]) -> str:
    more = [f"And {len(lines) - MOST_SENTENCES} more."] * (len(lines) > MOST_SENTENCES)
    items = [f"- {text(line)}" for line in (*lines[:MOST_SENTENCES], *more)]
    return "\n".join([f"## {heading}", *items]) if lines else ""


def score_table(scores: pl.DataFrame) -> str:
    lines = ["| Photograph | Region | Method | Score | 95% interval | Verdict |", "|---" * 6 + "|"]
    for row in scores.sort("file", maintain_order=True).head(MOST_ROWS).to_dicts():
        cells = [row["file"], row["region"], row["method"], *figures(row), row["verdict"]]
        lines.append(f"| {' | '.join(map(text, cells))} |")
    more = f"{len(scores) - MOST_ROWS} more rows are in scores.csv. " * (len(scores) > MOST_ROWS)
    return "\n".join([*lines, "", more + CAVEAT])


def heatmaps(scores: pl.DataFrame, read: Callable[[str], bytes]) -> str:
    def small(row: tuple[str, str]) -> str:
        picture, file = Image.open(io.BytesIO(read(heatmap_key(*row, TRIPTYCH)))).convert("RGB"), io.BytesIO()
        picture.thumbnail((HEATMAP_PIXELS, HEATMAP_PIXELS))
        picture.save(file, "WEBP", quality=60, method=2)
        return f"![{text(', by '.join(row))}](data:image/webp;base64,{b64encode(file.getvalue()).decode()})"

    drawn = scores.filter(pl.col("score").is_not_null(), region=WHOLE).sort("file", maintain_order=True)
    shown = concurrently(small, drawn.select("file", "method").head(MOST_HEATMAPS).rows())
    more = [f"{len(drawn) - MOST_HEATMAPS} more are in heatmaps/."] * (len(drawn) > MOST_HEATMAPS)
    return "\n\n".join(["## Heatmaps", *shown, *more]) if shown else ""


def findings(found: Sequence[Finding]) -> str:
    return sentences("Findings", [finding.in_full for finding in found])


def report_link(run: Run, words: str) -> str:
    """The server reads the report with its own keys, so that the link holds none and does not expire."""
    flow_run, address = runtime.flow_run.id, text(run.store.address_of("report.html"))
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(flow_run, {RUN_LABEL: run.store.address})
    if reports := os.environ.get(REPORTS_URL):
        return f"**[Open {words}]({reports.rstrip('/')}/{flow_run})** ({address})"
    return f"Open {words} at {address}"


def show(key: str, *parts: str) -> None:
    create_markdown_artifact("\n\n".join(filter(None, parts)), key, CARDS[key])


def show_run(run: Run) -> None:
    judged, changes = run.scores.filter(~IS_REFERENCE), run.record.changes
    show(
        "scores",
        report_link(run, "the report"),
        f"## Resemblance to {text(run.record.catalogue.artist)}",
        score_table(judged if len(judged) else run.scores),
        sentences("Reference works", accuracies(run)),
        sentences("What changed since the last run", [*map(str, changes.inputs)] if changes else []),
        sentences("What moved", [described(move) for move in changes.moves] if changes else []),
        findings(run.record.findings),
        heatmaps(judged, run.store.read),
    )
