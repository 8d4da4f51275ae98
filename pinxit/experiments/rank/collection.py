"""A whole ranking, from a collection to its page. The flow does the same, with a task for each step."""

import os
from collections.abc import Sequence

from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import in_threads, recomputing, running
from pinxit.experiments.rank.publishing import PublishedRanking, publish_ranking
from pinxit.experiments.rank.ranking import rank_painters
from pinxit.experiments.rank.setting import read_ranking
from pinxit.settings.request import Request
from pinxit.stages.audit import audit_collection
from pinxit.stages.ingest import open_collection, plan_ingest
from pinxit.stages.tile import plan_tiles
from pinxit.stages.views import study_views
from pinxit.storage.addresses import Address


@recomputing
def rank_collection(collection: Address, out: Address = "", settings: Sequence[str] = ()) -> PublishedRanking:
    """What `pinxit rank` does with these options, in this process and with no server."""
    asked = {"collection": os.fspath(collection), "out": os.fspath(out), "settings": settings}
    study = read_ranking(Request.model_validate(asked))
    with running(study.out) as ledger:
        photographs = audit_collection(in_threads(plan_ingest(open_collection(study, ledger))))
        tiled = in_threads(plan_tiles(study_views(study.chosen[0], photographs, inspect_machine)))
        return publish_ranking(rank_painters(tiled), tiled)
