"""What surrounds a flow that is started from the terminal."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cli.bars import showing_progress
from deployments.server import prefect_server
from flows.names import TAG
from pinxit.activity import running
from pinxit.catalogue.reader import read_catalogue
from pinxit.request import Request
from pinxit.store import open_store
from pinxit.study import list_collection, read_study
from pinxit.survey import labels_of, survey_collection, too_few


@contextmanager
def launching(request: Request) -> Iterator[None]:
    """As `flowing`, but a mistyped setting or a faulty catalogue does not wait for a server."""
    study = read_study(request)
    listing = list_collection(study.collection, study.out)
    catalogue = read_catalogue(open_store(study.collection), listing, study.artist)
    if catalogue.problems or too_few(labels_of(catalogue.entries), study.artist):
        with (
            showing_progress(),
            running(study.out) as runner,
        ):  # this raises them, with those of the photographs
            survey_collection(study, runner, catalogue)
    with flowing(study.name):
        yield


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
        if (
            signal.getsignal(signal.SIGINT) is _leave
        ):  # a library met the Ctrl-C, and made its own error of it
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
