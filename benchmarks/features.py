"""Real collections as the product tiles them, with the networks' work remembered from one benchmark to the next.

python -m benchmarks.features COLLECTION...    runs the networks ahead of time
"""

import hashlib
import os
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file, save

from pinxit.cache.entries import Cache
from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import CACHE, Ledger, in_threads
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.reader import read_catalogue
from pinxit.catalogue.standing import Artist
from pinxit.methods.dense_probe import features, transformer, views
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.settings.listing import list_collection
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.audit import audit, audit_collection
from pinxit.stages.ingest import IngestedCollection, open_collection, plan_ingest
from pinxit.stages.tile import TiledCollection, plan_tiles
from pinxit.stages.views import choose_scale, choose_views
from pinxit.storage.addresses import open_store

FOLDER = Path(os.environ.get("PINXIT_BENCHMARKS", "pinxit-results/benchmarks")).resolve()
_CODE = b"".join(Path(module.__file__).read_bytes() for module in (features, transformer, views))
_computed = features.dense_features


def _remembered(pixels, scale, grid, weights):
    asked = _CODE + pixels.tobytes() + repr((pixels.shape, views.LADDER[scale], grid)).encode()
    key = f"features/{hashlib.sha256(asked).hexdigest()}.safetensors"
    if not (FOLDER / key).exists():
        open_store(FOLDER).write(key, save({"cells": _computed(pixels, scale, grid, weights)}), False)
    return load_file(FOLDER / key)["cells"]


features.dense_features = _remembered


def first_artist(collection: Path) -> str:
    return (collection / "works.csv").read_text("utf-8-sig").splitlines()[1].split(",")[1]


def entries_of(collection: Path, artist: str = "") -> Sequence[Entry]:
    """The artist is that of the catalogue's first row, unless one is given."""
    names = Artist(artist or first_artist(collection))
    return read_catalogue(open_store(collection), list_collection(str(collection)), names).entries


def ingested(
    collection: Path, entries: Sequence[Entry], method: str = DEFAULT_METHOD, **request
) -> IngestedCollection:
    artist = next(entry.artist for entry in entries if entry.role == "autograph")
    study = read_study(
        Request(collection=str(collection), artist=artist, methods=[method], out=str(FOLDER), **request)
    )
    ledger = Ledger(Cache.at(open_store(FOLDER).inside(CACHE)))
    return in_threads(plan_ingest(open_collection(study, ledger, Catalogue(artist, tuple(entries)))))


def tiled(collection: Path, artist: str = "", only: Collection[str] = (), **request) -> TiledCollection:
    """A collection, audited and tiled; or just these files of it, with no search for duplicates."""
    entries = [entry for entry in entries_of(collection, artist) if not only or entry.file in only]
    read = ingested(collection, entries, **request)
    audited = audit(read, entries, {}, []) if only else audit_collection(read)
    [method] = audited.study.chosen
    views = choose_views(
        method, audited, inspect_machine(method), choose_scale(method, audited), audited.entries
    )
    return in_threads(plan_tiles(views))


def beside(study: TiledCollection, folder: Path, files: Sequence[str]) -> TiledCollection:
    """A study with more photographs, as questioned works and at its scale."""
    store, own = open_store(folder), study.audited
    new = [Entry(f"{folder.name}/{file}", file, f"{folder.name}/{file}", "", "questioned") for file in files]
    collection = replace(
        open_collection(own.study, own.ledger, Catalogue(own.catalogue.artist, tuple(new))),
        store=store,
        listing=store.list(),
    )
    read = in_threads(plan_ingest(collection))
    read.photographs.update(own.photographs)
    audited = audit(read, [*own.entries, *new], own.pairs, [])
    views = choose_views(study.method, audited, study.machine, study.scale, new)
    added = in_threads(plan_tiles(views))
    return replace(added, tiles=study.tiles | added.tiles)


if __name__ == "__main__":
    for given in sys.argv[1:]:
        print(given, len(tiled(Path(given)).tiles), flush=True)
