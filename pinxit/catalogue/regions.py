"""The named parts of photographs, with their crops and what is excluded from them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pinxit.catalogue.entries import Entry
from pinxit.catalogue.files import Files
from pinxit.catalogue.measures import pixels
from pinxit.catalogue.sheet import Remarks, Row, read_sheet
from pinxit.catalogue.spelling import did_you_mean, nearest, words
from pinxit.geometry import Box, Outline
from pinxit.wording.names import quoted

LEAST = {"left": 0, "top": 0, "width": 1, "height": 1}
RESERVED = ("crop", "exclude")


def with_regions(entries: Mapping[str, Entry], files: Files, remarks: Remarks) -> dict[str, Entry]:
    """The entries, by key, with the boxes of regions.csv. Those of skipped photographs are passed over."""
    marked = dict(entries)
    sheet = files.sheet("regions")
    places: dict[tuple[str, str], str] = {}
    for row in read_sheet(files.store, sheet, ("file", "region", *LEAST), (), remarks) if sheet else ():
        key, name, box = files.named_in(row), _name(row, remarks), _box(row, remarks)
        if key is None or name is None or box is None or key not in marked:
            continue
        entry = marked[key]
        if name == "exclude":
            marked[key] = replace(entry, excludes=(*entry.excludes, box))
        elif (first := places.setdefault((key, name.casefold()), row.place)) != row.place:
            remarks.problems.append(
                f"{row.place}: {quoted(entry.file)} already has {quoted(name)} ({first}). "
                "Rename or delete one."
            )
        elif name == "crop":
            marked[key] = replace(entry, crop=box)
        else:
            marked[key] = replace(entry, regions={**entry.regions, name: box})
    return marked


def _name(row: Row, remarks: Remarks) -> str | None:
    name = row.text("region")
    if (plain := " ".join(words(name))) in RESERVED:
        return plain
    if not name:
        remarks.problems.append(f"{row.place}: the region has no name. Name it, or write crop or exclude.")
        return None
    # A slip here would have a colour bar scored as a region, and left in the training.
    first = plain.partition(" ")[0]
    swapped = next((word for word in RESERVED if sorted(word) == sorted(first)), None)
    if meant := swapped or nearest(first, RESERVED, 0.8) or ("crop" if plain == "cropped" else None):
        remarks.problems.append(
            f"{row.place}: {quoted(name)} would be scored as a region. "
            f"{did_you_mean(meant)} If not, rename it."
        )
        return None
    return name


def _box(row: Row, remarks: Remarks) -> Outline | None:
    sides = [row.parse(column, partial(pixels, least=least), remarks) for column, least in LEAST.items()]
    read = [side for side in sides if side is not None]
    return Outline.of(Box(*read)) if len(read) == len(sides) else None
