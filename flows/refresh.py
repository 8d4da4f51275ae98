"""Keep a study's results in step with its collection."""

from typing import Annotated, Any

from pinxit.flows import log
from pinxit.flows.attribute import cross_validate
from pinxit.flows.markdown import MOST_ROWS
from pinxit.flows.names import REFRESHED, resource_id
from pinxit.flows.outcome import without_traceback
from pinxit.flows.page import show_run
from pinxit.tasks.audit import audit
from pinxit.tasks.draw import draw_heatmaps
from pinxit.tasks.ingest import ingest
from pinxit.tasks.publish import publish
from pinxit.tasks.runner import task_runner
from prefect import flow
from prefect.events import emit_event
from prefect.states import Completed, State
from pydantic import Field

from pinxit.cache.stage import running
from pinxit.errors import BadInput
from pinxit.results import Run, pointed_to
from pinxit.runs.changes import described, input_changes
from pinxit.runs.uploads import seconds_since_change, settles
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.ingest import open_collection
from pinxit.storage.addresses import open_store
from pinxit.wording.names import counted

QUIET_SECONDS = 60
# A large photograph can come long after the row that lists it. Until then the collection only looks wrong.
PATIENCE_SECONDS = 3600

Quiet = Annotated[
    float,
    Field(ge=0, le=3600, description="An upload is over once no file has changed for this many seconds."),
]


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def refresh(request: Request, quiet_seconds: Quiet = QUIET_SECONDS) -> State[Any]:
    """Run the study again if a photograph, a label or a setting has changed, and say what moved."""
    study = read_study(request)
    if not settles(study.collection, study.out, quiet_seconds):
        return _passed_over("Waiting", "Files are still arriving. The next refresh will look again.")
    study = read_study(request)  # study.toml may have been among them
    with running(study.out) as ledger:
        try:
            audited = audit(ingest(open_collection(study, ledger)))
        except BadInput as error:
            if seconds_since_change(study.collection, study.out) > PATIENCE_SECONDS:
                raise
            return _passed_over(
                "Waiting", f"{error}\nThe upload may be unfinished, so the next refresh will look again."
            )
        latest = pointed_to(open_store(study.out))
        if latest and not input_changes(latest.record, study, audited):
            return _passed_over("Unchanged", f"Nothing has changed since run {latest.id}.")
        run = publish(audited, [draw_heatmaps(cross_validate(method, audited)) for method in study.chosen])
    summary = _announce(run, study.name)
    show_run(run)
    return Completed(message=summary)


def _passed_over(name: str, reason: str) -> State[Any]:
    log.say(reason)
    return Completed(name=name, message=reason)


def _announce(run: Run, study: str) -> str:
    if not (changes := run.record.changes):
        inputs, moves, summary = [], [], f"Published the first run, {run.id}."
    else:
        inputs, moves = [*map(str, changes.inputs)], [described(move) for move in changes.moves]
        flips = sum(move.verdict != move.verdict_before for move in changes.moves)
        summary = (
            f"Published run {run.id}: {counted(len(inputs), 'input')} changed, "
            f"{counted(len(moves), 'score')} moved, and {counted(flips, 'verdict')} changed."
        )
    text = "\n".join([summary, *inputs[:MOST_ROWS], *moves[:MOST_ROWS]])
    log.say(text)
    emit_event(
        REFRESHED,
        {"prefect.resource.id": resource_id(study)},
        payload={"text": text, "run": run.store.address},
    )
    return summary
