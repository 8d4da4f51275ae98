"""What surrounds a flow that is started from the terminal."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pinxit.cache.stage import in_threads, recomputing, running
from pinxit.catalogue.reader import read_catalogue
from pinxit.cli.bars import showing_progress
from pinxit.deployments.server import is_server_up, prefect_server
from pinxit.flows.names import TAG
from pinxit.settings.listing import list_collection
from pinxit.settings.request import Request
from pinxit.settings.study import Study, read_study
from pinxit.stages.audit import audit_collection, labels_of, too_few
from pinxit.stages.ingest import open_collection, plan_ingest
from pinxit.storage.addresses import open_store


@contextmanager
def launching(request: Request) -> Iterator[None]:
    """As `flowing`, but a mistyped setting or a faulty catalogue does not wait for a server to start."""
    study = read_study(request)
    if not is_server_up():
        _require_sound_catalogue(study)
    with flowing(study.name):
        yield


@recomputing
def _require_sound_catalogue(study: Study) -> None:
    listing = list_collection(study.collection, study.out)
    catalogue = read_catalogue(open_store(study.collection), listing, study.artist_with_names)
    if catalogue.problems or too_few(labels_of(catalogue.entries), study.artist):
        # This raises them, with those of the photographs.
        with showing_progress(), running(study.out) as ledger:
            audit_collection(in_threads(plan_ingest(open_collection(study, ledger, catalogue))))


@contextmanager
def flowing(study: str) -> Iterator[None]:
    """Import the flow inside this block: Prefect reads its settings when it is first imported."""
    earlier = signal.signal(signal.SIGINT, _interrupt)
    try:
        with prefect_server(), showing_progress():
            from prefect import tags

            with tags(TAG, study):
                yield
    except Exception as error:
        # A library may have met the Ctrl-C, and made its own error of it.
        if signal.getsignal(signal.SIGINT) is _leave:
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, earlier)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    print("\nStopping. Run it again to resume from the steps that are finished.", file=sys.stderr)
    raise KeyboardInterrupt


def _leave(*_: object) -> None:
    os._exit(130)  # a second Ctrl-C waits for nothing
