"""From a collection's listing and its spreadsheets to a catalogue. No photograph is opened."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pinxit.catalogue.attribution import BLANK, RELATIONS, plain, relation_in
from pinxit.catalogue.columns import SET_ASIDE, WORKS
from pinxit.catalogue.entries import Catalogue, Entry, Relation
from pinxit.catalogue.files import Files, shown
from pinxit.catalogue.folders import folder_wordings
from pinxit.catalogue.measures import UNKNOWN
from pinxit.catalogue.particulars import size_of, years_of
from pinxit.catalogue.qualifiers import look_in_unused_columns, wording_of
from pinxit.catalogue.regions import with_regions
from pinxit.catalogue.roles import Attributed, Claim, attribute
from pinxit.catalogue.sheet import Remarks, Row, read_sheet
from pinxit.catalogue.spelling import did_you_mean, nearest, tidy
from pinxit.catalogue.standing import Artist, Authority
from pinxit.errors import BadInput
from pinxit.storage.store import Store, Stored
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

USES = ("control", "skip")


def read_catalogue(store: Store, listing: Mapping[str, Stored], artist: Artist | str) -> Catalogue:
    """What a collection says of its photographs, for a study of `artist`. What is wrong is in `problems`."""
    remarks = Remarks()
    files = Files(store, listing, remarks)
    artist = Artist(tidy(artist)) if isinstance(artist, str) else artist._replace(name=tidy(artist.name))
    attributed = Attributed(artist.name, [], ())
    try:
        attributed = attribute(_claims(files, Authority(artist), remarks), artist, remarks)
    except BadInput as error:
        remarks.problems.extend(error.args)
    entries = _grouped(attributed.claims, remarks)
    try:
        entries = with_regions(entries, files, remarks)
    except BadInput as error:
        remarks.problems.extend(error.args)
    ordered = tuple(sorted(entries.values(), key=lambda entry: entry.file))
    return Catalogue(
        attributed.artist, ordered, tuple(remarks.findings), tuple(remarks.problems), attributed.spellings
    )


def _claims(files: Files, authority: Authority, remarks: Remarks) -> list[Claim]:
    if sheet := files.sheet("works"):
        rows = _by_key(read_sheet(files.store, sheet, WORKS, remarks), files, remarks)
        claims, catalogued = _claims_of_rows(rows, authority, remarks), set(rows)
    elif files.photographs:
        folders = {key: key.rpartition("/")[0] for key in files.photographs if "/" in key}
        wordings = folder_wordings(dict.fromkeys(folders.values()), authority, remarks)
        claims = [
            Claim(f"The folder {quoted(tidy(key.partition('/')[0]))}", _bare(key, wordings[folder]))
            for key, folder in folders.items()
        ]
        catalogued = set(folders)
    else:
        raise BadInput(f"{files.store.address} holds no photographs. Check the address.")

    if unlisted := [key for key in files.photographs if key not in catalogued]:
        claims += [Claim(quoted(key), _bare(key, "")) for key in unlisted]
        remarks.findings.append(
            Finding("unlisted", tuple(map(shown, unlisted)), {"sheet": sheet and sheet.key})
        )
    files.remark_on_the_unread(catalogued)
    usable = files.usable([claim.entry.key for claim in claims])
    return [claim for claim in claims if claim.entry.key in usable]


def _by_key(rows: Sequence[Row], files: Files, remarks: Remarks) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        if (key := files.named_in(row)) and (first := found.setdefault(key, row)) is not row:
            remarks.problems.append(
                f"{row.place}: {quoted(key)} is listed twice ({first.place}). Keep one row."
            )
    return found


def _claims_of_rows(rows: Mapping[str, Row], authority: Authority, remarks: Remarks) -> list[Claim]:
    claims, unread = [], defaultdict(list)
    for key, row in rows.items():
        if not _is_used(row, remarks):
            continue
        ((height, width), unread_size), (years, unread_date) = size_of(row, remarks), years_of(row)
        entry = replace(
            _bare(key, wording_of(row, authority, remarks)),
            # A dash in every row must not make one work of them all.
            work=shown(key) if row.text("work").casefold() in UNKNOWN else row.text("work"),
            role="control" if row.text("use") else "questioned",
            relation=row.parse("relation", _relation, remarks) or "",
            title=row.text("title"),
            genre=row.text("genre"),
            source=row.text("source"),
            years=years,
            height_cm=height,
            width_cm=width,
        )
        claims.append(Claim(row.place, entry))
        for kind, column in (("unread-size", unread_size), ("unread-date", unread_date)):
            if column:
                unread[kind].append((entry.file, row.cited(column)))
    for kind, cells in unread.items():
        remarks.findings.append(Finding(kind, tuple(file for file, _ in cells), {"cell": cells[0][1]}))
    look_in_unused_columns([(rows[entry.key], entry.file, entry.artist) for _, entry in claims], remarks)
    return claims


def _bare(key: str, artist: str) -> Entry:
    return Entry(shown(key), key, shown(key), artist, "questioned")


def _is_used(row: Row, remarks: Remarks) -> bool:
    """False for a photograph that is skipped, or whose use is not clear."""
    use = row.text("use").casefold()
    if use not in (*USES, ""):
        cure = did_you_mean(nearest(use, USES, 0.6), "Write control or skip, or leave the cell empty.")
        remarks.problems.append(f"{row.place}: the use {quoted(row.text('use'))} is not known. {cure}")
    return use in ("control", "")


def _relation(cell: str | float) -> Relation:
    text = plain(str(cell))
    relation = relation_in(text)
    if text and not BLANK.fullmatch(text) and (not relation or "?" in str(cell) or len(text.split()) > 2):
        known = f"Write {listed(RELATIONS, 'or')}, or begin the column's name with {SET_ASIDE}."
        raise ValueError(f"is not known. {did_you_mean(nearest(text, RELATIONS), known)}")
    return relation


def _grouped(claims: list[Claim], remarks: Remarks) -> dict[str, Entry]:
    """The entries by key, with each work in one spelling. A work whose photographs disagree is left out."""
    names = {claim.entry.file for claim in claims}
    works = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: claim.entry.file):
        work = claim.entry.work
        works[work if work in names else work.casefold()].append(claim)

    entries = {}
    for group in works.values():
        first_place, first = group[0]
        # What is said of one photograph holds for its work.
        relation = next((entry.relation for _, entry in group if entry.relation), first.relation)
        years = next((entry.years for _, entry in group if entry.years), None)
        odd = [
            (place, entry)
            for place, entry in group
            if (entry.artist, entry.role, entry.relation or relation) != (first.artist, first.role, relation)
        ]
        remarks.problems.extend(
            f"{place}: the work {quoted(first.work)} is {_said(entry)} here, but {_said(first)} in {first_place}. "
            "Give all its photographs the same artist, relation and use."
            for place, entry in odd
        )
        for _, entry in () if odd else group:
            entries[entry.key] = replace(
                entry, work=first.work, relation=relation, years=entry.years or years
            )
    return entries


def _said(entry: Entry) -> str:
    by = f"by {quoted(entry.artist)}" if entry.artist else "questioned"
    by += f" ({entry.relation})" if entry.relation else ""
    return f"a control {by}" if entry.role == "control" else by
