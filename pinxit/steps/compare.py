"""The search for photographs of one painting, and for paintings of one design."""

from dataclasses import dataclass

from pinxit.audit.likeness import Likeness, compare, shortlist
from pinxit.steps.code_version import code_version
from pinxit.steps.ingest import read_signature
from pinxit.steps.step import Step, computing
from pinxit.store import concurrently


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
