"""What the page knows of a collection. Its catalogue is read at once, and its photographs in the background."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from pinxit import progress
from pinxit.cache.stage import in_threads, recomputing, running
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.files import Files, shown
from pinxit.catalogue.reader import read_catalogue
from pinxit.catalogue.sheet import Remarks
from pinxit.errors import BadInput, Failure
from pinxit.experiments.check import Checked, look_over
from pinxit.pace import Timeline
from pinxit.settings.listing import list_collection
from pinxit.settings.request import Request
from pinxit.settings.study import Study, read_study
from pinxit.stages.ingest import Photograph, open_collection, plan_ingest
from pinxit.stages.tile import TiledCollection
from pinxit.storage.addresses import open_store
from pinxit.wording.findings import Finding

ROLES = ("questioned", "autograph", "comparative", "control")
UNUSED = "unused"  # in place of a role: skipped, or kept out by a problem


class _Superseded(Exception):
    """Ends a check whose result nobody will read."""


@dataclass(eq=False)
class Overview:
    """One state of a collection. The check fills it in."""

    study: Study
    files: Files
    catalogue: Catalogue
    photographs: dict[str, Photograph]  # by file; those of the state before, until they have been read again
    problems: list[str]
    checked: Checked | None = None
    is_checking: bool = True
    has_failed: bool = False  # for a reason that may pass
    timeline: Timeline = field(default_factory=Timeline)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.file: entry for entry in self.catalogue.entries}

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each photograph that may be opened, by file. No other path is ever read for a request."""
        used = {entry.file: entry.key for entry in self.catalogue.entries}
        others = self.files.usable([key for key in self.files.photographs if shown(key) not in used])
        return used | {shown(key): key for key in sorted(others)}

    @cached_property
    def by_role(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self.keys:
            files[self.entries[file].role if file in self.entries else UNUSED].append(file)
        return {role: files[role] for role in (*ROLES, UNUSED) if role in files}

    @property
    def tiled(self) -> list[TiledCollection]:
        return self.checked.tiled_by_method if self.checked else []

    @property
    def findings(self) -> list[Finding]:
        return self.checked.findings if self.checked else [*self.catalogue.findings]

    def problems_of(self, file: str) -> list[str]:
        return [problem for problem in self.problems if file in problem]


class Checker:
    """Keeps an `Overview` in step with a collection. Raises `BadInput` if the request cannot make a study."""

    def __init__(self, request: Request) -> None:
        self.request = request.model_copy(update={"out": read_study(request).out})
        self._reading, self._checking = threading.Lock(), threading.Lock()
        self._is_closed = False
        self._begin(self._read(read_study(self.request), self.list_files(), {}))

    def list_files(self) -> Files:
        """The collection as it is now."""
        listing = list_collection(self.request.collection, self.request.out)
        return Files(open_store(self.request.collection), listing, Remarks())

    def refresh(self) -> Overview:
        """The overview, begun anew if any file has changed."""
        with self._reading:
            files, before = self.list_files(), self.overview
            if files.listing != before.files.listing or before.has_failed:
                self._begin(self._read(read_study(self.request), files, before.photographs))
            return self.overview

    def close(self) -> None:
        """Stop checking, and wait for the steps that are under way."""
        self._is_closed = True
        with self._checking:
            pass

    def _read(self, study: Study, files: Files, photographs: dict[str, Photograph]) -> Overview:
        catalogue = read_catalogue(files.store, files.listing, study.artist_with_names)
        return Overview(study, files, catalogue, photographs, [*catalogue.problems])

    def _begin(self, overview: Overview) -> None:
        self.overview = overview
        threading.Thread(target=self._check_in_turn, args=(overview,), daemon=True).start()

    def _check_in_turn(self, overview: Overview) -> None:
        def require_wanted(_: object = None) -> None:
            if self._is_closed or self.overview is not overview:
                raise _Superseded

        with self._checking:
            progress.listeners += (ours := [overview.timeline.hear, require_wanted])
            try:
                require_wanted()
                _check(overview)
            except (BadInput, Failure) as error:
                overview.problems, overview.has_failed = str(error).splitlines(), isinstance(error, Failure)
            except _Superseded:
                pass
            except Exception:
                overview.problems, overview.has_failed = ["The check broke off. The terminal says why."], True
                raise
            finally:
                overview.is_checking = False
                for listener in ours:
                    progress.listeners.remove(listener)


@recomputing
def _check(overview: Overview) -> None:
    with running(overview.study.out) as ledger:
        ingested = in_threads(plan_ingest(open_collection(overview.study, ledger, overview.catalogue)))
        overview.photographs = ingested.photographs
        overview.checked = look_over(ingested)
