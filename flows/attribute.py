"""The main job: photographs in, scores and a report out."""

from prefect import flow

from flows.outcome import plainly
from flows.page import show_run
from pinxit.activity import running
from pinxit.request import Request
from pinxit.study import read_study
from pinxit.studying import conclude
from pinxit.survey import survey_collection
from tasks.runner import task_runner
from tasks.steps import fan_out, inspect


@flow(task_runner=task_runner(), persist_result=False)
@plainly
def attribute(request: Request) -> str:
    """Say how much each questioned work resembles the artist's own. Gives the address of the run."""
    study = read_study(request)
    with running(study.out, fan_out) as runner:
        run = conclude(study, survey_collection(study, runner), runner, inspect)
    show_run(run)
    return run.store.address
