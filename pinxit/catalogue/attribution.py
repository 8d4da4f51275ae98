"""The wording of an attribution, parsed into its painters, their qualifiers and their dates."""

import re
from dataclasses import dataclass
from functools import lru_cache

from pinxit.catalogue.entries import Relation
from pinxit.catalogue.names import NATIONALITY, PARTICLES, WORDS, Name
from pinxit.catalogue.spelling import folded, tidy, words
from pinxit.catalogue.vocabulary import any_of


def terms(*kinds: str) -> re.Pattern[str]:
    """A pattern for the words that attribution.toml lists under these names."""
    return re.compile(any_of(" ".join(WORDS[kind] for kind in kinds)))


LONGEST = 500  # characters: what is longer is no attribution
DOUBT, UNDECIDED, NAMELESS, BLANK = terms("doubt"), terms("undecided"), terms("nameless"), terms("blank")
WORKING, EVERYDAY, CALLED = terms("working"), terms("everyday"), terms("called")
CONJUNCTION, FILLER = terms("conjunctions"), terms("neutral", "links")
ORIGIN, BIOGRAPHY = terms("nationalities", "periods"), terms("nationalities", "periods", "life")
RELATIONS = {relation: re.compile(any_of(each)) for relation, each in WORDS["relations"].items()}
GENERATIONS = {
    int(number): re.compile(f"(?!^){any_of(each)}") for number, each in WORDS["generations"].items()
}
FOLLOWING = re.compile(
    rf"(?:(?:in|by) (?:the|an?) )?({any_of(' '.join(WORDS['relations'].values()))})(?: {any_of(WORDS['links'])})*"
)
QUALIFIER = re.compile(f"{DOUBT.pattern}|{FOLLOWING.pattern}")
SCHOOL = any_of(WORDS["schools"])
NATIONAL_SCHOOL = re.compile(f"({NATIONALITY.pattern}) {SCHOOL}(?! of)|{SCHOOL} ({NATIONALITY.pattern})")
_HEDGE = r"(?:\b(?:probably|possibly|perhaps|before|after|about|circa|ca|c|born|died|active|fl|b|d)\b\.? ?)*+"
YEAR = re.compile(
    rf"{_HEDGE}\b\d{{4}}s?(?: ?[-–—/] ?\d\d?\b)*(?: ?\(?\?\)?)?|\b\d\d?(?:st|nd|rd|th)\b(?:[ -]century)?",
    re.I,
)


@dataclass(frozen=True)
class Hand:
    """One of the makers that an attribution names, such as `workshop of Raphael`."""

    name: Name
    qualifiers: tuple[str, ...] = ()  # the words for how it follows that painter
    is_nameless: bool = False
    split: tuple["Hand", ...] = ()  # `Rubens after Titian` as two

    @property
    def relation(self) -> Relation:
        return relation_in(" ".join(self.qualifiers))


@dataclass(frozen=True)
class Attribution:
    """What a wording says, whoever the study's artist is."""

    hands: tuple[Hand, ...]
    is_doubted: bool = False
    aliases: tuple[Name, ...] = ()  # in brackets, or after `called`
    years: tuple[int, ...] = ()  # of the painter's life

    @property
    def is_plain(self) -> bool:
        """One painter's name, with no qualifier."""
        return len(self.hands) == 1 and not (
            self.is_doubted or self.hands[0].qualifiers or self.hands[0].is_nameless
        )

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for any two that `is_same` may join."""
        return self.is_doubted, *((*sorted(h.name.core), h.qualifiers, h.is_nameless) for h in self.hands)

    def is_same(self, other: "Attribution") -> bool:
        return (
            self.key == other.key
            and all(a.name.is_same(b.name) for a, b in zip(self.hands, other.hands, strict=True))
            and self.is_contemporary(other)
        )

    def is_contemporary(self, other: "Attribution") -> bool:
        """Whether the dates, if both give any, may be one painter's: the one span is about within the other."""
        if not (self.years and other.years):
            return True
        short, long = sorted((self.years, other.years), key=lambda years: max(years) - min(years))
        return min(long) - 12 <= min(short) and max(short) <= max(long) + 12


def relation_in(wording: str) -> Relation:
    """The relation that a wording such as `studio of` names, if any."""
    text = plain(wording)
    return next((relation for relation, pattern in RELATIONS.items() if pattern.search(text)), "")


@lru_cache(maxsize=10_000)
def plain(text: str) -> str:
    """Its words alone, with `d'` and `l'` in full, and a national school as the nationality that it is."""
    text = re.sub(r"['’]s\b", "", re.sub(r"\b([dl])['’]", r"\1e ", folded(text)))
    return NATIONAL_SCHOOL.sub(r"\1\2", " ".join(words(text)))


@lru_cache(maxsize=10_000)
def parse(wording: str) -> Attribution:
    """The painters that a wording names, in the forms that museums use."""
    text = tidy(wording)[:LONGEST]
    rest, working = WORKING.subn("", plain(text))
    if BLANK.fullmatch(plain(text)) or (working and not rest.strip(" 0123456789")):
        return Attribution(())
    aliases: list[str] = []
    # A year in a name, as in `Master of 1518`, is no date.
    text = re.sub(r"(?i)\b(master of (?:the )?|meister von )(\d{4})", r"\1n\2", text)
    years = tuple(int(year) for year in re.findall(r"\b\d{4}\b", text))
    text = re.sub(r"\((\?)\)", r" \1", text)
    text = re.sub(r"[(\[]([^()\[\]]*)[)\]]", lambda match: f" {_unbracketed(match[1], aliases)} ", text)
    # As in `Titian Italian, 1488`.
    text = re.sub(rf"(?<=\w) (?={NATIONALITY.pattern}, (?:ca?\. )?\d)", ", ", folded(text))
    text = YEAR.sub(" ", text)
    called = re.search(rf"(?<=\w)[ ,]+{CALLED.pattern}\.? ([^,;|]+)", text)
    if called and not QUALIFIER.search(plain(called[1])):
        aliases.append(f"il {called[1]}")
        text = text.replace(called[0], " ")
    is_doubted = any(mark in text for mark in "?¿") or any(p.search(plain(text)) for p in (DOUBT, UNDECIDED))
    hands = [_hand(part) for part in re.split(rf"[&+/;|]|(?<=\s){CONJUNCTION.pattern}(?=\s)", text)]
    return Attribution(
        tuple(hand for hand in hands if hand != Hand(Name())),
        is_doubted,
        tuple(_hand(alias).name for alias in aliases),
        years,
    )


def _unbracketed(content: str, aliases: list[str]) -> str:
    """What a bracket holds beside nationality, dates and places. Another name in it goes to `aliases`."""
    is_biography = bool(YEAR.search(content) or NATIONALITY.match(plain(content)))
    kept = []
    for index, dated in enumerate(re.split("[,;]", content)):
        part = YEAR.sub(" ", dated)
        text = plain(part)
        if is_biography and text:  # `probably Antwerp 1520` doubts the birthplace
            text = re.sub("(?:probably|possibly) (?=.)", "", text)
        small = [
            word for word in plain(" ".join(re.findall(r"\b[a-z]{2,}", part))).split() if word in text.split()
        ]
        is_proper = all(word in PARTICLES or BIOGRAPHY.fullmatch(word) or word == "school" for word in small)
        if (
            QUALIFIER.search(text)
            or UNDECIDED.search(text)
            or CONJUNCTION.match(text)
            or (part == dated and not text)
        ):
            kept.append(part)
        elif called := CALLED.match(text):
            aliases += [f"il {text[called.end() :]}"] if text[called.end() :] else []
        elif not is_proper or any(pattern.fullmatch(f" {text}", 1) for pattern in GENERATIONS.values()):
            kept.append(part)
        elif not is_biography or (index == 0 and part == dated and not NATIONALITY.match(text)):
            aliases += part.split(" or ")
            kept += ["?"] if "?" in part else []
    return " ".join(kept)


def _hand(wording: str) -> Hand:
    first, *others = map(plain, wording.split(","))
    # A nationality after the name is no part of it. `French, Daniel` keeps his.
    whole = " , ".join([first, *(part for part in others if ORIGIN.sub("", part).strip())])
    text, generation = whole, 0
    for number, pattern in GENERATIONS.items():
        text, count = pattern.subn("", text)
        generation = number if count else generation
    qualifiers = tuple(sorted({*FOLLOWING.findall(text)}))
    name, nameless = NAMELESS.subn("", FOLLOWING.sub("", text))
    surname, _, forenames = (FILLER.sub("", name) if nameless else name).partition(",")
    split: tuple[Hand, ...] = ()
    for match in FOLLOWING.finditer(whole):
        sides = whole[: match.start()], whole[match.start() :]
        if not split and all(FOLLOWING.sub("", side).strip(" ,") for side in sides):
            split = tuple(_hand(side) for side in sides)
    ordered = (*forenames.replace(",", " ").split(), *surname.split())
    return Hand(Name(ordered, generation), qualifiers, bool(nameless), split)
