"""The Leonardo paper's random re-splits."""

from pinxit.flows.outcome import without_traceback
from pinxit.tasks.audit import audit
from pinxit.tasks.ingest import ingest
from pinxit.tasks.predict import predict
from pinxit.tasks.runner import task_runner
from pinxit.tasks.tile import tile
from pinxit.tasks.train import train
from prefect import flow

from pinxit.cache.stage import running
from pinxit.experiments.corroborate import Corroborated, plan_resplits, publish_corroboration
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.ingest import open_collection


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def corroborate(request: Request, models: int = 8) -> Corroborated:
    """Retrain on random halves of the comparative works, and see how the questioned works' scores hold."""
    study = read_study(request)
    with running(study.out) as ledger:
        photographs, results = audit(ingest(open_collection(study, ledger))), []
        for method in study.chosen:
            tiles = tile(method, photographs)
            splits, tested = plan_resplits(tiles, models)
            results.append(predict(tested, train(tiles, splits)))
        return publish_corroboration(results, study, ledger.id)
