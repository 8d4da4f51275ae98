"""A whole study, from its settings to its published run. The flows do the same, with a task for each step."""

import os
from collections.abc import Sequence

from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import in_threads, recomputing, running
from pinxit.methods.method import Method
from pinxit.results import Run, open_run
from pinxit.runs.verification import Verification, verifying
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.aggregate import MethodResult, plan_aggregation
from pinxit.stages.audit import AuditedCollection, audit_collection
from pinxit.stages.draw import plan_heatmaps
from pinxit.stages.ingest import open_collection, plan_ingest
from pinxit.stages.predict import plan_predictions
from pinxit.stages.publish import publish_run
from pinxit.stages.tile import plan_tiles
from pinxit.stages.train import plan_folds, plan_training
from pinxit.stages.views import study_views
from pinxit.storage.addresses import Address


@recomputing
def run_study(
    collection: Address,
    artist: str = "",
    methods: Sequence[str] = (),
    out: Address = "",
    folds: int | None = None,
    seed: int | None = None,
    settings: Sequence[str] = (),
) -> Run:
    """What `pinxit run` does with these options, in this process and with no server."""
    request = Request(
        collection=os.fspath(collection),
        artist=artist,
        methods=[methods] if isinstance(methods, str) else list(methods),
        out=os.fspath(out),
        folds=folds,
        seed=seed,
        settings=[settings] if isinstance(settings, str) else list(settings),
    )
    study = read_study(request)
    with running(study.out) as ledger:
        photographs = audit_collection(in_threads(plan_ingest(open_collection(study, ledger))))
        results = [in_threads(plan_heatmaps(cross_validate(method, photographs))) for method in study.chosen]
        return publish_run(photographs, results)


def verify_run(
    results: Address, collection: Address = "", weights: Address = "", tolerance: float | None = None
) -> Verification:
    """What `pinxit verify` does: compute a run again from the photographs, and compare. It writes no results."""
    with verifying(open_run(results), os.fspath(collection), os.fspath(weights), tolerance) as (
        found,
        opened,
    ):
        photographs = audit_collection(found.still_there(in_threads(plan_ingest(opened))))
        found.compare([cross_validate(method, photographs) for method in opened.study.chosen])
    return found


def cross_validate(method: Method, photographs: AuditedCollection) -> MethodResult:
    """Every work's score, interval and verdict by one method, each from models that never saw the work."""
    tiles = in_threads(plan_tiles(study_views(method, photographs, inspect_machine, verdicts=True)))
    models = in_threads(plan_training(tiles, plan_folds(tiles)))
    return in_threads(plan_aggregation(in_threads(plan_predictions(tiles, models))))
