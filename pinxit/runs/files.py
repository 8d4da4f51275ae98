"""A run's files, and checksums.txt, which lists them as `sha256sum --check` expects."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pinxit.errors import BadInput
from pinxit.storage.store import Store, concurrently, sha256
from pinxit.storage.verified import Verified

CHECKSUMS = "checksums.txt"


class NotInRun(BadInput, FileNotFoundError):
    """A file that the run is not known to have had."""


def damaged(address: str) -> str:
    return f"{address} is damaged or missing. Restore it from a copy, or run the study again."


@dataclass(frozen=True)
class RunFiles(Verified):
    """A run's folder, or a folder in it. Format 1 has no checksums, so its files are taken as they are."""

    root: Store  # the run's folder, unchecked
    checksums: dict[str, str] = field(compare=False, repr=False)  # by key in the run
    folder: str = ""  # with its "/"

    @classmethod
    def at(cls, root: Store) -> "RunFiles":
        try:
            lines = root.read(CHECKSUMS).decode(errors="replace").splitlines()
        except FileNotFoundError:
            return cls(root.address, root, root, {})
        # An emptied list vouches for nothing, and must not pass for format 1.
        return cls(root.address, root, root, {line[66:]: line[:64] for line in lines or [""]})

    def inside(self, folder: str) -> "RunFiles":
        raw = self.raw.inside(folder)
        return replace(self, address=raw.address, raw=raw, folder=f"{self.folder}{folder}/")

    def read(self, key: str) -> bytes:
        expected = self.checksums.get(self.folder + key)
        try:
            data = self.raw.read(key)
        except FileNotFoundError:
            raise (BadInput if expected else NotInRun)(damaged(self.address_of(key))) from None
        if self.checksums and self.folder + key != CHECKSUMS and sha256(data) != expected:
            raise BadInput(damaged(self.address_of(key) if expected else self.root.address_of(CHECKSUMS)))
        return data

    def write(self, key: str, data: bytes, flush: bool = True) -> str:
        self._enter({key: sha256(data)})
        return self.raw.write(key, data, flush)

    def write_all(self, files: Mapping[str, bytes]) -> None:
        self._enter({key: sha256(data) for key, data in files.items()})
        concurrently(lambda key: self.raw.write(key, files[key]), files)

    def copy_all(self, source: Store, copies: Mapping[str, str]) -> None:
        """`copies` has a key in the source for each key here."""
        self._enter(dict(zip(copies, source.map(source.checksum, copies.values()), strict=True)))
        self.raw.map(lambda key: self.raw.copy(source, copies[key], key), copies)
        self.raw.flush(copies)

    def _enter(self, checksums: Mapping[str, str]) -> None:
        """Files are listed before they are written, so that pruning knows what a killed run has left."""
        self.checksums.update({self.folder + key: checksum for key, checksum in checksums.items()})
        lines = (f"{checksum}  {key}\n" for key, checksum in sorted(self.checksums.items()))
        self.root.write(CHECKSUMS, "".join(lines).encode())
