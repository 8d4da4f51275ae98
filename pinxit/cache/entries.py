"""The cache's entries. One is a step's result and its attachments, which are verified whenever they are read.

Attachments are plain files, `KEY.parquet` for instance. `KEY.json` is written last, and marks the entry as
whole. It has the checksums on its first line and the result on the rest, so they cost no file of their own.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from pinxit.errors import Failure
from pinxit.storage.store import RESULT, Store, concurrently, sha256
from pinxit.storage.verified import Verified

BETWEEN = b',\n"result":'


class Damaged(Failure):
    """A file that the cache should hold is missing or altered. Its arguments are the cache's address and the key."""

    def __str__(self) -> str:
        return f"{'/'.join(self.args)} is damaged or missing. Run the command again to compute it anew."


class NoResult(Damaged, FileNotFoundError):
    """The same of an entry's result. To whoever is only looking for it, the entry is not there."""

    def __init__(self, *args: str) -> None:
        self.args = args  # OSError would take them for an errno and its text


class _Header(BaseModel):
    key: str
    sha256: dict[str, str]  # by suffix
    etags: dict[str, str]  # the same, on S3


def entry_of(key: str) -> tuple[str, str]:
    """The entry's key and the suffix, from a file's key."""
    entry, dot, suffix = key.partition(".")
    return entry, dot + suffix


@dataclass(frozen=True)
class Cache(Verified):
    """Reading `KEY.json` gives the result alone. Nothing is flushed: what a power cut spoils is computed again."""

    _headers: dict[str, _Header] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def at(cls, raw: Store) -> "Cache":
        return cls(raw.address, raw)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.address, self.raw)  # a task travels without the checksums of all the others

    def inside(self, folder: str) -> "Cache":
        return Cache.at(self.raw.inside(folder))

    def write(self, key: str, data: bytes, flush: bool = False) -> str:
        """A file that is no entry, such as a lease. It can be listed, but not read."""
        return self.raw.write(key, data, flush)

    def write_entry(self, key: str, result: bytes, attachments: Mapping[str, bytes]) -> None:
        etags = {suffix: self.write(key + suffix, data) for suffix, data in attachments.items()}
        header = _Header(
            key=key,
            sha256={suffix: sha256(data) for suffix, data in {**attachments, RESULT: result}.items()},
            etags={suffix: etag for suffix, etag in etags.items() if etag},
        )
        self.write(key + RESULT, header.model_dump_json().encode()[:-1] + BETWEEN + result + b"}")
        self._headers[key] = header

    def read(self, key: str) -> bytes:
        entry, suffix = entry_of(key)
        if suffix == RESULT:
            return self._result(entry)
        with suppress(FileNotFoundError):
            expected, data = self.checksum(key), self.raw.read(key)
            if sha256(data) == expected:
                return data
        raise Damaged(self.address, key)

    def checksum(self, key: str) -> str:
        entry, suffix = entry_of(key)
        with suppress(NoResult, KeyError):
            return self._header(entry).sha256[suffix]
        raise Damaged(self.address, key)

    def etag(self, key: str) -> str:
        entry, suffix = entry_of(key)
        return self._header(entry).etags.get(suffix, "")

    def suffixes(self, entry: str) -> list[str]:
        """Those of an entry's files. Empty if its result is missing or damaged."""
        try:
            return list(self._header(entry).sha256)
        except NoResult:
            return []

    def discard_damaged(self, entries: Iterable[str]) -> None:
        """Read these entries through, and unmark each that is damaged, so that it is computed again."""

        def scrub(entry: str) -> None:
            try:
                self._result(entry)
                for suffix in set(self.suffixes(entry)) - {RESULT}:
                    self.read(entry + suffix)
            except Damaged:
                self.delete(entry + RESULT)

        concurrently(scrub, entries)

    def _header(self, entry: str) -> _Header:
        if entry not in self._headers:
            self._result(entry)
        return self._headers[entry]

    def _result(self, entry: str) -> bytes:
        with suppress(FileNotFoundError, ValidationError):
            first, _, rest = self.raw.read(entry + RESULT).partition(BETWEEN)
            header, result = _Header.model_validate_json(first + b"}"), rest[:-1]
            if header.key == entry and header.sha256.get(RESULT) == sha256(result):
                self._headers[entry] = header
                return result
        raise NoResult(self.address, entry + RESULT)
