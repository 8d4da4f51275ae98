"""The search for photographs of one painting, and for paintings of one design."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from pinxit.audit.leakage import Pairs
from pinxit.audit.likeness import Pair, compare, sketch
from pinxit.audit.shortlist import Candidate, closest_partners, shortlist
from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Ledger, Stage, in_threads
from pinxit.cache.step import Step, adapter, computing
from pinxit.stages.ingest import read_signature
from pinxit.storage.store import RESULT


@dataclass(frozen=True)
class Shortlisted:
    """The pairs worth comparing, and what a later search needs in order to add to them."""

    version: str  # of the code
    signatures: list[str]  # keys; empty unless every pair of them was searched
    candidates: list[Candidate]


@dataclass(frozen=True, eq=False)
class Shortlist(Step[Shortlisted]):
    """A pair's place on it depends on its two photographs, so only pairs new since the last search are tested."""

    stage = "shortlist"
    result_type = Shortlisted
    signatures: list[str]  # the keys of photographs
    among: list[int] | None = None

    @property
    def label(self) -> str:
        return "all photographs"

    def inputs(self) -> tuple[object, ...]:
        return self.signatures, self.among, code_version(__name__)

    def run(self) -> bool:
        new, candidates = self._since_last_search() if self.among is None else (self.among, [])
        if new:
            sketches = self.cache.map(lambda key: sketch(read_signature(self.cache, key)), self.signatures)
            candidates += shortlist(sketches, new)
        searched = self.signatures if self.among is None else []
        return self.keep(Shortlisted(code_version(__name__), searched, sorted(candidates)))

    def _since_last_search(self) -> tuple[list[int], list[Candidate]]:
        """The photographs that the latest stored search did not see, and what it found among the others."""
        last = Shortlisted("", [], [])
        stored = [each for each in self.cache.list(self.stage).values() if each.key.endswith(RESULT)]
        with suppress(FileNotFoundError, ValidationError):
            if latest := max(stored, key=lambda each: each.modified, default=None):
                last = adapter(Shortlisted).validate_json(self.cache.read(latest.key))
        known = last.signatures if last.version == code_version(__name__) else []
        places = {key: place for place, key in enumerate(self.signatures)}
        # One file may be there twice. It is then new in all its places but one.
        moved = {old: places.pop(key) for old, key in enumerate(known) if key in places}
        kept = [
            Candidate(min(moved[i], moved[j]), max(moved[i], moved[j]), shared)
            for i, j, shared in last.candidates
            if i in moved and j in moved
        ]
        return sorted(set(range(len(self.signatures))) - set(moved.values())), kept


@dataclass(frozen=True, eq=False)
class Compare(Step[Pair | None]):
    stage = "compare"
    result_type = Pair | None
    signatures: list[str]  # the keys of two photographs

    @property
    def label(self) -> str:
        return "two photographs"

    def inputs(self) -> tuple[object, ...]:
        return self.signatures, code_version(__name__)

    def run(self) -> bool:
        first, second = (read_signature(self.cache, key) for key in self.signatures)
        with computing:
            pair = compare(first, second)
        return self.keep(pair)


def find_pairs(signatures: Mapping[str, str], ledger: Ledger, among: list[int] | None = None) -> Pairs:
    """Photographs of one painting or design, given each file's key. With `among`, only pairs with one of these.

    A pair's files are in the order given. The steps are too small for a task each.
    """
    files, keys, cache = list(signatures), list(signatures.values()), ledger.cache
    [searched] = in_threads(Stage("Looking for duplicates", ledger, [Shortlist(cache, keys, among)], list))
    partners = closest_partners(searched.candidates)
    # Sorted, so that renaming a file does not repeat its comparisons.
    steps = [Compare(cache, sorted([keys[i], keys[j]])) for i, j in partners]
    found = in_threads(Stage("Comparing look-alikes", ledger, steps, list))
    return {
        (files[i], files[j]): pair if keys[i] <= keys[j] else pair.reversed()
        for (i, j), pair in zip(partners, found, strict=True)
        if pair
    }
