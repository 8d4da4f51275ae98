"""A second run of the small study, with a little of everything that a report must show or keep back."""

import html
import json
import re
import shutil
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from PIL import Image

from made_collection import ARTIST, BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.methods.registry import METHODS
from pinxit.results import Run, as_parquet
from pinxit.storage.addresses import open_store
from studies import edit_catalogue, run_study
from toy_method import Toy

SECOND_PHOTOGRAPH, THUMBNAIL, UNLISTED = (
    "images/anna-again.png",
    "images/secret-thumb.png",
    "secret-stray.png",
)
CONSIGNED = "images/a-secret-consignment.jpg"  # the same painting as BY_BOTH, as another entry
CONTROL = "images/workshop-12.jpg"
AWKWARD_REGION = "</script><i>{{ 1 }}</i>"
CROP, EXCLUDED = (30, 20, 500, 380), (300, 200, 110, 110)


@dataclass(frozen=True)
class Overlapping(Toy):
    name = "overlapping"
    halves = 2

    def prepare(self, picture, scale):
        """Each patch is stretched over half of the next."""
        tiles, size = super().prepare(picture, scale), picture.paint.shape[::-1]
        corners = tiles.boxes[:, :2]
        sizes = np.minimum(corners + self.tile * 3 // 2, size) - corners
        return replace(tiles, boxes=np.hstack([corners, sizes]).astype(np.int32))


@cache
def second_run(paintings, first_run, folder):
    collection = shutil.copytree(paintings, folder / "secret-collection")
    results = shutil.copytree(first_run.results.address, folder / "secret-results")

    Image.open(collection / BY_BOTH).save(collection / SECOND_PHOTOGRAPH)
    Image.open(collection / BY_WORKSHOP).reduce(8).save(collection / THUMBNAIL)
    Image.open(collection / BY_WORKSHOP).rotate(180).reduce(7).save(collection / UNLISTED)
    shutil.copy(collection / BY_BOTH, collection / CONSIGNED)
    (collection / BY_WORKSHOP).unlink()
    catalogue = collection / "works.csv"
    rows = catalogue.read_text("utf-8").splitlines(keepends=True)
    catalogue.write_text("".join(row for row in rows if not row.startswith(BY_WORKSHOP)), "utf-8")
    edit_catalogue(
        collection,
        {BY_BOTH: {"work": "Inv. 7"}, BY_MASTER: {"title": "Secret road"}, CONTROL: {"use": "control"}},
        [
            {"file": SECOND_PHOTOGRAPH, "work": "Inv. 7"},
            {"file": THUMBNAIL, "title": "Secret sketch"},
            {
                "file": CONSIGNED,
                "work": "A secret-12",
                "title": "Consigned by Lord Secret",
                "artist": f"attributed to {ARTIST}",
            },
        ],
    )
    lent = [f"images/{hand}-0{number}.jpg" for hand in ("master", "workshop") for number in (1, 2)]
    edit_catalogue(collection, {file: {"source": "A & B"} for file in lent})
    with (collection / "regions.csv").open("a") as regions:
        for name, box in {"crop": CROP, "exclude": EXCLUDED, AWKWARD_REGION: (60, 200, 200, 160)}.items():
            regions.write(f"{SECOND_PHOTOGRAPH},{name},{','.join(map(str, box))}\n")

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, "overlapping", f"{__name__}:Overlapping")
        patch.setattr("pinxit.stages.publish.PASSAGES_FROM", "toy")
        return run_study(collection, results, ["toy", "overlapping"], folds=3, settings=["toy.ridge=0.05"])


def restocked(run, folder, sources, **record):
    """A copy of a run that holds only `sources`: for each file, the photograph whose results it takes."""
    shutil.copytree(run.store.address, folder / "runs" / run.id, ignore=shutil.ignore_patterns("heatmaps"))
    old, copy = run.record, Run(open_store(str(folder)), run.id)
    by_file = {entry.file: entry for entry in old.catalogue.entries}
    entries = [
        by_file[file] if file == source else replace(by_file[source], file=file, work=file)
        for file, source in sources.items()
    ]
    new = {
        "catalogue": replace(old.catalogue, entries=tuple(entries)),
        "works": {entry.file: entry.work for entry in entries},
        "inputs": {file: old.inputs[source] for file, source in sources.items()},
        "photographs": {file: old.photographs[source] for file, source in sources.items()},
    }
    copy.store.write("run.json", old.model_copy(update=new | record).model_dump_json().encode())
    names = pl.DataFrame({"new": list(sources), "file": list(sources.values())})
    for key, table in {
        "scores": run.scores,
        "patches": run.patches,
        "parts": run.parts,
        "survival": run.survival,
    }.items():
        table = names.join(table, on="file", maintain_order="left_right").with_columns(file="new")
        if key == "scores":
            table = table.with_columns(work=pl.col("file").replace_strict(new["works"]))
        copy.store.write(f"{key}.parquet", as_parquet(table.drop("new")))
    told = json.loads(run.store.read("explanations.json"))
    explanations = {
        "grounds": [
            [file, *row[1:]]
            for file, source in sources.items()
            for row in told["grounds"]
            if row[0] == source
        ],
        "areas": [area for area in told["areas"] if area["file"] in sources],
    }
    copy.store.write("explanations.json", json.dumps(explanations).encode())
    passages = json.loads(run.store.read("passages.json"))
    kept = {file: passages[source] for file, source in sources.items() if source in passages}
    copy.store.write("passages.json", json.dumps(kept).encode())
    return copy


def without(run, files):
    return {file: file for file in run.record.inputs if file not in files}


def words(markup):
    markup = re.sub(r"<(script|style)\b.*?</\1>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def parts(page, tag, mark=""):
    return re.findall(rf"<{tag}\b[^>]*{mark}[^>]*>.*?</{tag}>", page, flags=re.S)


def card_of(page, file):
    [card] = [card for card in parts(page, "article") if file in words(parts(card, "header")[0])]
    return words(card)
