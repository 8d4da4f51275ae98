"""The main job: photographs in, scores and a report out."""

from pinxit.flows.outcome import without_traceback
from pinxit.flows.page import show_run
from pinxit.tasks.aggregate import aggregate
from pinxit.tasks.audit import audit
from pinxit.tasks.draw import draw_heatmaps
from pinxit.tasks.ingest import ingest
from pinxit.tasks.predict import predict
from pinxit.tasks.publish import publish
from pinxit.tasks.runner import task_runner
from pinxit.tasks.tile import tile
from pinxit.tasks.train import train
from prefect import flow

from pinxit.cache.stage import running
from pinxit.methods.method import Method
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.aggregate import MethodResult
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.ingest import open_collection
from pinxit.stages.train import plan_folds


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def attribute(request: Request) -> str:
    """Say how much each questioned work resembles the artist's own. Gives the address of the run."""
    study = read_study(request)
    with running(study.out) as ledger:
        photographs = audit(ingest(open_collection(study, ledger)))  # in up to 48 tasks
        results = [draw_heatmaps(cross_validate(method, photographs)) for method in study.chosen]
        run = publish(photographs, results)  # tables, heatmaps and the report
    show_run(run)
    return run.store.address


def cross_validate(method: Method, photographs: AuditedCollection) -> MethodResult:
    """Every work's score, interval and verdict by one method, each from models that never saw the work."""
    tiles = tile(method, photographs, verdicts=True)  # in up to 48 tasks, to Parquet
    models = train(tiles, plan_folds(tiles))  # a task for each fold, on a GPU where there is one
    return aggregate(predict(tiles, models))  # scores, 95% intervals, verdicts
