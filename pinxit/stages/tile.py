"""Tile: one photograph as one method sees it, in Parquet. A row for each tile, and the pixels once."""

import dataclasses
import io
import threading
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from safetensors.numpy import load, save

from pinxit.cache.code_version import code_version
from pinxit.cache.machine import Machine
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.catalogue.entries import Entry
from pinxit.errors import BadInput, Failure
from pinxit.evidence.splits import Labels
from pinxit.geometry import Box, Boxes, Homography, Outline, homography, map_boxes
from pinxit.methods.descriptor import baseline_features
from pinxit.methods.method import Method, Picture, View
from pinxit.methods.scale import Scale
from pinxit.photographs.alterations import QUALITY, altered, retaken, trimmed
from pinxit.photographs.straighten import decode_within, straighten
from pinxit.stages.audit import AuditedCollection, labels_of, too_few
from pinxit.stages.ingest import Photograph, hash_file, read_paint
from pinxit.storage.store import Store
from pinxit.training.examples import PatchSet
from pinxit.wording.findings import Finding

TILES = ".parquet"
DECODED_BYTES = 2**27  # of questioned photographs, kept for their alterations


def to_parquet(tiles: PatchSet) -> bytes:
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


def from_parquet(data: bytes) -> PatchSet:
    table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    arrays = load(table["shared"][0].as_py())
    features = None
    if "features" in table.column_names:
        rows = table["features"].combine_chunks()
        features = np.frombuffer(rows.buffers()[2], np.uint8, rows.total_values_length).view(np.float16)
        features = features.reshape(len(table), -1).copy()
    boxes = np.column_stack([table[name].to_numpy() for name in Box._fields])
    return PatchSet(boxes, arrays.pop("descriptor"), features, arrays)


def read_tiles(cache: Store, key: str) -> PatchSet:
    return from_parquet(cache.read(key + TILES))


@dataclass(frozen=True, eq=False)
class TilePhotograph(Step[int]):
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
    alteration: str = ""
    quality: int = QUALITY  # of JPEG, if the alteration recompresses
    with_retake: bool = False

    @property
    def label(self) -> str:
        return f"{', '.join(filter(None, [self.entry.file, self.alteration]))} ({self.method.name})"

    def altered(self, alteration: str, quality: int = QUALITY) -> "TilePhotograph":
        view = View(trimmed(self.view.box), self.view.size) if alteration == "trimmed" else self.view
        return dataclasses.replace(self, view=view, alteration=alteration, quality=quality, with_retake=False)

    @cached_property
    def seen(self) -> Outline:
        """The corners of the view, in pixels of the upright photograph."""
        return Outline.of(self.view.box).mapped(
            homography(self.photograph.straightened, self.photograph.corners)
        )

    @cached_property
    def to_photograph(self) -> Homography:
        """From the picture's pixels."""
        return homography(Box(0, 0, *self.view.size), self.seen)

    @property
    def regions(self) -> dict[str, Outline]:
        """The named regions, in the picture's pixels. They may reach beyond it."""
        return {
            name: each.mapped(np.linalg.inv(self.to_photograph)) for name, each in self.entry.regions.items()
        }

    def tiles(self) -> PatchSet:
        return read_tiles(self.cache, self.key)

    def in_photograph(self, boxes: Boxes) -> Boxes:
        return map_boxes(boxes, self.to_photograph)

    def inputs(self) -> tuple[object, ...]:
        method = self.method
        settings = {
            key: value
            for key, value in dataclasses.asdict(method).items()
            if key not in ("weights", *method.fit_settings)
        }
        return (
            (self.photograph.key, self.view, self.scale, self.regions if method.reads_regions else None),
            (method.name, settings, self.machine, self.alteration, self.quality, self.with_retake),
            code_version(__name__, type(method).__module__),
        )

    def run(self) -> bool:
        paint = read_paint(self.cache, self.photograph)
        pixels = _decoded(self) if self.entry.is_reference else _decoded_once(self).copy()
        with computing:
            picture = self._picture(pixels, paint)
            tiles = self.method.prepare(picture, self.scale)
        tiles = dataclasses.replace(tiles, arrays=baseline_features(picture) | tiles.arrays)
        return self.keep(len(tiles.boxes), {TILES: to_parquet(tiles)} if len(tiles.boxes) else None)

    def _picture(self, pixels: NDArray[np.uint8], paint: NDArray[np.bool_]) -> Picture:
        whole = Box(0, 0, *self.view.size)
        if self.alteration:
            pixels = altered(pixels, self.alteration, self.quality)
        in_preview = self.seen.mapped(homography(self.photograph.frame, Box(0, 0, *paint.shape[::-1])))
        regions = {name: each for name, each in self.regions.items() if min(each.bounds.within(whole).size)}
        return Picture(
            pixels,
            straighten(paint, in_preview, whole.size),
            regions if self.method.reads_regions else {},
            retaken(pixels, int(self.photograph.sha256, 16)) if self.with_retake else None,
        )


def _decoded(tile: TilePhotograph) -> NDArray[np.uint8]:
    with tile.collection.local(tile.entry.key) as path, computing:
        if hash_file(path) != tile.photograph.sha256:
            raise Failure(f"{tile.entry.file} changed while the study was running. Run it again.")
        return decode_within(path, tile.entry.file, tile.seen, tile.view.size)


# A large scan takes longer to fetch and decode than all of its alterations take to tile.
_decoded_once = cached(
    LRUCache[object, NDArray[np.uint8]](DECODED_BYTES, lambda pixels: pixels.nbytes),
    key=lambda tile: (tile.photograph.sha256, tile.seen, tile.view.size),
    condition=threading.Condition(),
)(_decoded)


@dataclass
class TiledCollection:
    """Photographs as one method sees them. Each is in `tiles` or in `left_out`, by file."""

    audited: AuditedCollection
    method: Method
    scale: Scale
    machine: Machine
    tiles: dict[str, TilePhotograph] = field(default_factory=dict)
    left_out: dict[str, Finding] = field(default_factory=dict)
    altered: dict[str, list[TilePhotograph]] = field(default_factory=dict)  # the same again, by file

    @property
    def steps(self) -> list[TilePhotograph]:
        return [*self.tiles.values(), *chain(*self.altered.values())]

    @property
    def references(self) -> list[Entry]:
        return [tile.entry for tile in self.tiles.values() if tile.entry.is_reference]

    @property
    def labels(self) -> Labels:
        return labels_of(self.references)

    @property
    def findings(self) -> list[Finding]:
        name, findings = self.method.name, []
        if self.scale.remark:
            findings.append(Finding("scale", (), {"method": name, "remark": self.scale.remark}))
        if self.method.follows_paper:
            findings.append(Finding("paper-protocol", (), {"method": name}))
        return findings + [each for file, each in self.left_out.items() if file not in self.audited.details]

    def references_only(self) -> "TiledCollection":
        return dataclasses.replace(
            self, tiles={e.file: self.tiles[e.file] for e in self.references}, left_out={}
        )

    def leave_out(self, file: str, kind: str, **facts: object) -> None:
        self.tiles.pop(file, None)
        self.altered.pop(file, None)
        self.left_out[file] = Finding(kind, (file,), {"method": self.method.name, **facts})

    def require_enough(self) -> None:
        if problems := too_few(
            self.labels, self.audited.catalogue.artist, f" that {self.method.name} can use"
        ):
            raise BadInput(*problems, *(finding.message for finding in self.left_out.values()))


def plan_tiles(tiled: TiledCollection) -> Stage[TiledCollection]:
    """A step for each photograph, and for each alteration of one. One on which no patch fits is left out."""
    steps = tiled.steps

    def gather(counts: list[int]) -> TiledCollection:
        for step in (step for step, count in zip(steps, counts, strict=True) if not count):
            if not step.alteration:
                tiled.leave_out(step.entry.file, "no-patches")
            elif step.entry.file in tiled.altered:
                tiled.altered[step.entry.file].remove(step)
        return tiled

    return Stage(f"Tiling for {tiled.method.name}", tiled.audited.ledger, steps, gather)
