"""The role of each photograph in a study, from the wording of its attribution."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from pinxit.catalogue.attribution import parse
from pinxit.catalogue.entries import Entry, Relation, Role, Spelling
from pinxit.catalogue.sheet import Remarks
from pinxit.catalogue.spelling import did_you_mean, words
from pinxit.catalogue.standing import Artist, Authority, Standing
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted


class Claim(NamedTuple):
    """An entry whose artist is still as the user typed it, and where they did."""

    place: str
    entry: Entry


class Attributed(NamedTuple):
    artist: str  # as the collection spells him
    claims: list[Claim]  # each with its role, and its painter in one spelling
    spellings: tuple[Spelling, ...]


def attribute(claims: Sequence[Claim], artist: Artist, remarks: Remarks) -> Attributed:
    """Give each claim its role. One that cannot have any is a problem, and is left out."""
    groups = defaultdict(list)
    for claim in claims:
        groups[claim.entry.artist].append(claim)
    wordings = sorted(filter(None, groups), key=lambda wording: -len(groups[wording]))
    authority = Authority(artist, wordings)
    standings = {wording: authority.standing(wording) for wording in wordings}
    standings[""] = Standing.UNCERTAIN, ""
    own = [wording for wording in wordings if standings[wording][0] is Standing.OWN]
    name = next((each for each in own if sorted(words(each)) == sorted(words(artist.name))), artist.name)
    painters = _painters(wordings) | dict.fromkeys(own, name)
    if not own:
        meant = [wording for wording in wordings if standings[wording][0] is Standing.VARIANT]
        remarks.problems.append(_absent(name, sorted({*painters.values()}), meant))
    remarks.problems += _two_of_one_name(own, artist, groups)

    settled, spelled = [], Counter[tuple[str, Role, Relation]]()
    noted = defaultdict(list)
    for wording, group in groups.items():
        stands, relation = standings[wording]
        # A relation says that it is another painter.
        if stands is Standing.VARIANT and own and (open_ := [c.place for c in group if not c.entry.relation]):
            remarks.problems.append(
                f"{listed(dict.fromkeys(open_), most=3)}: {quoted(wording)} would count as another painter. "
                f"{did_you_mean(name)} If so, put also_known_as = [{quoted(wording)}] in study.toml. If not, put it "
                "under different_from."
            )
            continue
        for place, entry in group:
            if cause := _contradiction(entry, stands, name):
                remarks.problems.append(f"{place}: {cause}")
                continue
            painter = "" if stands is Standing.UNCERTAIN else painters[wording]
            entry = replace(
                entry, artist=painter, role=_role(entry, stands), relation=entry.relation or relation
            )
            settled.append(Claim(place, entry))
            if wording:
                spelled[wording, entry.role, entry.relation] += 1
                noted[stands, painters[wording]].append(entry.file)
    for (stands, painter), files in noted.items():
        if stands is Standing.UNCERTAIN:
            remarks.findings.append(Finding("uncertain-attribution", tuple(files), {"name": painter}))
        if stands is Standing.NAMESAKE:
            remarks.findings.append(Finding("namesake", tuple(files), {"name": painter, "artist": name}))
    spellings = [Spelling(*key, count) for key, count in spelled.items()]
    return Attributed(
        name, settled, tuple(sorted(spellings, key=lambda s: (s.role, not s.relation, s.wording)))
    )


def _role(entry: Entry, stands: Standing) -> Role:
    if entry.role == "control" or stands is Standing.UNCERTAIN:
        return entry.role
    return "autograph" if stands is Standing.OWN else "comparative"


def _contradiction(entry: Entry, stands: Standing, artist: str) -> str:
    if entry.relation and stands in (Standing.OWN, Standing.UNCERTAIN):
        whose = f"a work by {quoted(artist)} himself" if stands is Standing.OWN else "a questioned work"
        return (
            f"{whose} cannot have the relation {quoted(entry.relation)}. Empty that cell, or give as its artist who "
            f"made it, such as {quoted(f'after {artist}')}."
        )
    if entry.role == "control" and stands is Standing.UNCERTAIN:
        return "a control needs a known artist. Give one, or empty its use."
    return ""


def _painters(wordings: Sequence[str]) -> dict[str, str]:
    """For each wording, the first that means the same."""
    alike: dict[object, list[str]] = defaultdict(list)
    painters = {}
    for wording in wordings:
        said = parse(wording)
        earlier = alike[said.key if said.hands else words(wording)]
        painters[wording] = next((each for each in earlier if parse(each).is_same(said)), wording)
        earlier += [wording] if painters[wording] == wording else []
    return painters


def _absent(artist: str, present: list[str], meant: list[str]) -> str:
    cause = f"No work is by {quoted(artist)}." if artist else "No artist is named: give one with --artist."
    cure = (
        f"The collection has {listed(map(quoted, present), most=30)}."
        if present
        else "No photograph has an artist: list them in works.csv, or give each artist a sub-folder."
    )
    return " ".join(filter(None, [cause, did_you_mean(meant[0] if meant else None), cure]))


def _two_of_one_name(own: list[str], artist: Artist, groups: dict[str, list[Claim]]) -> list[str]:
    """A father and a son may differ only in their dates."""
    dated = {
        parse(each).years: each for each in own if parse(each).years and each not in artist.also_known_as
    }
    for first, second in combinations(dated.values(), 2):
        if not parse(first).is_contemporary(parse(second)):
            return [
                f"{groups[second][0].place}: {quoted(second)} and {quoted(first)} would count as one painter, though "
                "their dates differ. Name the artist with his dates."
            ]
    return []
