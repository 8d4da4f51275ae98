"""Ingest: read one photograph through, and keep its hash, a preview, where its paint is, and a signature."""

import hashlib
import io
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load, save

from pinxit.audit.likeness import Signature, signature
from pinxit.audit.monochrome import is_monochrome
from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Ledger, Stage
from pinxit.cache.step import Step, adapter, computing, digest, write_whole
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.reader import read_catalogue
from pinxit.errors import BadInput
from pinxit.geometry import Box, Outline, Size, fit_within, homography
from pinxit.photographs.background import find_paint
from pinxit.photographs.decode import decode, read_header
from pinxit.photographs.scan import MAX_FILE_BYTES
from pinxit.photographs.straighten import straighten, unstraighten
from pinxit.photographs.surround import Surround, find_painting
from pinxit.settings.listing import list_collection
from pinxit.settings.study import Study
from pinxit.storage.addresses import open_store
from pinxit.storage.store import Store, Stored

MAX_PHOTOGRAPHS = 10_000
PREVIEW_PIXELS = 1600
PREVIEW, PAINT, SIGNATURE = ".jpg", ".png", ".safetensors"


@dataclass(frozen=True)
class Photograph:
    key: str  # of its preview, paint mask and signature; made from its content, crop and exclusions
    sha256: str
    size: Size  # upright
    frame: Box  # the bounds of its crop, or all of it: what the preview shows
    corners: Outline  # of the painting, clockwise from the top left: what is straightened and analysed
    traits: dict[str, str]
    stamp: str = ""  # the store's, when it was read
    monochrome: bool = False
    surround: Surround = ""  # a frame, wall, mount or colour bar round the painting

    @property
    def straightened(self) -> Box:
        """The painting, seen square on, at about the photograph's resolution."""
        return Box(0, 0, *self.corners.straightened_size)


@dataclass(frozen=True)
class Collection:
    """A study's photographs as its catalogue lists them, with the run that is reading them."""

    study: Study
    ledger: Ledger
    store: Store
    listing: Mapping[str, Stored]
    catalogue: Catalogue


@dataclass(frozen=True)
class IngestedCollection(Collection):
    photographs: dict[str, Photograph]  # those that can be read, by file
    problems: list[str]  # what is wrong with the rest


def open_collection(study: Study, ledger: Ledger, catalogue: Catalogue | None = None) -> Collection:
    """List a study's collection, and read its catalogue unless one is given."""
    store, listing = open_store(study.collection), list_collection(study.collection, study.out)
    catalogue = catalogue or read_catalogue(store, listing, study.artist_with_names)
    if (count := len(catalogue.entries)) > MAX_PHOTOGRAPHS:
        raise BadInput(f"The collection has {count:,} photographs; the limit is {MAX_PHOTOGRAPHS:,}.")
    return Collection(study, ledger, store, listing, catalogue)


def plan_ingest(collection: Collection) -> Stage[IngestedCollection]:
    """A step for each photograph in the catalogue."""
    entries, listing, ledger = collection.catalogue.entries, collection.listing, collection.ledger
    steps = [
        IngestPhotograph(ledger.cache, collection.store, e, listing[e.key])
        for e in entries
        if e.key in listing
    ]

    def gather(results: list[Photograph | str]) -> IngestedCollection:
        photographs = {}
        problems = [f"{e.file} is no longer in the collection." for e in entries if e.key not in listing]
        for step, result in zip(steps, results, strict=True):
            if isinstance(result, str):
                problems += result.splitlines()
            else:
                photographs[step.entry.file] = result
                problems += outline_problems(step.entry, result.size)
        return IngestedCollection(**vars(collection), photographs=photographs, problems=problems)

    return Stage("Reading photographs", ledger, steps, gather)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_preview(store: Store, photograph: Photograph) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(store.read(photograph.key + PREVIEW))))


def read_paint(store: Store, photograph: Photograph) -> NDArray[np.bool_]:
    return np.asarray(Image.open(io.BytesIO(store.read(photograph.key + PAINT)))).astype(bool)


def read_signature(store: Store, key: str) -> Signature:
    return load(store.read(key + SIGNATURE))


def _encoded(pixels: np.ndarray, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def outline_problems(entry: Entry, size: Size) -> list[str]:
    named = [("crop", entry.crop), *(("exclude", each) for each in entry.excludes), *entry.regions.items()]
    return [
        f'The region "{name}" of {entry.file} runs off the photograph, which is {size[0]} × {size[1]} pixels '
        "when upright. Give it in those pixels."
        for name, outline in named
        if outline and outline.bounds.within(Box(0, 0, *size)) != outline.bounds
    ]


@dataclass(frozen=True, eq=False)
class IngestPhotograph(Step[Photograph | str]):
    """Its result is the photograph, or why it cannot be read.

    The step is keyed by the file's stamp, so that an unchanged file is not fetched. What it makes is
    keyed by content, so that a file which was only moved or touched is not decoded.
    """

    stage = "ingest"
    result_type = Photograph | str
    collection: Store
    entry: Entry
    stored: Stored

    @property
    def label(self) -> str:
        return self.entry.file

    def _treatment(self) -> tuple[object, ...]:
        return self.entry.crop, self.entry.excludes, code_version(__name__)

    def inputs(self) -> tuple[object, ...]:
        return self.collection.address_of(self.stored.key), self.stored.stamp, self._treatment()

    def stands(self, result: Photograph | str, stored: Container[str]) -> bool:
        """A file may be refused for a passing reason, and what was made of it may have been pruned."""
        return isinstance(result, Photograph) and f"{result.key}.json" in stored

    def uses(self, result: Photograph | str) -> Iterable[str]:
        return [result.key] if isinstance(result, Photograph) else []

    def run(self) -> bool:
        name = self.entry.file
        if self.stored.size > MAX_FILE_BYTES:
            return self.keep(f"{name} is over the limit of {MAX_FILE_BYTES // 10**9} GB. Save it smaller.")
        try:
            with self.collection.local(self.stored.key) as path:
                sha256 = hash_file(path)
                key = f"{self.stage}/{digest(sha256, self._treatment())}"
                known = self._recall(key)
                with computing:
                    photograph, files = (known, {}) if known else self._examine(path, sha256, key)
        except FileNotFoundError:
            return self.keep(f"{name} is no longer in the collection. Put it back, or run the study again.")
        except PermissionError:
            return self.keep(f"{name} cannot be read: permission denied.")
        except BadInput as problem:
            return self.keep(str(problem))
        if files:
            write_whole(self.cache, key, photograph, files)
        self.keep(replace(photograph, stamp=self.stored.stamp))
        return known is None

    def _recall(self, key: str) -> Photograph | None:
        try:
            return adapter(Photograph).validate_json(self.cache.read(f"{key}.json"))
        except FileNotFoundError:
            return None

    def _examine(self, path: Path, sha256: str, key: str) -> tuple[Photograph, dict[str, bytes]]:
        header = read_header(path, self.entry.file)
        size = header.width, header.height
        if problems := outline_problems(replace(self.entry, regions={}), size):
            raise BadInput(*problems)
        crop = self.entry.crop
        frame = crop.bounds if crop else Box(0, 0, *size)
        shown = Box(0, 0, *fit_within(frame.size, PREVIEW_PIXELS))
        rgba, to_preview = decode(path, self.entry.file, frame, shown.size), homography(frame, shown)
        pixels = np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
        surround: Surround = ""
        if crop:
            corners = crop.clockwise() if len(crop.points) == 4 else Outline.of(frame)
        else:
            corners, surround = find_painting(pixels, size)
        painting = corners.mapped(to_preview)
        straight = straighten(rgba, painting, painting.straightened_size)
        paint = unstraighten(find_paint(straight), painting, shown.size)
        if crop and len(crop.points) != 4:
            paint &= crop.mapped(to_preview).mask(shown.size)
        for excluded in self.entry.excludes:
            # A pixel wider all round, since a preview's pixel may be only partly excluded.
            paint &= (
                cv2.dilate(excluded.mapped(to_preview).mask(shown.size).view(np.uint8), np.ones((3, 3))) == 0
            )
        photograph = Photograph(
            key, sha256, size, frame, corners, header.traits, "", is_monochrome(pixels, paint), surround
        )
        return photograph, {
            PREVIEW: _encoded(pixels, "JPEG", quality=88),
            PAINT: _encoded(paint, "PNG", compress_level=1),
            SIGNATURE: save(signature(straight, straighten(paint, painting, painting.straightened_size))),
        }
