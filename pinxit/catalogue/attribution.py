"""What the wording of an attribution says of the study's artist."""

import re
from difflib import SequenceMatcher
from enum import Enum, auto

from pinxit.catalogue.entries import Relation
from pinxit.catalogue.spelling import words


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases.split())})\b")


DOUBT = _any_of(
    r"attr\w* att ascribed possibly probably perhaps presumably formerly doubt\w* disputed uncertain "
    "questioned questionable zugeschrieben toegeschreven atribuido"
)
SHARED = _any_of("and or with und oder et ou e y en")
RELATIONS: dict[Relation, str] = {
    "forgery": "forger(?:y|ies) fakes? ",
    "copy": "after cop(?:y|ies|yist) replicas? apres copie nach kopie copia naar ",
    "pupil": "pupils? students? ",
    "workshop": "workshop studio assistants? atelier werkstatt bottega taller werkplaats ",
    "follower": "circle followers? school manner style imitat(?:or|ors|ion) pastiche pseudo entourage cercle suiveur "
    "ecole umkreis nachfolger? schule cerchia seguace scuola maniera circulo seguidor escuela omgeving navolger",
}
FOLLOWING = _any_of("".join(RELATIONS.values()))
NAMELESS = re.compile(
    r"(?:unknown|anon\w*|unidentified|unattributed|unbekannt|inconnu|ignoto)(?: artist| painter)?"
    r"|n a|na|nan|none|null|tbd|tbc|0|"
)
PARTICLES = {
    "the",
    "of",
    "by",
    "s",
    "van",
    "von",
    "der",
    "den",
    "de",
    "da",
    "di",
    "del",
    "della",
    "il",
    "le",
    "la",
}
GENERATIONS = {"i", "ii", "iii", "iv"}
# Different painters, though a letter or two apart.
LOOK_ALIKES = [
    {"monet", "manet"},
    {"filippo", "filippino"},
    {"bellini", "cellini"},
    {"bellini", "bernini"},
    {"eyck", "dyck"},
    {"pissarro", "pisano"},
]


class Standing(Enum):
    OWN = auto()
    OTHER = auto()
    NAMESAKE = auto()  # another painter of the same surname
    FOLLOWER = auto()
    UNCERTAIN = auto()
    VARIANT = auto()  # perhaps the artist, spelled another way: only the user can say


def identity(attribution: str) -> tuple[str, ...]:
    """The same for `Vincent van Gogh`, `vincent_van_gogh` and `Gogh, Vincent van`."""
    return (*sorted(words(attribution)), *("?" if _is_queried(attribution) else ""))


def standing(attribution: str, artist: str) -> Standing:
    """How a work so attributed stands in a study of `artist`."""
    if identity(attribution) == identity(artist):
        return Standing.OWN
    text, own = " ".join(words(attribution)), " ".join(words(artist))
    if (
        _is_queried(attribution)
        or DOUBT.search(text)
        or NAMELESS.fullmatch(text)
        or _alike(text, "questioned")
    ):
        return Standing.UNCERTAIN
    name, own_name = _name(text), _name(own)
    if re.match("no[nt] ", text):
        return Standing.OTHER
    # "Rubens after Titian" follows Titian, but is by Rubens.
    copyist, _, model = text.partition(" after ")
    if model and not FOLLOWING.search(copyist) and _may_be_one(_name(copyist), own_name):
        return Standing.UNCERTAIN
    hands = SHARED.split(" ".join(words(re.sub("[&+/;]", " and ", attribution))))
    # "Raphael and workshop" is partly his. "Workshop of Raphael and Perugino" is not.
    if len(hands) > 1 and not FOLLOWING.search(hands[0]):
        his = [hand for hand in hands if not FOLLOWING.search(hand) and _may_be_one(_name(hand), own_name)]
        if his and all(hand.strip() for hand in hands):
            return Standing.UNCERTAIN
    if FOLLOWING.search(text):
        follows = not name or any(_may_be_one(_name(hand), own_name) for hand in hands)
        return Standing.FOLLOWER if follows else Standing.OTHER
    if FOLLOWING.search(own):  # a study of a workshop, to which the master is another hand
        return Standing.OTHER
    if _may_be_one(name, own_name) or _runs_together(text, own):
        return Standing.VARIANT
    return (
        Standing.NAMESAKE if own_name and len(own_name[-1]) > 3 and own_name[-1] in name else Standing.OTHER
    )


def relation_in(wording: str) -> Relation:
    """The relation that a wording such as `studio of` names, if any."""
    text = " ".join(words(wording))
    return next((relation for relation, terms in RELATIONS.items() if _any_of(terms).search(text)), "")


def may_mean(typed: str, attribution: str) -> bool:
    return standing(attribution, typed) is Standing.VARIANT


def _is_queried(attribution: str) -> bool:
    return any(mark in attribution for mark in "?¿\uff1f")


def _name(text: str) -> list[str]:
    return [word for word in FOLLOWING.sub("", text).split() if word not in PARTICLES]


def _may_be_one(first: list[str], second: list[str]) -> bool:
    """Whether each word of the shorter name is in the longer: as it is, as an initial, or misspelled."""
    shorter, longer = sorted((first, second), key=len)
    left = list(longer)
    for word in sorted(shorter, key=len, reverse=True):
        matches = [other for other in left if _alike(word, other) or _is_initial(word, other)]
        if not matches:
            return False
        left.remove(word if word in matches else matches[0])
    return any(_alike(word, other) for word in shorter for other in longer)


def _runs_together(first: str, second: str) -> bool:
    """As `vangogh` does, beside `vincent van gogh`."""
    return any(
        "".join(parts[start:]) in other.split()
        for parts, other in ((first.split(), second), (second.split(), first))
        for start in range(len(parts) - 1)
    )


def _is_initial(first: str, second: str) -> bool:
    initial, word = sorted((first, second), key=len)
    return len(initial) == 1 and initial.isalpha() and word.startswith(initial) and word not in GENERATIONS


def _alike(first: str, second: str) -> bool:
    if first == second:
        return True
    if min(len(first), len(second)) < 3 or not (first + second).isalpha():
        return False
    if {first, second} in LOOK_ALIKES or {first, second} <= GENERATIONS:
        return False
    return (
        sorted(first) == sorted(second)
        or SequenceMatcher(None, _sound(first), _sound(second)).ratio() >= 0.75
    )


def _sound(word: str) -> str:
    """Brings `Raffaello` near `Raphael`."""
    return re.sub(r"(.)\1", r"\1", word.replace("ph", "f").replace("y", "i"))
