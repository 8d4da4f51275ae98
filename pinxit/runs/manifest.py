"""run.json: what a run was given, what it did, and all that is needed to repeat it or to score against it.

format.json defines what is stored, and a test holds these classes to it. To change it, add a migration.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from pinxit.audit.details import Detail, with_details
from pinxit.audit.likeness import Pair
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.evidence.judgement import Verdict
from pinxit.evidence.splits import Split
from pinxit.geometry import Size
from pinxit.methods.scale import Scale
from pinxit.runs.environment import Environment
from pinxit.runs.migrations import FORMAT
from pinxit.settings.study import Study
from pinxit.stages.canary import Response
from pinxit.stages.ingest import Photograph
from pinxit.wording.findings import Finding
from pinxit.wording.sentences import table, worded


@dataclass(frozen=True)
class MethodRecord:
    summary: str
    colouring: str
    scale: Scale
    weights: str  # the hash of its pretrained weights, if it has any
    splits: list[Split]
    models: dict[str, str]  # keys in kept/, by split
    readings: dict[str, str]  # the same, by the file of a reference photograph
    canary: Response
    seen: dict[str, Size] = field(default_factory=dict)  # by file: the pixels that it looked at
    withheld: list[Verdict] = field(default_factory=list)  # from questioned works, because controls failed
    alternative: str = ""  # to the artist, as the verdicts of format 1 name it


@dataclass(frozen=True)
class Move:
    """A row of the scores that is in two runs, and differs."""

    file: str
    method: str
    region: str
    score_before: float | None
    score: float | None
    verdict_before: str
    verdict: str


@dataclass(frozen=True)
class Change:
    """An input that differs from an earlier run's. Its kinds are those of wording/changes.toml."""

    kind: str
    file: str = ""
    title: str = ""
    facts: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        name = f"{self.title} ({self.file})" if self.title else self.file
        return worded(table("changes")[self.kind], name=name, **self.facts)


@dataclass(frozen=True)
class Changes:
    since: str  # the earlier run's id
    inputs: list[Change] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)


class Manifest(BaseModel):
    format: int = FORMAT
    id: str
    created: datetime
    settings: Study
    versions: dict[str, str]
    device: str
    precision: str
    environment: Environment = Environment()
    inputs: dict[str, str]  # SHA-256, by file
    timings: dict[str, float]  # seconds
    steps: dict[str, dict[str, int]]
    findings: list[Finding]
    changes: Changes | None
    catalogue: Catalogue
    works: dict[str, str]  # by file, once photographs of one painting were joined
    pairs: list[tuple[str, str, Pair]] = []  # of reference photographs that show one painting or design
    details: dict[str, Detail] = {}  # by the file of a close-up
    photographs: dict[str, Photograph]
    methods: dict[str, MethodRecord]

    @property
    def entries(self) -> list[Entry]:
        joined = [replace(entry, work=self.works[entry.file]) for entry in self.catalogue.entries]
        return with_details(joined, self.details)
