"""Whether two painters' names are the same, or may be."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from pinxit.catalogue.vocabulary import any_of, vocabulary

WORDS = vocabulary("attribution")
PARTICLES, PATRONYMIC, TITLES = ({*WORDS[kind].split()} for kind in ("particles", "patronymic", "titles"))
FORENAMES = {name: group for group in WORDS["forenames"] for name in group.split()}
LOOK_ALIKES = [{*pair.split()} for pair in WORDS["look_alikes"]]
NATIONALITY = re.compile(any_of(WORDS["nationalities"]))


@dataclass(frozen=True)
class Name:
    """A painter's name, forename first where that is known, as words without case or accents."""

    words: tuple[str, ...] = ()
    generation: int = 0  # 1 for the Elder, 2 for the Younger, 0 if it is not marked

    @cached_property
    def core(self) -> tuple[str, ...]:
        """Without titles and particles."""
        return tuple(word for word in self.words if word not in PARTICLES and word not in TITLES)

    def is_same(self, other: "Name") -> bool:
        """In any order of words, but for a patronymic's: `Lorenzo di Bicci` is the father of `Bicci di Lorenzo`."""
        if self.generation != other.generation or sorted(self.core) != sorted(other.core):
            return False
        is_ordered = not PATRONYMIC.isdisjoint(self.words + other.words)
        return not is_ordered or self.core == other.core or self.words in _rotations(other.words)

    def may_be(self, other: "Name") -> bool:
        """Whether the shorter is within the longer: as it is, by initials, translated or misspelled."""
        if self.generation and other.generation and self.generation != other.generation:
            return False
        short, long = sorted((self, other), key=lambda name: len(name.core))
        if not short.core:
            return False
        if sorted(self.words) == sorted(other.words):
            return Name(self.words).is_same(Name(other.words))
        if _runs_together(short, long) or _runs_together(long, short):
            return True
        if len(short.core) > 1:
            return any(_is_within(turned, long.core) for turned in _rotations(short.core))
        # `Raphael` is not `Anton Raphael Mengs`, nor `Fra Bartolomeo` any Bartolomeo.
        if short.core[0] in long.core[1:] and {*PARTICLES, "y"} & {*long.words}:
            return True
        ends = long.core[0], long.core[-1]
        return any(_alike(short.core[0], word) for word in (ends[-1:] if TITLES & {*short.words} else ends))

    def shares_surname(self, other: "Name") -> bool:
        return bool(self.core) and len(self.core[-1]) > 3 and self.core[-1] in other.core


def _rotations(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The orders that putting the surname first can give."""
    return [words[start:] + words[:start] for start in range(len(words))]


def _is_within(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    left = iter(long)
    matches = [next((other for other in left if _stands_for(word, other)), "") for word in short]
    # Two loose likenesses are chance, as between `Potter, Paulus` and `Peter Paul Rubens`.
    return all(matches) and (_alike(short[-1], long[-1]) or any(len(w) > 1 and w in matches for w in short))


def _stands_for(first: str, second: str) -> bool:
    initial, word = sorted((first, second), key=len)
    is_initial = len(initial) == 1 and initial.isalpha() and word.startswith(initial)
    return is_initial or FORENAMES.get(first, first) == FORENAMES.get(second) or _alike(first, second)


def _runs_together(spaced: Name, joined: Name) -> bool:
    """As `vangogh` does, beside `vincent van gogh`."""
    return any("".join(spaced.words[start:]) in joined.words for start in range(len(spaced.words) - 1))


@lru_cache(maxsize=100_000)
def _alike(first: str, second: str) -> bool:
    if first == second:
        return True
    if min(len(first), len(second)) < 3 or not (first + second).isalpha() or {first, second} in LOOK_ALIKES:
        return False
    one, other = _sound(first), _sound(second)
    if abs(len(one) - len(other)) > 2 or NATIONALITY.fullmatch(first) or NATIONALITY.fullmatch(second):
        return False
    is_transposed = one[0] == other[0] and sorted(one) == sorted(other)
    return is_transposed or SequenceMatcher(None, one, other).ratio() >= (
        0.75 if len(one) == len(other) else 0.8
    )


def _sound(word: str) -> str:
    """Brings `Raffaello` near `Raphael`, and `Breughel` near `Bruegel`."""
    for written, heard in (("ph", "f"), ("gh", "g"), ("ij", "i"), ("y", "i"), ("k", "c"), ("w", "v")):
        word = word.replace(written, heard)
    return re.sub(r"(.)\1", r"\1", word)
