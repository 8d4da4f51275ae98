"""What a collection says of each photograph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pinxit.geometry import Outline
from pinxit.wording.findings import Finding

Role = Literal["autograph", "comparative", "control", "questioned"]
Relation = Literal["", "workshop", "pupil", "follower", "copy", "forgery"]


@dataclass(frozen=True)
class Entry:
    """One photograph. Outlines are in pixels of the upright photograph."""

    file: str  # its path within the collection, in NFC: the name that users see
    key: str  # the same, spelled as the store spells it
    work: str  # shared by photographs of one painting; `file` where the catalogue gives none
    artist: str  # empty for a questioned work
    role: Role
    relation: Relation = ""  # to the artist, of a work made to look like his: it is then in his circle
    title: str = ""
    genre: str = ""
    source: str = ""
    years: tuple[int, int] | None = None  # the first and the last in which it may have been painted
    height_cm: float | None = None
    width_cm: float | None = None
    crop: Outline | None = None  # four points are the painting's corners
    excludes: tuple[Outline, ...] = ()
    regions: dict[str, Outline] = field(default_factory=dict)

    @property
    def is_reference(self) -> bool:
        return self.role in ("autograph", "comparative")


def titled(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, each with its work's title, which a catalogue often gives on only one photograph."""
    titles = {(entry.role, entry.work): entry.title for entry in entries if entry.title}
    return [
        replace(entry, title=entry.title or titles.get((entry.role, entry.work), "")) for entry in entries
    ]


@dataclass(frozen=True)
class Spelling:
    """A wording of an attribution, with its qualifiers, and the role that it got."""

    wording: str
    role: Role
    relation: Relation
    photographs: int


@dataclass(frozen=True)
class Catalogue:
    """`problems` stop a study. They are gathered, with every sound entry, so that all are told at once."""

    artist: str  # spelled exactly as in its entries
    entries: tuple[Entry, ...]  # sorted by file; skipped photographs are not among them
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()  # sorted by role
