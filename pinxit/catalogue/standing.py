"""How a work stands to the study's artist, going by the wording of its attribution."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from pinxit.catalogue.attribution import ORIGIN, Attribution, Hand, parse, plain
from pinxit.catalogue.entries import Relation
from pinxit.catalogue.names import FORENAMES, PARTICLES, Name
from pinxit.catalogue.vocabulary import vocabulary


class Standing(Enum):
    OWN = auto()
    OTHER = auto()
    NAMESAKE = auto()  # another painter of the same surname
    FOLLOWER = auto()
    UNCERTAIN = auto()
    VARIANT = auto()  # perhaps the artist, spelled another way: only the user can say


class Artist(NamedTuple):
    """The study's artist, with what study.toml says of his names."""

    name: str
    also_known_as: tuple[str, ...] = ()
    different_from: tuple[str, ...] = ()


@cache
def _known_painters() -> list[list[Name]]:
    rows = vocabulary("painters")["names"]
    return [[parse(name).hands[0].name for name in row.split(";")] for row in rows]


class Authority:
    """The artist's authority record: the names that are his, those that may be, and those that are not."""

    def __init__(self, artist: Artist, wordings: Iterable[str] = ()) -> None:
        """`wordings` are the collection's, whose brackets may give him other names."""
        self.own = [parse(name) for name in (artist.name, *artist.also_known_as)]
        self.typed = plain(artist.name) or None
        self.names = [own.hands[0].name for own in self.own if len(own.hands) == 1]
        self.others = [hand.name for name in artist.different_from for hand in parse(name).hands]
        rows = _known_painters()
        his = [row for row in rows if any(_is_among(name, row) for name in self.names)]
        self.known = [name for row in his for name in row]
        if his:
            self.others += [
                name for row in rows if row not in his for name in row if not _is_among(name, self.names)
            ]
        spelled = [each for each in map(parse, wordings) if any(map(each.is_same, self.own))]
        self.possible = (
            self.names + self.known + [name for each in self.own + spelled for name in each.aliases]
        )

    def standing(self, wording: str) -> tuple[Standing, Relation]:
        """How a work so attributed stands, and a follower's relation to the artist."""
        said = parse(wording)
        if any(said.is_same(own) and (own.hands or plain(wording) == self.typed) for own in self.own):
            is_vouched = all(self._may_be_alias(alias) for alias in said.aliases)
            return Standing.OWN if is_vouched else Standing.VARIANT, ""
        if said.is_doubted or not said.hands:
            return Standing.UNCERTAIN, ""
        if re.match("no[nt] (?!known|recorded)", plain(wording)):
            return Standing.OTHER, ""
        if said.is_plain:
            return self._of_one_name(said, wording), ""
        hands = [
            part
            for hand in said.hands
            for part in (hand.split if not _is_among(hand.name, self.names) else ()) or [hand]
        ]
        # `Raphael and workshop` is partly his, and `Raphael after Perugino` may not look it.
        if any(not hand.qualifiers and not hand.is_nameless and self._may_be(hand.name) for hand in hands):
            return Standing.UNCERTAIN, ""
        named = [hand for hand in hands if _names_someone(hand)]
        for hand in named or [hand for hand in hands if not hand.is_nameless]:
            is_his = not named or any(map(self._may_be, (hand.name, *said.aliases)))
            if hand.qualifiers and is_his and not _is_among(hand.name, self.others):
                return Standing.FOLLOWER, hand.relation
        is_unknown = all(hand.is_nameless and not (hand.qualifiers and hand in named) for hand in hands)
        return Standing.UNCERTAIN if is_unknown else Standing.OTHER, ""

    def is_another(self, wording: str) -> bool:
        """Whether it is the name of a painter who is known not to be the artist."""
        return any(_is_among(hand.name, self.others) for hand in parse(wording).hands)

    def _of_one_name(self, said: Attribution, wording: str) -> Standing:
        name = said.hands[0].name
        if any(hand.qualifiers for hand in self.own[0].hands):  # to a workshop, its master is another hand
            return Standing.OTHER
        if _is_among(name, self.others):
            return Standing.OTHER
        if _is_among(name, self.known) and any(_is_among(alias, self.names) for alias in said.aliases):
            return Standing.OWN
        # Tate parts two painters with a comma, as it does a surname from a forename.
        parts = [parse(part).hands for part in wording.split(",")]
        people = [hands[0].name for hands in parts if hands and len(hands[0].name.core) > 1]
        if len(people) > 1 and any(_is_among(person, self.names) for person in people):
            return Standing.UNCERTAIN
        if any(map(self._may_be, (name, *said.aliases, *people))) and said.is_contemporary(self.own[0]):
            return Standing.VARIANT
        return Standing.NAMESAKE if any(own.shares_surname(name) for own in self.names) else Standing.OTHER

    def _may_be(self, name: Name) -> bool:
        return not _is_among(name, self.others) and any(map(name.may_be, self.possible))

    def _may_be_alias(self, alias: Name) -> bool:
        """Words in brackets that are not plainly a name may be a qualifier that is not known here."""
        if any(_is_among(alias, own.aliases) for own in self.own):
            return True
        his = self.names + self.known
        telling = {*FORENAMES, *PARTICLES, *(word for name in his for word in name.core)} - {"the", "of"}
        is_name = not telling.isdisjoint(alias.words) or any(map(alias.may_be, his))
        return is_name and not _is_among(alias, self.others)


def _is_among(name: Name, names: Iterable[Name]) -> bool:
    return any(map(name.is_same, names))


def _names_someone(hand: Hand) -> bool:
    """`Later copy` names nobody, and so follows the artist. `Flemish workshop` does not."""
    text = " ".join(hand.name.core)
    return bool(ORIGIN.sub("", text).strip() if hand.relation in ("copy", "forgery") else text)
