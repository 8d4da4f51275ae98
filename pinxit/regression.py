"""Replay an accepted run from its photographs, and say whether any known attribution has moved."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import polars as pl

from pinxit.activity import running
from pinxit.assessment import assess, measure_trial
from pinxit.catalogue.entries import Entry
from pinxit.changes import described, moves
from pinxit.errors import BadInput, Failure
from pinxit.naming import counted, listed
from pinxit.results import REPLAYS, Run
from pinxit.steps.machine import Inspect, inspect_machine
from pinxit.steps.step import Execute, Runner, in_threads
from pinxit.store import concurrently
from pinxit.study import Study, list_collection
from pinxit.survey import ingest_all, survey_collection
from pinxit.trial import put_to


@dataclass
class Regression:
    accepted: Run
    tolerance: float
    faults: list[str] = field(default_factory=list)  # a sentence each, causes first; none if it passed
    files: list[str] = field(default_factory=list)  # that the faults name
    compared: int = 0  # scores of known works
    largest_move: float = 0

    @property
    def headline(self) -> str:
        if not self.faults:
            return (
                f"No regression since run {self.accepted.id}: {counted(self.compared, 'score')} of known works "
                f"moved by at most {self.largest_move:.4f}, within the tolerance of {self.tolerance:g}."
            )
        named = f": {listed(self.files)}" if self.files else ""
        return f"{self.accepted.record.catalogue.artist} has regressed since run {self.accepted.id}{named}."

    @property
    def cure(self) -> str:
        command = shlex.join(["pinxit", "accept", self.accepted.results.address, "--dry-run"])
        return f"If this is a mistake, undo it. If it is meant, run the study, review it, and accept it: {command}"

    def add(self, fault: str, file: str = "") -> None:
        self.faults.append(fault)
        if file and file not in self.files:
            self.files.append(file)


def replay(
    accepted: Run,
    tolerance: float | None = None,
    execute: Execute = in_threads,
    inspect: Inspect = inspect_machine,
) -> Regression:
    """Compute the accepted catalogue again with the accepted settings. Uses no cache and publishes no run."""
    record = accepted.record
    study = record.settings.model_copy(update={"out": accepted.results.address})
    regression = Regression(accepted, study.tolerance if tolerance is None else tolerance)
    with _uncached(accepted, execute) as runner:
        entries = _still_there(study, runner, regression)
        try:
            survey = survey_collection(study, runner, replace(record.catalogue, entries=entries))
            machine = inspect(study.chosen)
            trials = [put_to(method, study, survey, machine, runner) for method in study.chosen]
        except BadInput as error:
            if not regression.faults:
                raise
            regression.faults += error.args  # what the lost photographs have led to
            return regression
        assessments = [assess(trial, survey, survey.entries) for trial in trials]
        for trial, assessment in zip(trials, assessments, strict=True):
            name = trial.tiling.method.name
            before, now = (
                m["works"]["accuracy"] for m in (accepted.metrics[name], measure_trial(trial, assessment))
            )
            if machine.weights[name] != record.methods[name].weights:
                regression.add(f"The pretrained weights of {name} are not those of the accepted run.")
            if now < before - 1e-9:
                regression.add(f"The accuracy of {name} fell from {before:.1%} to {now:.1%}.")
    _compare(pl.concat(assessment.scores for assessment in assessments), regression)
    return regression


@contextmanager
def _uncached(accepted: Run, execute: Execute) -> Iterator[Runner]:
    """Steps hand their outputs on through a store, and workers share no other, so an empty cache is made in it."""
    with running(accepted.results.address, execute) as runner:
        cache, folder = runner.cache, f"{REPLAYS}/{runner.id}"
        runner.cache = cache.inside(folder)
        try:
            yield runner
        finally:
            with suppress(BadInput, Failure):  # left for `prune`, rather than hide the outcome
                concurrently(cache.delete, cache.list(folder))


def _still_there(study: Study, runner: Runner, regression: Regression) -> tuple[Entry, ...]:
    """The accepted entries that can be replayed. A questioned work may come and go; a known one may not."""
    record, listing = regression.accepted.record, list_collection(study.collection, study.out)
    photographs, _ = ingest_all(study.collection, record.catalogue.entries, listing, runner)
    entries = []
    for entry in record.catalogue.entries:
        photograph, known = photographs.get(entry.file), entry.role != "questioned"
        same = photograph and photograph.sha256 == record.inputs[entry.file]
        if known and not same:
            lost = "cannot be read" if entry.key in listing else "is missing"
            fate = "has been replaced" if photograph else lost
            regression.add(f"The {entry.role} photograph {entry.file} {fate}.", entry.file)
        if same or (known and photograph):
            entries.append(entry)
    return tuple(entries)


def _compare(scores: pl.DataFrame, regression: Regression) -> None:
    before = regression.accepted.scores.filter(pl.col("role") != "questioned")
    for move in moves(before, scores, regression.tolerance):
        regression.add(described(move), move.file)
    regression.compared = before["score"].count()
    regression.largest_move = max(
        (abs((move.score or 0) - (move.score_before or 0)) for move in moves(before, scores, 0)), default=0
    )
