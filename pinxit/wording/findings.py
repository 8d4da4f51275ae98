"""What a run tells its reader beside the scores."""

from dataclasses import dataclass, field
from typing import Any

from pinxit.wording.names import listed
from pinxit.wording.sentences import table, worded


def kinds() -> dict[str, dict[str, str]]:
    """Each kind of finding's `heading` and `message`, the gravest first."""
    return table("study_findings") | table("catalogue_findings")


@dataclass(frozen=True)
class Finding:
    """Something that weakens or explains a result. `files` is empty when it concerns the whole study."""

    kind: str
    files: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    message: str = ""  # worded from the facts, unless a stored run gives the words that it was published in

    def __post_init__(self) -> None:
        if not self.message:
            object.__setattr__(
                self, "message", worded(kinds()[self.kind]["message"], files=self.files, **self.facts)
            )

    @property
    def in_full(self) -> str:
        """With its files, if the message names none."""
        is_unnamed = self.files and not any(file in self.message for file in self.files)
        return f"{self.message} See {listed(self.files)}." if is_unnamed else self.message
