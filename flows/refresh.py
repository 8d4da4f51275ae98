"""Keep a study's results in step with its collection."""

from typing import Annotated, Any

from prefect import flow, get_run_logger
from prefect.events import emit_event
from prefect.states import Completed, State
from pydantic import Field

from flows.names import REFRESHED, resource_id
from flows.outcome import plainly
from flows.page import MOST_ROWS, show_run
from pinxit.activity import running
from pinxit.changes import described, input_changes
from pinxit.errors import BadInput
from pinxit.naming import counted
from pinxit.request import Request
from pinxit.results import Run, pointed_to
from pinxit.store import open_store
from pinxit.study import read_study
from pinxit.studying import conclude
from pinxit.survey import survey_collection
from pinxit.uploads import seconds_since_change, settles
from tasks.runner import task_runner
from tasks.steps import fan_out, inspect

QUIET_SECONDS = 60
# A large photograph can come long after the row that lists it. Until then the collection only looks wrong.
PATIENCE_SECONDS = 3600

Quiet = Annotated[
    float,
    Field(ge=0, le=3600, description="An upload is over once no file has changed for this many seconds."),
]


@flow(task_runner=task_runner(), persist_result=False)
@plainly
def refresh(request: Request, quiet_seconds: Quiet = QUIET_SECONDS) -> State[Any]:
    """Run the study again if a photograph, a label or a setting has changed, and say what moved."""
    study = read_study(request)
    if not settles(study.collection, study.out, quiet_seconds):
        return Completed(
            name="Waiting", message="Files are still arriving. The next refresh will look again."
        )
    study = read_study(request)  # study.toml may have been among them
    with running(study.out, fan_out) as runner:
        try:
            survey = survey_collection(study, runner)
        except BadInput as error:
            if seconds_since_change(study.collection, study.out) > PATIENCE_SECONDS:
                raise
            return Completed(name="Waiting", message=f"The upload may be unfinished. {error}")
        latest = pointed_to(open_store(study.out))
        if latest and not input_changes(latest.record, study, survey):
            return Completed(name="Unchanged", message=f"Nothing has changed since run {latest.id}.")
        run = conclude(study, survey, runner, inspect)
    show_run(run)
    return Completed(message=_announce(run, study.name))


def _announce(run: Run, study: str) -> str:
    if not (changes := run.record.changes):
        inputs, moves, summary = [], [], f"Published the first run, {run.id}."
    else:
        inputs, moves = changes.inputs, [described(move) for move in changes.moves]
        flips = sum(move.verdict != move.verdict_before for move in changes.moves)
        summary = (
            f"Published run {run.id}: {counted(len(inputs), 'input')} changed, "
            f"{counted(len(moves), 'score')} moved, and {counted(flips, 'verdict')} changed."
        )
    text = "\n".join([summary, *inputs[:MOST_ROWS], *moves[:MOST_ROWS]])
    get_run_logger().info("%s", text)
    emit_event(
        REFRESHED,
        {"prefect.resource.id": resource_id(study)},
        payload={"text": text, "run": run.store.address},
    )
    return summary
