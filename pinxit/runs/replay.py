"""Replay an accepted run from its photographs, and say whether any known attribution has moved."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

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
        command = shlex.join(["pinxit", "accept", self.accepted.results.address])
        return f"If this is a mistake, undo it. If it is meant, run the study, review it, and accept it: {command}"

    def add(self, fault: str, file: str = "") -> None:
        self.faults.append(fault)
        if file and file not in self.files:
            self.files.append(file)

    def still_there(self, ingested: IngestedCollection) -> IngestedCollection:
        """The accepted entries that can be replayed. A questioned work may come and go; a known one may not."""
        entries = []
        for entry in ingested.catalogue.entries:
            photograph, known = ingested.photographs.get(entry.file), entry.role != "questioned"
            same = photograph and photograph.sha256 == self.accepted.record.inputs[entry.file]
            if known and not same:
                lost = "cannot be read" if entry.key in ingested.listing else "is missing"
                self.add(
                    f"The {entry.role} photograph {entry.file} {'has been replaced' if photograph else lost}.",
                    entry.file,
                )
            if same or (known and photograph):
                entries.append(entry)
        photographs = {entry.file: ingested.photographs[entry.file] for entry in entries}
        catalogue = replace(ingested.catalogue, entries=tuple(entries))
        return replace(ingested, catalogue=catalogue, photographs=photographs, problems=[])

    def compare(self, results: Sequence[MethodResult]) -> None:
        """Add a fault for other weights, a lower accuracy, and each known work that has moved."""
        for result in results:
            tiled, name = result.predicted.tiled, result.predicted.tiled.method.name
            was, now = (each["works"]["accuracy"] for each in (self.accepted.metrics[name], result.metrics))
            if tiled.machine.weights != self.accepted.record.methods[name].weights:
                self.add(f"The pretrained weights of {name} are not those of the accepted run.")
            if now < was - 1e-9:
                self.add(f"The accuracy of {name} fell from {was:.1%} to {now:.1%}.")
        before = self.accepted.scores.filter(pl.col("role") != "questioned")
        scores = pl.concat(result.scores for result in results)
        for move in moves(before, scores, self.tolerance):
            self.add(described(move), move.file)
        self.compared = before["score"].count()
        distances = [abs((move.score or 0) - (move.score_before or 0)) for move in moves(before, scores, 0)]
        self.largest_move = max(distances, default=0)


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
            empty = replace(ledger, cache=ledger.cache.inside(folder))
            yield regression, open_collection(study, empty, accepted.record.catalogue)
        except BadInput as error:
            if not regression.faults:  # such as a collection that is gone: the check itself has failed
                raise Failure(f"Run {accepted.id} could not be replayed. {error}") from None
            regression.faults += error.args  # what the lost photographs have led to
        finally:
            with suppress(BadInput, Failure):  # left for `prune`, rather than hide the outcome
                concurrently(ledger.cache.delete, ledger.cache.list(folder))
