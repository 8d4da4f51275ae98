"""The results of a study, as they lie in a store: runs, which never change, and a pointer to the latest."""

import io
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pinxit.cache.step import adapter
from pinxit.errors import BadInput
from pinxit.evidence.predictions import Predictions
from pinxit.runs.files import NotInRun, RunFiles, damaged
from pinxit.runs.manifest import Manifest
from pinxit.runs.migrations import FORMAT, grounds_from_1, migrated, predictions_from_1
from pinxit.runs.tables import PARTS, SCORES, SURVIVAL, Area, Explanations
from pinxit.stages.ingest import read_preview
from pinxit.stages.passages import Passage
from pinxit.stages.predict import read_predictions
from pinxit.storage.addresses import Address, open_store
from pinxit.storage.pointers import LATEST, RUNS, read_pointer, write_pointer
from pinxit.storage.store import Store
from pinxit.wording.names import file_slug
from pinxit.wording.verdicts import Grounds

T = TypeVar("T")
RECORD, KEPT = "run.json", "kept"
CACHE_KEYS, REPLAYS = "cache-keys.txt", "replays"
IS_REFERENCE = pl.col("role").is_in(["autograph", "comparative"])  # of a row of the scores


def heatmap_key(file: str, method: str, suffix: str) -> str:
    return f"heatmaps/{file_slug(file)}.{method}{suffix}"


def as_csv(table: pl.DataFrame) -> bytes:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    safe = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@])", "'$1").replace("", None))
    return safe.write_csv(float_precision=6).encode()


def as_parquet(table: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def as_json(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, indent=2, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Run:
    """One run's files, each read and verified when first asked for. A damaged one raises BadInput."""

    results: Store
    id: str
    draft: bytes = field(default=b"", compare=False, repr=False)  # its run.json, until that is written

    @cached_property
    def store(self) -> RunFiles:
        return RunFiles.at(self.results.inside(f"{RUNS}/{self.id}"))

    @property
    def kept(self) -> RunFiles:
        """Its models, previews and signatures, so that it outlives the cache."""
        return self.store.inside(KEPT)

    def parsed(self, key: str, parse: Callable[[bytes], T]) -> T:
        """What one of its files holds. In format 1, a failure to parse it is the only sign of damage."""
        try:
            return parse(self.store.read(key))
        except (ValueError, LookupError, TypeError, pl.exceptions.PolarsError):
            raise BadInput(damaged(self.store.address_of(key))) from None

    @cached_property
    def record(self) -> Manifest:
        if self.draft:
            return Manifest.model_validate_json(self.draft)
        try:
            return self.parsed(RECORD, self._manifest)
        except BadInput:
            with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
                self._require_known(json.loads(self.store.raw.read(RECORD)))  # its checksums may differ too
            raise

    def _manifest(self, data: bytes) -> Manifest:
        self._require_known(content := json.loads(data))
        return Manifest.model_validate(migrated(content))

    def _require_known(self, content: Mapping[str, Any]) -> None:
        if content["format"] > FORMAT:
            raise BadInput(f"{self.store.address} was written by a later pinxit. Upgrade to read it.")

    @cached_property
    def scores(self) -> pl.DataFrame:
        """As in scores.csv. Format 1 has no likelihood ratios."""
        return pl.concat(
            [pl.DataFrame(schema=SCORES), self.parsed("scores.parquet", pl.read_parquet)], how="diagonal"
        )

    def _since_format_2(self, key: str, parse: Callable[[bytes], T], empty: T) -> T:
        return empty if self.record.format == 1 else self.parsed(key, parse)

    @cached_property
    def parts(self) -> pl.DataFrame:
        """As in parts.csv: each region against the rest of its picture."""
        return self._since_format_2("parts.parquet", pl.read_parquet, pl.DataFrame(schema=PARTS))

    @cached_property
    def survival(self) -> pl.DataFrame:
        """Each questioned work's and control's scores, as other photographers might have given it."""
        return self._since_format_2("survival.parquet", pl.read_parquet, pl.DataFrame(schema=SURVIVAL))

    @cached_property
    def _explanations(self) -> Explanations:
        return self._since_format_2("explanations.json", adapter(Explanations).validate_json, Explanations())

    @property
    def areas(self) -> list[Area]:
        """The passages that stand out, in questioned works and controls that have no regions."""
        return self._explanations.areas

    @cached_property
    def grounds(self) -> dict[tuple[str, str, str], Grounds]:
        """Each row's note, in its parts, by file, method and region."""
        if (record := self.record).format > 1:
            return {(file, method, region): said for file, method, region, said in self._explanations.grounds}
        return {
            (row["file"], row["method"], row["region"]): grounds_from_1(
                row, record.catalogue.artist, record.methods[row["method"]].alternative
            )
            for row in self.scores.to_dicts()
        }

    def held_out(self, method: str) -> dict[str, Predictions]:
        """Each reference photograph's predictions, by file."""

        def read(key: str) -> Predictions:
            if self.record.format == 1:
                return self.parsed(f"{KEPT}/{key}.json", lambda data: predictions_from_1(json.loads(data)))
            return read_predictions(self.kept, key)

        keys = self.record.methods[method].readings
        return dict(zip(keys, self.kept.map(read, keys.values()), strict=True))

    @cached_property
    def patches(self) -> pl.DataFrame:
        return self.parsed("patches.parquet", pl.read_parquet)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.parsed("metrics.json", json.loads)

    @cached_property
    def passages(self) -> dict[str, list[Passage]]:
        """By file. Empty unless dense-probe was among the methods."""
        return self.parsed("passages.json", adapter(dict[str, list[Passage]]).validate_json)

    def preview(self, file: str) -> NDArray[np.uint8]:
        """It shows the photograph's `frame`."""
        return read_preview(self.kept, self.record.photographs[file])


def pointed_to(results: Store, pointer: str = LATEST) -> Run | None:
    """The run that a pointer names, to compare another with. None unless its record and scores can be read."""
    if run_id := read_pointer(results, pointer):
        with suppress(BadInput):
            if (run := Run(results, run_id)).record and run.scores.width:
                return run
    return None


def point_to(run: Run, pointer: str = LATEST) -> None:
    write_pointer(run.results, run.id, pointer)


def open_run(address: Address) -> Run:
    """The latest run in a results folder, or the very run that the address names."""
    store = open_store(address)
    results, _, run_id = store.address.rpartition(f"/{RUNS}/")
    if (latest := read_pointer(store)) == "":
        raise BadInput(
            f"{store.address_of(LATEST)} is damaged. Run the study again, or name a run: {store.address_of(RUNS)}/ID."
        )
    if latest or (results and "/" not in run_id):
        with suppress(NotInRun):
            if (run := Run(store, latest) if latest else Run(open_store(results), run_id)).record:
                return run
    raise BadInput(f"{store.address} holds no finished run. Give the --out of `pinxit run`.")
