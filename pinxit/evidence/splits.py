"""Which models a study fits, and which of them may score a photograph.

Every model is named by the reference works that it does not see. A photograph's leakage group is the reference
works that it shows or copies, and only a model that saw none of them may score it.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

Labels = Mapping[str, bool]  # for each reference work, whether it is autograph
FINAL = "final model"
SIDES = {True: "autograph", False: "comparative"}


@dataclass(frozen=True)
class Split:
    name: str
    kind: Literal["final", "fold", "half", "without", "source"]
    unseen: frozenset[str]
    seed: int


def _units(labels: Labels, groups: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """The works, with those of one design together."""
    together = {work: group for group in groups for work in group}
    return sorted({together.get(work, frozenset([work])).intersection(labels) for work in labels}, key=min)


def _dealt(
    labels: Labels, units: list[frozenset[str]], hands: int, rng: np.random.Generator
) -> list[frozenset[str]]:
    """Stratified group folds. Importing scikit-learn's would add seconds to a run that has nothing to compute."""
    sides = [[unit for unit in units if labels[min(unit)] == side] for side in (True, False)]
    deck = [side[index] for side in sides for index in rng.permutation(len(side))]
    return [frozenset().union(*deck[hand::hands]) for hand in range(hands)]


def final(seed: int) -> Split:
    return Split(FINAL, "final", frozenset(), seed)


def folds(labels: Labels, count: int | None, seed: int, groups: Iterable[frozenset[str]] = ()) -> list[Split]:
    """`count` folds, or one for each work. Each of the `groups` stays together."""
    units = _units(labels, groups)
    if count is None or count >= len(units):
        return [Split(f"fold without {' and '.join(sorted(unit))}", "fold", unit, seed) for unit in units]
    hands = _dealt(labels, units, count, np.random.default_rng(seed))
    return [Split(f"fold {number} of {count}", "fold", hand, seed) for number, hand in enumerate(hands, 1)]


def halves(labels: Labels, count: int, seed: int, groups: Iterable[frozenset[str]] = ()) -> list[Split]:
    """Pairs of opposite halves, each with a seed of its own. Every work is unseen by one of each pair."""
    rng, units = np.random.default_rng([seed, 1]), _units(labels, groups)
    hands = [hand for _ in range(count // 2) for hand in _dealt(labels, units, 2, rng)]
    return [
        Split(f"half {number} of {count}", "half", hand, seed + number)
        for number, hand in enumerate(hands, 1)
    ]


def by_source(sources: Mapping[str, Collection[str]], seed: int, most: int = 8) -> list[Split]:
    """A model without each of the largest sources. `sources` gives the works that each photographed."""
    largest = sorted(sources, key=lambda source: (-len(sources[source]), source))[:most]
    return [
        Split(f"source {name}", "source", frozenset(sources[name]), seed)
        for name in largest
        if len(sources[name]) > 1
    ]


def leaves_both_sides(split: Split, labels: Labels) -> bool:
    return all(any(labels[work] == side and work not in split.unseen for work in labels) for side in SIDES)


def held_out_from(splits: Iterable[Split], group: frozenset[str]) -> list[Split]:
    return [split for split in splits if group <= split.unseen]


def scorer(splits: Iterable[Split], group: frozenset[str]) -> Split | None:
    """The model whose score is reported: of those that saw nothing of a leakage group, the one that saw most."""
    full = [split for split in held_out_from(splits, group) if split.kind not in ("half", "source")]
    return min(full, key=lambda split: len(split.unseen), default=None)


def shuffled(works: Iterable[str]) -> list[str]:
    """In an order that follows from their names alone, so that the first few are a sample that no label chose."""
    return sorted(set(works), key=lambda work: hashlib.sha256(work.encode(errors="replace")).digest())
