"""The nightly check that no known attribution has moved."""

import logging
from typing import Annotated, Any

from pinxit.flows import log, page
from pinxit.flows.attribute import cross_validate
from pinxit.flows.markdown import MOST_SENTENCES, sentences, text
from pinxit.flows.names import REGRESSED, resource_id
from pinxit.flows.outcome import without_traceback
from pinxit.flows.typed import unquoted
from pinxit.tasks.audit import audit
from pinxit.tasks.ingest import ingest
from pinxit.tasks.runner import task_runner
from prefect import flow
from prefect.events import emit_event
from prefect.states import Completed, Failed, State
from pydantic import BeforeValidator, Field

from pinxit.errors import Failure
from pinxit.runs.acceptance import accepted_run
from pinxit.runs.replay import replaying

Results = Annotated[
    str, BeforeValidator(unquoted), Field(description="The folder or s3:// prefix of the study's results.")
]
Tolerance = Annotated[
    float | None,
    Field(
        ge=0,
        le=1,
        description="How far a known work's score may move. By default, the accepted run's setting.",
    ),
]


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def regress(results: Results, tolerance: Tolerance = None) -> State[Any]:
    """Replay the accepted run from its photographs, with no cache, and compare every known attribution."""
    accepted = accepted_run(results)
    with replaying(accepted, tolerance) as (regression, collection):
        photographs = audit(regression.still_there(ingest(collection)))
        regression.compare([cross_validate(method, photographs) for method in collection.study.chosen])
    headline, faults = regression.headline, regression.faults
    told = [text(headline), sentences("What is different", faults), text(regression.cure) if faults else ""]
    link = page.show("regression", accepted, "the accepted report", *told)
    if not faults:
        log.say(headline, link)
        return Completed(data=headline, message=headline)
    whole = Failure("\n".join([headline, *faults, regression.cure]))
    log.say(*faults[:MOST_SENTENCES], headline, regression.cure, link, level=logging.ERROR)
    emit_event(
        REGRESSED,
        {"prefect.resource.id": resource_id(accepted.record.settings.name)},
        payload={
            "text": "\n".join([headline, *faults[:MOST_SENTENCES], regression.cure]),
            "files": regression.files[:1000],
        },
    )
    # Under its own name, so that the automation does not also tell of a check that could not finish.
    return Failed(name="Regressed", data=whole, message=f"{faults[0]} {headline}")
