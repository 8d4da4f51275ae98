"""The named parts of photographs, with their crops and what is excluded from them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pinxit.catalogue.columns import REGIONS
from pinxit.catalogue.entries import Entry
from pinxit.catalogue.files import Files, loosely, shown
from pinxit.catalogue.measures import pixels
from pinxit.catalogue.polygons import polygon
from pinxit.catalogue.sheet import Remarks, Row, read_sheet, read_sheet_at
from pinxit.catalogue.spelling import did_you_mean, nearest, shared_start, words
from pinxit.errors import BadInput
from pinxit.geometry import Box, Outline
from pinxit.storage.addresses import Address
from pinxit.wording.names import listed, quoted

LEAST = {"left": 0, "top": 0, "width": 1, "height": 1}
RESERVED = ("crop", "exclude")


@dataclass
class Outlines:
    """What a regions sheet says of one photograph. The fields are those of its `Entry`."""

    crop: Outline | None = None
    excludes: tuple[Outline, ...] = ()
    regions: dict[str, Outline] = field(default_factory=dict)


def with_regions(entries: Mapping[str, Entry], files: Files, remarks: Remarks) -> dict[str, Entry]:
    """The entries, by key, with the outlines of regions.csv. Those of skipped photographs are passed over."""
    sheet = files.sheet("regions")
    drawn = outlines_in(
        read_sheet(files.store, sheet, REGIONS, remarks) if sheet else [], files.named_in, remarks
    )
    return {key: replace(entry, **vars(drawn.get(key, Outlines()))) for key, entry in entries.items()}


def read_regions(sheet: Address, files: Sequence[str]) -> dict[str, Outlines]:
    """The outlines of each of `files`, which are paths or addresses, from a CSV file or a workbook anywhere.

    A row names a photograph by its file name, with as many folders as it takes to tell it from the others.
    Rows for other photographs are passed over. Raises `BadInput` with every problem.
    """
    remarks = Remarks()
    rows = read_sheet_at(sheet, REGIONS, remarks)
    meant = _matched({_backwards(row.text("file")) for row in rows}, files, remarks)
    rows = [row for row in rows if _backwards(row.text("file")) in meant]
    drawn = outlines_in(rows, lambda row: meant[_backwards(row.text("file"))], remarks)
    if not rows and not remarks.problems:
        remarks.problems.append(
            f'No row of the regions names {listed(map(quoted, files), "or")}. Give the file\'s name under "file".'
        )
    if remarks.problems:
        raise BadInput(*remarks.problems)
    return {file: drawn.get(file, Outlines()) for file in files}


def _backwards(path: str) -> tuple[str, ...]:
    """A file's name, and then its folders."""
    return tuple(
        part for part in reversed(loosely(path.replace("\\", "/")).split("/")) if part not in ("", ".")
    )


def _matched(
    typed: set[tuple[str, ...]], files: Sequence[str], remarks: Remarks
) -> dict[tuple[str, ...], str]:
    """The file that each typed path means: the one that ends most like it."""
    by_name, pairs = defaultdict(list), defaultdict(list)
    for path in typed:
        by_name[path[:1]].append(path)
    for file in dict.fromkeys(files):
        for path in by_name[(own := _backwards(file))[:1]]:
            pairs[shared_start(own, path)].append((path, file))
    meant: dict[tuple[str, ...], str] = {}
    for _, equals in sorted(pairs.items(), reverse=True):
        free = [(path, file) for path, file in equals if path not in meant and file not in meant.values()]
        for path, file in free:
            if path in meant or file in meant.values():
                remarks.problems.append(
                    f"The regions of {quoted(file)} cannot be told from those of another photograph of that name. "
                    'Give its folder too, under "file".'
                )
            meant[path] = file
    return meant


def outlines_in(
    rows: Sequence[Row], file_of: Callable[[Row], str | None], remarks: Remarks
) -> dict[str, Outlines]:
    """What these rows say of each photograph. A row with a problem is left out."""
    drawn: dict[str, Outlines] = defaultdict(Outlines)
    places: dict[tuple[str, str], str] = {}
    if rows and "points" not in rows[0].header and (missing := [c for c in LEAST if c not in rows[0].header]):
        raise BadInput(
            f"{rows[0].sheet} has no column {quoted(missing[0])}. Its header must name {', '.join(LEAST)}, or points."
        )
    for row in rows:
        file, name = file_of(row), _name(row, remarks)
        outline = outline_in(row, name == "crop", remarks)
        if file is None or name is None or outline is None:
            continue
        if name == "exclude":
            drawn[file].excludes += (outline,)
        elif (first := places.setdefault((file, name.casefold()), row.place)) != row.place:
            remarks.problems.append(
                f"{row.place}: {quoted(shown(file))} already has {quoted(name)} ({first}). Rename or delete one."
            )
        elif name == "crop":
            drawn[file].crop = outline
        else:
            drawn[file].regions[name] = outline
    return drawn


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


def outline_in(row: Row, is_crop: bool, remarks: Remarks) -> Outline | None:
    """A row's box or points, unless they have a problem."""
    has_box = any(map(row.text, LEAST))
    if not row.text("points"):
        if has_box:
            return _box(row, remarks)
        remarks.problems.append(f"{row.place}: the region has no outline. Give a box, or points.")
        return None
    outline = row.parse("points", partial(polygon, is_crop=is_crop), remarks)
    if outline and has_box and (box := _box(row, remarks)) and box.bounds != outline.bounds:
        remarks.problems.append(f"{row.place}: the region has both a box and points, which differ. Keep one.")
    return outline


def _box(row: Row, remarks: Remarks) -> Outline | None:
    sides = [row.parse(column, partial(pixels, least=least), remarks) for column, least in LEAST.items()]
    read = [side for side in sides if side is not None]
    return Outline.of(Box(*read)) if len(read) == len(sides) else None
