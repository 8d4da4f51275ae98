"""A whole study, from its settings to its published run. The flows do the same, with a task for each step."""

import os
from collections.abc import Sequence

from pinxit.activity import running
from pinxit.publish import publish
from pinxit.request import Request
from pinxit.results import Run
from pinxit.steps.machine import Inspect, inspect_machine
from pinxit.steps.step import Runner
from pinxit.store import Address
from pinxit.study import Study, read_study
from pinxit.survey import Survey, survey_collection
from pinxit.trial import put_to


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
    with running(study.out) as runner:
        return conclude(study, survey_collection(study, runner), runner)


def conclude(study: Study, survey: Survey, runner: Runner, inspect: Inspect = inspect_machine) -> Run:
    """Put every method to the surveyed collection, and publish the run."""
    machine = inspect(study.chosen)
    trials = [put_to(method, study, survey, machine, runner) for method in study.chosen]
    return publish(study, survey, trials, machine, runner)
