"""The results of a study, as they lie in a store: runs, which never change, and a pointer to the latest."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pinxit.cache.step import adapter
from pinxit.errors import BadInput
from pinxit.runs.manifest import Manifest
from pinxit.runs.migrations import FORMAT, migrated
from pinxit.stages.ingest import read_preview
from pinxit.stages.passages import Passage
from pinxit.storage.addresses import Address, open_store
from pinxit.storage.store import Store
from pinxit.wording.names import file_slug

LATEST, RUNS, KEPT = "latest.json", "runs", "kept"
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
    """One run's files, each read when first asked for."""

    results: Store
    id: str

    @property
    def store(self) -> Store:
        return self.results.inside(f"{RUNS}/{self.id}")

    @property
    def kept(self) -> Store:
        """Its models, previews and signatures, so that it outlives the cache."""
        return self.store.inside(KEPT)

    @cached_property
    def record(self) -> Manifest:
        content = json.loads(self.store.read("run.json"))
        if content["format"] > FORMAT:
            raise BadInput(f"{self.store.address} was written by a later pinxit. Upgrade to read it.")
        return Manifest.model_validate(migrated(content))

    @cached_property
    def scores(self) -> pl.DataFrame:
        return pl.read_parquet(self.store.read("scores.parquet"))

    @cached_property
    def patches(self) -> pl.DataFrame:
        return pl.read_parquet(self.store.read("patches.parquet"))

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return json.loads(self.store.read("metrics.json"))

    @cached_property
    def passages(self) -> dict[str, list[Passage]]:
        """By file. Empty unless dense-probe was among the methods."""
        return adapter(dict[str, list[Passage]]).validate_json(self.store.read("passages.json"))

    def preview(self, file: str) -> NDArray[np.uint8]:
        """It shows the photograph's `frame`."""
        return read_preview(self.kept, self.record.photographs[file])


def pointed_to(results: Store, pointer: str = LATEST) -> Run | None:
    try:
        return Run(results, json.loads(results.read(pointer))["run"].removeprefix(f"{RUNS}/"))
    except (FileNotFoundError, NotADirectoryError):
        return None


def point_to(run: Run, pointer: str = LATEST) -> None:
    run.results.write(pointer, as_json({"run": f"{RUNS}/{run.id}"}))


def open_run(address: Address) -> Run:
    """The latest run in a results folder, or the very run that the address names."""
    store = open_store(address)
    results, _, run_id = store.address.rpartition(f"/{RUNS}/")
    run = pointed_to(store) or (Run(open_store(results), run_id) if results and "/" not in run_id else None)
    with suppress(FileNotFoundError):
        if run and run.record:
            return run
    raise BadInput(f"{store.address} holds no finished run. Give the --out of `pinxit run`.")
