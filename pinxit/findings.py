"""What a run tells its reader beside the scores."""

from dataclasses import dataclass

from pinxit.naming import listed


@dataclass(frozen=True)
class Finding:
    """Something that weakens or explains a result. `files` is empty when it concerns the whole study."""

    kind: str
    files: tuple[str, ...]
    message: str

    @property
    def in_full(self) -> str:
        """With its files, if the message names none."""
        is_unnamed = self.files and not any(file in self.message for file in self.files)
        return f"{self.message} See {listed(self.files)}." if is_unnamed else self.message
