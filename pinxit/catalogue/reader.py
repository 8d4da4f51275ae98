"""From a collection's listing and its spreadsheets to a catalogue. No photograph is opened."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pinxit.catalogue.attribution import Standing, identity, may_mean, relation_in, standing
from pinxit.catalogue.columns import WORKS
from pinxit.catalogue.dates import years
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.files import Files, shown
from pinxit.catalogue.measures import UNKNOWN, centimetres
from pinxit.catalogue.regions import with_regions
from pinxit.catalogue.sheet import Remarks, Row, read_sheet
from pinxit.catalogue.spelling import did_you_mean, nearest, tidy, words
from pinxit.errors import BadInput
from pinxit.storage.store import Store, Stored
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

USES = ("control", "skip")


class Claim(NamedTuple):
    """An entry whose artist is still as the user typed it, and where they did."""

    place: str
    entry: Entry


def read_catalogue(store: Store, listing: Mapping[str, Stored], artist: str) -> Catalogue:
    """What a collection says of its photographs, for a study of `artist`. What is wrong is in `problems`."""
    remarks = Remarks()
    files = Files(store, listing, remarks)
    artist, entries = tidy(artist), {}
    try:
        claims = _claims(files, remarks)
        artist = _studied(artist, claims, remarks)
        entries = _grouped(_attributed(claims, artist, remarks), remarks)
    except BadInput as error:
        remarks.problems.extend(error.args)
    try:
        entries = with_regions(entries, files, remarks)
    except BadInput as error:
        remarks.problems.extend(error.args)
    ordered = tuple(sorted(entries.values(), key=lambda entry: entry.file))
    return Catalogue(artist, ordered, tuple(remarks.findings), tuple(remarks.problems))


def _claims(files: Files, remarks: Remarks) -> list[Claim]:
    claims = []
    places: dict[str, str] = {}
    if sheet := files.sheet("works"):
        for row in read_sheet(files.store, sheet, WORKS, remarks):
            key = files.named_in(row)
            entry = _entry(row, key or "", remarks)
            if key and key in places:
                remarks.problems.append(
                    f"{row.place}: {quoted(key)} is listed twice ({places[key]}). Keep one row."
                )
            elif key:
                places[key] = row.place
                claims += [Claim(row.place, entry)] if entry else []
    elif not files.photographs:
        raise BadInput(f"{files.store.address} holds no photographs. Check the address.")
    else:
        for key in (key for key in files.photographs if "/" in key):
            folder = tidy(key.partition("/")[0])
            places[key] = f"The folder {quoted(folder)}"
            claims.append(Claim(places[key], _bare(key, "" if words(folder) == ("questioned",) else folder)))

    if unlisted := [key for key in files.photographs if key not in places]:
        claims += [Claim(quoted(key), _bare(key, "")) for key in unlisted]
        remarks.findings.append(
            Finding("unlisted", tuple(map(shown, unlisted)), {"sheet": sheet and sheet.key})
        )
    files.remark_on_the_unread(set(places))
    usable = files.usable([claim.entry.key for claim in claims])
    return [claim for claim in claims if claim.entry.key in usable]


def _bare(key: str, artist: str) -> Entry:
    return Entry(shown(key), key, shown(key), artist, "questioned")


def _entry(row: Row, key: str, remarks: Remarks) -> Entry | None:
    """None for a photograph that is skipped, or whose use is not clear."""
    use = row.text("use").casefold()
    if use not in (*USES, ""):
        cure = did_you_mean(nearest(use, USES, 0.6), "Write control or skip, or leave the cell empty.")
        remarks.problems.append(f"{row.place}: the use {quoted(row.text('use'))} is not known. {cure}")
    if use not in ("control", ""):
        return None
    return replace(
        _bare(key, row.text("artist")),
        # A dash in every row must not make one work of them all.
        work=shown(key) if row.text("work").casefold() in UNKNOWN else row.text("work"),
        role="control" if use else "questioned",
        relation=relation_in(row.text("relation")),
        years=years(row.cells.get("date", "")),
        title=row.text("title"),
        genre=row.text("genre"),
        source=row.text("source"),
        height_cm=row.parse("height_cm", centimetres, remarks),
        width_cm=row.parse("width_cm", centimetres, remarks),
    )


def _spellings(claims: list[Claim]) -> dict[tuple[str, ...], str]:
    """The commonest spelling of each attribution."""
    spellings: dict[tuple[str, ...], str] = {}
    for typed, _ in Counter(claim.entry.artist for claim in claims if claim.entry.artist).most_common():
        spellings.setdefault(identity(typed), typed)
    return spellings


def _studied(artist: str, claims: list[Claim], remarks: Remarks) -> str:
    """The study's artist, as the collection spells it."""
    spellings = _spellings(claims)
    if words(artist) and identity(artist) in spellings:
        return spellings[identity(artist)]
    present = sorted(spellings.values())
    cure = (
        f"The collection has {listed(map(quoted, present), most=30)}."
        if present
        else "No photograph has an artist: list them in works.csv, or give each artist a sub-folder."
    )
    if meant := next((name for name in spellings.values() if may_mean(artist, name)), None):
        cure = f"{did_you_mean(meant)} {cure}"
    cause = f"No work is by {quoted(artist)}." if artist else "No artist is named: give one with --artist."
    remarks.problems.append(f"{cause} {cure}")
    return artist


def _attributed(claims: list[Claim], artist: str, remarks: Remarks) -> list[Claim]:
    """Each claim with its role, and its artist in one spelling."""
    spellings = _spellings(claims)
    by_name = defaultdict(list)
    for claim in claims:
        by_name[spellings[identity(claim.entry.artist)] if claim.entry.artist else ""].append(claim)

    settled = []
    for name, group in by_name.items():
        stands = standing(name, artist) if name else Standing.UNCERTAIN
        files = tuple(claim.entry.file for claim in group)
        if stands is Standing.VARIANT and artist in by_name:
            places = list(dict.fromkeys(claim.place for claim in group))
            remarks.problems.append(
                f"{listed(places, most=3)}: {quoted(name)} would count as another painter. "
                f"{did_you_mean(artist)} If they are two, give each a first name or dates."
            )
            continue
        if stands is Standing.UNCERTAIN and name:
            remarks.findings.append(Finding("uncertain-attribution", files, {"name": name}))
        if stands is Standing.NAMESAKE:
            remarks.findings.append(Finding("namesake", files, {"name": name, "artist": artist}))
        for place, entry in group:
            if entry.relation and stands in (Standing.OWN, Standing.UNCERTAIN):
                remarks.problems.append(
                    f"{place}: only another painter's work has a relation. Empty the cell."
                )
            elif stands is not Standing.UNCERTAIN:
                entry = replace(
                    entry,
                    artist=name,
                    relation=entry.relation or (relation_in(name) if stands is Standing.FOLLOWER else ""),
                )
                if entry.role != "control":
                    entry = replace(entry, role="autograph" if stands is Standing.OWN else "comparative")
                settled.append(Claim(place, entry))
            elif entry.role == "control":
                remarks.problems.append(
                    f"{place}: a control needs a known artist. Give one, or empty its use."
                )
            else:
                settled.append(Claim(place, replace(entry, artist="")))
    return settled


def _grouped(claims: list[Claim], remarks: Remarks) -> dict[str, Entry]:
    """The entries by key, with each work in one spelling. A work whose photographs disagree is left out."""
    names = {claim.entry.file for claim in claims}
    works = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: claim.entry.file):
        work = claim.entry.work
        works[work if work in names else work.casefold()].append(claim)

    entries = {}
    for (first_place, first), *others in works.values():
        odd = [
            other for other in others if (other.entry.artist, other.entry.role) != (first.artist, first.role)
        ]
        remarks.problems.extend(
            f"{place}: the work {quoted(first.work)} is {_said(entry)} here, "
            f"but {_said(first)} in {first_place}. Give all its photographs the same artist and use."
            for place, entry in odd
        )
        for entry in () if odd else (first, *(other.entry for other in others)):
            entries[entry.key] = replace(entry, work=first.work)
    return entries


def _said(entry: Entry) -> str:
    by = f"by {quoted(entry.artist)}" if entry.artist else "questioned"
    return f"a control {by}" if entry.role == "control" else by
