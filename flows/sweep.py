"""One setting at several values."""

import polars as pl
from pinxit.flows.outcome import without_traceback
from pinxit.tasks.audit import audit
from pinxit.tasks.ingest import ingest
from pinxit.tasks.predict import predict
from pinxit.tasks.runner import task_runner
from pinxit.tasks.tile import tile
from pinxit.tasks.train import train
from prefect import flow

from pinxit.cache.stage import running
from pinxit.errors import BadInput
from pinxit.experiments.sweep import Swept, publish_sweep, read_variants
from pinxit.settings.request import Request
from pinxit.stages.aggregate import held_out_scores
from pinxit.stages.ingest import open_collection
from pinxit.stages.train import held_out_folds


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def sweep(request: Request, setting: str, values: list[str]) -> Swept:
    """Measure held-out accuracy at each value of a setting, on the same folds."""
    setting, studies = read_variants(request, setting, values)
    study, tried = next(iter(studies.values())), dict[str, pl.DataFrame | BadInput]()
    with running(study.out) as ledger:
        photographs = audit(ingest(open_collection(study, ledger)))
        for value, variant in studies.items():
            try:
                tiles = tile(variant.chosen[0], photographs).references_only()
                tried[value] = held_out_scores(predict(tiles, train(tiles, held_out_folds(tiles))))
            except BadInput as problem:  # this value leaves too few works to score
                tried[value] = problem
        return publish_sweep(setting, tried, study, photographs, ledger.id)
