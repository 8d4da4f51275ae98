"""New photographs against a finished run."""

from typing import Annotated

from pinxit.flows import page
from pinxit.flows.outcome import without_traceback
from pinxit.flows.regress import Results
from prefect import flow
from pydantic import Field

from pinxit import scoring
from pinxit.results import open_run

Images = Annotated[
    list[str],
    Field(min_length=1, description="Each photograph's s3:// address, or its full path on the server."),
]
Height = Annotated[float | None, Field(description="The painting's height, for a study at a physical scale.")]


@flow(persist_result=False)
@without_traceback
def score(results: Results, images: Images, height_cm: Height = None) -> str:
    """Score new photographs against the latest run, with no training. Gives the address of what it saved."""
    run = open_run(results)
    scored = scoring.score(run.store.address, images, height_cm)
    address = scored.save(run.results.address)
    page.show(
        "scores",
        page.report_link(run, "the study's report"),
        f"## Resemblance to {page.text(run.record.catalogue.artist)}",
        page.score_table(scored.scores),
        page.sentences(
            "Notes", [f"{r['file']}, by {r['method']}: {r['note']}" for r in scored.scores.to_dicts()]
        ),
        page.findings(scored.findings),
        page.heatmaps(scored.scores, scored.heatmaps.__getitem__),
        page.text(f"Saved in {address}"),
    )
    return address
