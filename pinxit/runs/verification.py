"""A referee's replay: every row of a run, from photographs that may have moved, on any machine."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory

import polars as pl

from pinxit.cache.machine import Machine
from pinxit.cache.stage import running
from pinxit.catalogue.entries import Catalogue
from pinxit.catalogue.files import is_photograph
from pinxit.results import Run
from pinxit.runs.changes import ROW, described, moves, row_name
from pinxit.runs.environment import environment, versions
from pinxit.runs.migrations import FORMAT
from pinxit.runs.replay import Replay
from pinxit.settings.study import Study
from pinxit.stages.aggregate import MethodResult
from pinxit.stages.ingest import Collection, hash_file, open_collection
from pinxit.storage.addresses import normal_address
from pinxit.storage.store import concurrently
from pinxit.wording.names import counted

RATIO_TOLERANCE = 20  # times a score's, for the log of a likelihood ratio: at 0.02, a factor of 1.5


@dataclass
class Verification(Replay):
    """The run is reproduced if there are no `faults`. `circumstances` may explain those that there are."""

    circumstances: list[str] = field(default_factory=list)  # how the software and the machine differ

    @property
    def headline(self) -> str:
        if self.faults:
            return f"Run {self.run.id} is not reproduced."
        return (
            f"Run {self.run.id} is reproduced: every verdict is the same, and {counted(self.compared, 'score')} "
            f"moved by at most {self.largest_move:.4f}, within the tolerance of {self.tolerance:g}."
        )

    def compare(self, results: Sequence[MethodResult]) -> None:
        """As any replay does, and the intervals, the likelihood ratios and the parts too."""
        super().compare(results)
        self.circumstances = circumstances(self.run, results[0].predicted.tiled.machine)
        both = self.run.scores.join(pl.concat(each.scores for each in results), on=ROW, suffix="_now")
        told = list(self.files)
        for row in both.drop_nulls(["score", "score_now"]).filter(~pl.col("file").is_in(told)).to_dicts():
            name = row_name(row["file"], row["method"], row["region"])
            if max(abs(row[end] - row[f"{end}_now"]) for end in ("ci_low", "ci_high")) > self.tolerance:
                ends = "{ci_low:.3f}–{ci_high:.3f} to {ci_low_now:.3f}–{ci_high_now:.3f}".format(**row)
                self.add(f"The interval of {name}, went from {ends}.", row["file"])
            was, now = row["likelihood_ratio"], row["likelihood_ratio_now"]
            if was and now and abs(math.log(now / was)) > RATIO_TOLERANCE * self.tolerance + 1e-9:
                self.add(f"The likelihood ratio of {name}, went from {was:.3g} to {now:.3g}.", row["file"])
        parts = self.run.parts, pl.concat(each.parts for each in results)
        before, after = (table.rename({"difference": "score"}) for table in parts)
        for move in moves(before, after, self.tolerance):
            if move.file not in told:
                self.add(f"Against the rest of the picture, {described(move)}", move.file)


def circumstances(run: Run, machine: Machine) -> list[str]:
    """A sentence for each way in which this software and machine are known to differ from the run's."""
    record, was, now = run.record, run.record.environment, environment()
    pairs = {name: (record.versions.get(name), version) for name, version in versions().items()} | {
        "The system": (was.system, now.system),
        "The processor": (was.processor, now.processor),
        "The device": (record.device, machine.device),
        "The precision": (record.precision, machine.precision),
    }
    found = [f"{name} was {old}, and is {new}." for name, (old, new) in pairs.items() if old and old != new]
    if record.format < FORMAT:
        found.insert(
            0, "An earlier release of pinxit made the run, by other rules. Verify it with that release."
        )
    elif was.source != now.source:
        commit = f", which was at commit {was.commit}" if was.commit else ""
        found.insert(0, f"The code of pinxit is not that which made the run{commit}.")
    return found


@contextmanager
def verifying(
    run: Run, collection: str = "", weights: str = "", tolerance: float | None = None
) -> Iterator[tuple[Verification, Collection]]:
    """The run's catalogue and settings, with a temporary cache, and a verification for the block to fill in."""
    study = _moved(run, collection, weights)
    verification = Verification(run, study.tolerance if tolerance is None else tolerance)
    cure = "" if collection else "If the photographs have moved, give --collection."
    with (
        TemporaryDirectory(prefix="pinxit-") as folder,
        running(folder) as ledger,
        verification.computing(cure),
    ):
        opened = open_collection(study, ledger, run.record.catalogue)
        yield verification, replace(opened, catalogue=_found_by_content(opened, run))


def _moved(run: Run, collection: str, weights: str) -> Study:
    study = run.record.settings
    methods = {
        name: settings | {"weights": normal_address(weights)}
        if weights and "weights" in settings
        else settings
        for name, settings in study.methods.items()
    }
    where = normal_address(collection) if collection else study.collection
    return study.model_copy(update={"collection": where, "out": run.results.address, "methods": methods})


def _found_by_content(collection: Collection, run: Run) -> Catalogue:
    """The catalogue, with each photograph that has lost its name found again by its SHA-256."""
    catalogue, listing = collection.catalogue, collection.listing
    known = {entry.key for entry in catalogue.entries}
    if known <= listing.keys():
        return catalogue

    def hashed(key: str) -> tuple[str, str]:
        with suppress(OSError), collection.store.local(key) as path:
            return hash_file(path), key
        return "", key

    keys = dict(concurrently(hashed, [key for key in listing if key not in known and is_photograph(key)]))
    entries = [
        entry
        if entry.key in listing
        else replace(entry, key=keys.get(run.record.inputs[entry.file], entry.key))
        for entry in catalogue.entries
    ]
    return replace(catalogue, entries=tuple(entries))
