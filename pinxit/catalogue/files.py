"""Which files of a collection are photographs, and which one a `file` cell means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from pinxit.catalogue.sheet import Remarks, Row
from pinxit.catalogue.spelling import did_you_mean, nearest, tidy
from pinxit.errors import BadInput
from pinxit.storage.folder import Folder
from pinxit.storage.store import Store, Stored
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".ptif", ".btf", ".webp", ".avif"}
SUFFIXES |= {".jp2", ".j2k", ".jpf", ".jpx", ".heic", ".heif"}
UNREAD_SUFFIXES = {
    ".bmp",
    ".gif",
    ".jxl",
    ".psd",
    ".psb",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".iiq",
    ".3fr",
}
LITTER = {"", "__macosx", "@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "$recycle.bin"}
LITTER |= {"recycler", "system volume information", "lost+found", "network trash folder", "temporary items"}
MOST_SUGGESTIONS = 20  # each one searches the whole listing


def is_photograph(key: str) -> bool:
    """Going by its name alone."""
    return not _is_litter(key) and PurePosixPath(key).suffix.lower() in SUFFIXES


def _is_litter(key: str) -> bool:
    """What operating systems, archivers and file servers leave about."""
    return any(part.casefold() in LITTER or part.startswith((".", "~$")) for part in key.split("/"))


def shown(key: str) -> str:
    return unicodedata.normalize("NFC", key)


def loosely(path: str) -> str:
    """A path as Windows and macOS compare it."""
    return "/".join(tidy(part).casefold() for part in path.split("/"))


class Files:
    """A collection's listing, looked up as Windows and macOS would: without regard to case or to NFC."""

    def __init__(self, store: Store, listing: Mapping[str, Stored], remarks: Remarks) -> None:
        self.store, self.listing, self.remarks = store, listing, remarks
        self.keys = sorted(key for key in listing if not _is_litter(key))
        self.photographs = [key for key in self.keys if is_photograph(key)]
        self._alike = defaultdict(list)
        for key in self.keys:
            self._alike[loosely(key)].append(key)
        self._suggestions = 0

    def sheet(self, stem: str) -> Stored | None:
        """`stem`.csv or `stem`.xlsx, if there is one."""
        found = [key for suffix in ("csv", "xlsx") for key in self._alike.get(f"{stem}.{suffix}", [])]
        if len(found) > 1:
            raise BadInput(f"The collection has both {' and '.join(found)}. Keep one.")
        if found and self._leads_outside(found[0]):
            raise BadInput(_link_problem(found[0]))
        for key in () if found else self.keys:
            if re.fullmatch(rf"{stem}?( ?\(?\d\)?)?(\.(csv|tsv|txt|xls[xmb]?|ods|numbers))+", key.lower()):
                raise BadInput(f"{key} would not be read. Save it as {stem}.csv or {stem}.xlsx.")
        return self.listing[found[0]] if found else None

    def matching(self, typed: str) -> list[str]:
        """The keys that a typed path may mean: the one spelled just so, or else all that are like it."""
        path = str(PurePosixPath(typed.replace("\\", "/")))
        alike = self._alike.get(loosely(path), [])
        return [key for key in alike if shown(key) == path] or alike

    def named_in(self, row: Row) -> str | None:
        """The key that a row's `file` means. Only what is in the listing is ever opened."""
        typed = row.text("file")
        path, exact = PurePosixPath(typed.replace("\\", "/")), self.matching(typed)
        if len(exact) == 1:
            return exact[0]
        if exact:
            cause = f"could be any of {listed(map(quoted, exact), 'or')}. Rename all but one."
        elif not typed:
            cause = "names no file. Give the photograph's path, or delete the row."
        elif path.is_absolute() or ".." in path.parts or re.match(r"~|[a-zA-Z][\w+.-]*:/", str(path)):
            cause = "reaches outside the collection. Copy the photograph in, and give its path from there."
        else:
            cause = (
                f"is not in the collection. {did_you_mean(self._meant(path), 'Add it, or delete the row.')}"
            )
        self.remarks.problems.append(f"{row.place}: {quoted(typed) if typed else 'the row'} {cause}")
        return None

    def usable(self, keys: list[str]) -> set[str]:
        """Those that may be opened, and can be told apart by name. Each other is a problem."""
        by_name: dict[str, str] = {}
        for key in keys:
            if self._leads_outside(key):
                self.remarks.problems.append(_link_problem(key))
            elif re.search("[\x00-\x1f\ud800-\udfff]", key):
                self.remarks.problems.append(f"{quoted(key)} has a name that is not plain text. Rename it.")
            elif by_name.setdefault(shown(key), key) != key:
                self.remarks.problems.append(
                    f"Two files are named {quoted(shown(key))}, with accents encoded in two ways. Keep one."
                )
        return set(by_name.values())

    def remark_on_the_unread(self, catalogued: set[str]) -> None:
        """Pictures that a user may take to be in the study, and are not."""
        unread = [
            k for k in self.keys if PurePosixPath(k).suffix.lower() in UNREAD_SUFFIXES and k not in catalogued
        ]
        if unread:
            self.remarks.findings.append(Finding("unread-format", tuple(map(shown, unread))))
        if isinstance(self.store, Folder) and self.store.root.is_dir():
            for path in sorted(self.store.root.iterdir()):
                if path.is_dir() and not _is_litter(path.name) and self._leads_outside(path.name):
                    self.remarks.problems.append(_link_problem(path.name))

    def _leads_outside(self, key: str) -> bool:
        if not isinstance(self.store, Folder):
            return False
        return not (self.store.root / key).resolve().is_relative_to(self.store.root.resolve())

    def _meant(self, path: PurePosixPath) -> str | None:
        self._suggestions += 1
        if self._suggestions > MOST_SUGGESTIONS:
            return None
        same_stem = [
            key for key in self.photographs if loosely(PurePosixPath(key).stem) == loosely(path.stem)
        ]
        return nearest(str(path), map(shown, same_stem or self.photographs), 0 if same_stem else 0.8)


def _link_problem(key: str) -> str:
    return f"{quoted(key)} is a link that leads outside the collection. Put a copy in its place."
