"""Compute a run again from its photographs, and say what has moved. `regress` and `verify` both do."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import ClassVar

import polars as pl

from pinxit.cache.stage import running
from pinxit.errors import BadInput, Failure
from pinxit.results import REPLAYS, Run
from pinxit.runs.changes import described, moves
from pinxit.stages.aggregate import MethodResult
from pinxit.stages.ingest import Collection, IngestedCollection, open_collection
from pinxit.storage.store import concurrently
from pinxit.wording.names import counted, listed


@dataclass
class Replay:
    """The differences between a stored run and the same computation now."""

    ignored: ClassVar[tuple[str, ...]] = ()  # the roles that are not compared
    run: Run
    tolerance: float
    faults: list[str] = field(default_factory=list)  # a sentence each, causes first; none if it passed
    files: list[str] = field(default_factory=list)  # that the faults name
    compared: int = 0  # scores
    largest_move: float = 0

    def add(self, fault: str, file: str = "") -> None:
        self.faults.append(fault)
        if file and file not in self.files:
            self.files.append(file)

    @contextmanager
    def computing(self, cure: str = "") -> Iterator[None]:
        """Within this, a study that cannot be run is a fault or a Failure, and never the user's bad input."""
        try:
            yield
        except BadInput as error:
            if not self.faults:  # such as a collection that is gone: the check itself has failed
                raise Failure(f"Run {self.run.id} could not be replayed. {error} {cure}".strip()) from None
            self.faults += error.args  # what the lost photographs have led to

    def still_there(self, ingested: IngestedCollection) -> IngestedCollection:
        """The run's entries that can be replayed. Each compared photograph that is not as it was is a fault."""
        entries = []
        for entry in ingested.catalogue.entries:
            photograph, matters = ingested.photographs.get(entry.file), entry.role not in self.ignored
            same = photograph and photograph.sha256 == self.run.record.inputs[entry.file]
            if matters and not same:
                lost = "cannot be read" if entry.key in ingested.listing else "is missing"
                self.add(
                    f"The {entry.role} photograph {entry.file} {'has been replaced' if photograph else lost}.",
                    entry.file,
                )
            if same or (matters and photograph):
                entries.append(entry)
        photographs = {entry.file: ingested.photographs[entry.file] for entry in entries}
        catalogue = replace(ingested.catalogue, entries=tuple(entries))
        return replace(ingested, catalogue=catalogue, photographs=photographs, problems=[])

    def compare(self, results: Sequence[MethodResult]) -> None:
        """Add a fault for other weights, a lower accuracy, and each compared score or verdict that has moved."""
        for result in results:
            tiled, name = result.predicted.tiled, result.predicted.tiled.method.name
            was, now = (each["works"]["accuracy"] for each in (self.run.metrics[name], result.metrics))
            if tiled.machine.weights != self.run.record.methods[name].weights:
                self.add(f"The pretrained weights of {name} are not those that the run used.")
            if now < was - 1e-9:
                self.add(f"The accuracy of {name} fell from {was:.1%} to {now:.1%}.")
        before = self.run.scores.filter(~pl.col("role").is_in(self.ignored))
        scores = pl.concat(result.scores for result in results)
        for move in moves(before, scores, self.tolerance):
            self.add(described(move), move.file)
        self.compared = before["score"].count()
        distances = [abs((move.score or 0) - (move.score_before or 0)) for move in moves(before, scores, 0)]
        self.largest_move = max(distances, default=0)


class Regression(Replay):
    """A replay of the accepted run. A questioned work may come and go; a known one may not."""

    ignored = ("questioned",)

    @property
    def headline(self) -> str:
        if not self.faults:
            return (
                f"No regression since run {self.run.id}: {counted(self.compared, 'score')} of known works "
                f"moved by at most {self.largest_move:.4f}, within the tolerance of {self.tolerance:g}."
            )
        named = f": {listed(self.files)}" if self.files else ""
        return f"{self.run.record.catalogue.artist} has regressed since run {self.run.id}{named}."

    @property
    def cure(self) -> str:
        command = shlex.join(["pinxit", "accept", self.run.results.address])
        return f"If this is a mistake, undo it. If it is meant, run the study, review it, and accept it: {command}"


@contextmanager
def replaying(accepted: Run, tolerance: float | None = None) -> Iterator[tuple[Regression, Collection]]:
    """The accepted catalogue and settings, with an empty cache, and a regression for the block to fill in.

    Steps hand their outputs on through a store, and workers share no other, so that cache is made in the study's.
    """
    study = accepted.record.settings.model_copy(update={"out": accepted.results.address})
    regression = Regression(accepted, study.tolerance if tolerance is None else tolerance)
    with running(study.out) as ledger:
        folder = f"{REPLAYS}/{ledger.id}"
        try:
            with regression.computing():
                empty = replace(ledger, cache=ledger.cache.inside(folder))
                yield regression, open_collection(study, empty, accepted.record.catalogue)
        finally:
            with suppress(BadInput, Failure):  # left for `prune`, rather than hide the outcome
                concurrently(ledger.cache.delete, ledger.cache.list(folder))
