"""The search for photographs of one painting, and for paintings of one design."""

from collections.abc import Mapping
from dataclasses import dataclass

from pinxit.audit.leakage import Pairs
from pinxit.audit.likeness import Likeness, compare, shortlist
from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Ledger, Stage, in_threads
from pinxit.cache.step import Step, computing
from pinxit.stages.ingest import read_signature
from pinxit.storage.store import concurrently


@dataclass(frozen=True, eq=False)
class Shortlist(Step[list[tuple[int, int]]]):
    stage = "shortlist"
    result_type = list[tuple[int, int]]
    signatures: list[str]  # the keys of photographs
    among: list[int] | None = None

    @property
    def label(self) -> str:
        return "all photographs"

    def inputs(self) -> tuple[object, ...]:
        return self.signatures, self.among, code_version(__name__)

    def run(self) -> bool:
        signatures = concurrently(lambda key: read_signature(self.cache, key), self.signatures)
        return self.keep(shortlist(signatures, self.among))


@dataclass(frozen=True, eq=False)
class Compare(Step[Likeness | None]):
    stage = "compare"
    result_type = Likeness | None
    signatures: list[str]  # the keys of two photographs

    @property
    def label(self) -> str:
        return "two photographs"

    def inputs(self) -> tuple[object, ...]:
        return sorted(self.signatures), code_version(__name__)

    def run(self) -> bool:
        first, second = (read_signature(self.cache, key) for key in self.signatures)
        with computing:
            likeness = compare(first, second)
        return self.keep(likeness)


def find_pairs(signatures: Mapping[str, str], ledger: Ledger, among: list[int] | None = None) -> Pairs:
    """Photographs of one painting or design, given each file's key. The steps are too small for a task each."""
    files, keys, cache = list(signatures), list(signatures.values()), ledger.cache
    [candidates] = in_threads(Stage("Looking for duplicates", ledger, [Shortlist(cache, keys, among)], list))
    steps = [Compare(cache, [keys[i], keys[j]]) for i, j in candidates]
    found = in_threads(Stage("Comparing look-alikes", ledger, steps, list))
    return {(files[i], files[j]): alike for (i, j), alike in zip(candidates, found, strict=True) if alike}
