"""New photographs against a finished run."""

import os
from typing import Annotated

from pinxit.flows import log, page
from pinxit.flows.markdown import address, score_table, sentences, text
from pinxit.flows.outcome import without_traceback
from pinxit.flows.regress import Results
from pinxit.flows.typed import one_a_line, photograph_addresses
from prefect import flow
from pydantic import BeforeValidator, Field

from pinxit import scoring
from pinxit.drawing.colours import Pixels
from pinxit.geometry import Box, fit_within
from pinxit.photographs.decode import decode, read_header
from pinxit.results import open_run
from pinxit.storage.addresses import open_store

Images = Annotated[
    list[str],
    BeforeValidator(one_a_line),
    Field(description="One a line: a name in the collection, a full path on the server or an s3:// address."),
]
Height = Annotated[float | None, Field(description="The painting's height, for a study at a physical scale.")]


@flow(persist_result=False)
@without_traceback
def score(results: Results, images: Images, height_cm: Height = None) -> str:
    """Score new photographs against the latest run, with no training. Gives the address of what it saved."""
    run = open_run(results)
    scored = scoring.score(run.store.address, photograph_addresses(images, run.record.settings), height_cm)
    saved = scored.save(run.results.address)
    link = page.show(
        "scores",
        run,
        "the study's report",
        f"## Resemblance to {text(run.record.catalogue.artist)}",
        score_table(scored.scores),
        sentences("Notes", [f"{r['file']}, by {r['method']}: {r['note']}" for r in scored.scores.to_dicts()]),
        page.findings(scored.findings),
        page.heatmaps(run, page.Drawn(scored.scores, scored.patches, _picture)),
        page.methods(run),
        "## Saved in",
        address(saved),
        saved=saved,
    )
    log.say(*page.verdicts(scored.scores), f"Saved in {saved}", link)
    return saved


def _picture(photograph: str) -> tuple[Pixels, Box]:
    folder, name = os.path.split(photograph)
    with open_store(folder).local(name) as path:
        header = read_header(path, name)
        whole = Box(0, 0, header.width, header.height)
        return decode(path, name, None, fit_within(whole.size, page.HEATMAP_PIXELS))[..., :3], whole
