"""Tile: one photograph as one method sees it, in Parquet. A row for each tile, and the pixels once."""

import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from safetensors.numpy import load, save

from pinxit.catalogue.entries import Entry
from pinxit.errors import Failure
from pinxit.geometry import Box, Boxes, rescale
from pinxit.methods.method import Method, Picture, Tiles, View
from pinxit.methods.scale import Scale
from pinxit.photographs.decode import decode
from pinxit.steps.code_version import code_version
from pinxit.steps.ingest import Photograph, hash_file, read_paint
from pinxit.steps.machine import Machine
from pinxit.steps.step import Step, computing
from pinxit.store import Store

TILES = ".parquet"


def to_parquet(tiles: Tiles) -> bytes:
    """`shared` is filled in the first row alone, with the descriptor and the arrays as safetensors."""
    arrays = {**tiles.arrays, "descriptor": tiles.descriptor}
    shared = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    columns = {name: pa.array(column) for name, column in zip(Box._fields, tiles.boxes.T, strict=True)}
    columns["shared"] = pa.array([shared, *[None] * (len(tiles.boxes) - 1)], pa.large_binary())
    if tiles.features is not None:
        columns["features"] = pa.array([row.tobytes() for row in tiles.features])  # float16
    file = io.BytesIO()
    pq.write_table(
        pa.table(columns), file, compression={"shared": "zstd"}, use_dictionary=False, write_statistics=False
    )
    return file.getvalue()


def from_parquet(data: bytes) -> Tiles:
    table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    arrays = load(table["shared"][0].as_py())
    features = None
    if "features" in table.column_names:
        features = np.stack([np.frombuffer(row, np.float16) for row in table["features"].to_pylist()])
    boxes = np.column_stack([table[name] for name in Box._fields])
    return Tiles(boxes, arrays.pop("descriptor"), features, arrays)


def read_tiles(cache: Store, key: str) -> Tiles:
    return from_parquet(cache.read(key + TILES))


@dataclass(frozen=True, eq=False)
class Tile(Step[int]):
    """Its result is the number of patches. With none, there is no Parquet file."""

    stage = "tile"
    result_type = int
    collection: Store
    entry: Entry
    photograph: Photograph
    method: Method
    scale: Scale
    view: View
    machine: Machine

    @property
    def label(self) -> str:
        return f"{self.entry.file} ({self.method.name})"

    @property
    def seen(self) -> Box:
        """The view, in pixels of the upright photograph."""
        frame, box = self.photograph.frame, self.view.box
        return Box(frame.left + box.left, frame.top + box.top, *box.size)

    @property
    def regions(self) -> dict[str, Box]:
        """The named regions, as far as they lie in the picture, in its pixels."""
        whole = Box(0, 0, *self.view.size)
        return {
            name: Box(*rescale(np.array([box]), self.seen, whole)[0].tolist()).within(whole)
            for name, box in self.entry.regions.items()
        }

    def tiles(self) -> Tiles:
        return read_tiles(self.cache, self.key)

    def in_photograph(self, boxes: Boxes) -> Boxes:
        return rescale(boxes, Box(0, 0, *self.view.size), self.seen)

    def inputs(self) -> tuple[object, ...]:
        method = self.method
        settings = {
            key: value
            for key, value in dataclasses.asdict(method).items()
            if key not in ("weights", *method.fit_settings)
        }
        return (
            (self.photograph.key, self.view, self.scale, self.regions if method.reads_regions else None),
            (
                method.name,
                settings,
                self.machine.weights[method.name],
                self.machine.device,
                self.machine.precision,
            ),
            code_version(__name__, type(method).__module__),
        )

    def run(self) -> bool:
        paint = read_paint(self.cache, self.photograph)
        with self.collection.local(self.entry.key) as path, computing:
            tiles = self.method.prepare(self._picture(path, paint), self.scale)
        return self.keep(len(tiles.boxes), {TILES: to_parquet(tiles)} if len(tiles.boxes) else None)

    def _picture(self, path: Path, paint: NDArray[np.bool_]) -> Picture:
        if hash_file(path) != self.photograph.sha256:
            raise Failure(f"{self.entry.file} changed while the study was running. Run it again.")
        pixels = np.ascontiguousarray(decode(path, self.entry.file, self.seen, self.view.size)[..., :3])
        part = rescale(np.array([self.seen]), self.photograph.frame, Box(0, 0, *paint.shape[::-1]))[0]
        holes = cv2.resize(
            ~paint[Box(*part).slices] * np.float32(1), self.view.size, interpolation=cv2.INTER_AREA
        )
        regions = {name: box for name, box in self.regions.items() if min(box.size)}
        return Picture(pixels, holes == 0, regions if self.method.reads_regions else {})
