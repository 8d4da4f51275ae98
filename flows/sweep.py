"""One setting at several values."""

from prefect import flow

from flows.outcome import plainly
from pinxit.activity import running
from pinxit.request import Request
from pinxit.survey import survey_collection
from pinxit.sweep import Swept, publish_sweep, read_variants, try_value
from tasks.runner import task_runner
from tasks.steps import fan_out, inspect


@flow(task_runner=task_runner(), persist_result=False)
@plainly
def sweep(request: Request, setting: str, values: list[str]) -> Swept:
    """Measure held-out accuracy at each value of a setting, on the same folds."""
    setting, studies = read_variants(request, setting, values)
    study, tried = next(iter(studies.values())), {}
    with running(study.out, fan_out) as runner:
        survey = survey_collection(study, runner)
        for value, variant in studies.items():
            tried[value] = try_value(variant, survey, inspect(variant.chosen), runner)
        return publish_sweep(setting, tried, study, survey, runner.id)
