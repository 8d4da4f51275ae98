"""The Leonardo paper's random re-splits."""

from prefect import flow

from flows.outcome import plainly
from pinxit.activity import running
from pinxit.corroboration import Corroborated, publish_corroboration, questioned_kin, retrain
from pinxit.request import Request
from pinxit.study import read_study
from pinxit.survey import survey_collection
from pinxit.trial import tile_study
from tasks.runner import task_runner
from tasks.steps import fan_out, inspect


@flow(task_runner=task_runner(), persist_result=False)
@plainly
def corroborate(request: Request, models: int = 8) -> Corroborated:
    """Retrain on random halves of the comparative works, and see how the questioned works' scores hold."""
    study = read_study(request)
    with running(study.out, fan_out) as runner:
        survey = survey_collection(study, runner)
        kin, machine = questioned_kin(survey), inspect(study.chosen)
        tilings = [tile_study(method, study, survey, machine, runner) for method in study.chosen]
        trials = [retrain(tiling, survey, kin, models, study.seed, runner) for tiling in tilings]
        return publish_corroboration(trials, study, runner.id)
