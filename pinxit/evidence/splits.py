"""Which models a study fits, and which of them may score a photograph.

Every model is named by the reference works that it does not see. A photograph's kin are the reference
works that it shows or copies, and only a model that saw none of them may score it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Labels = Mapping[str, bool]  # for each reference work, whether it is autograph
FINAL = "final model"


@dataclass(frozen=True)
class Split:
    name: str
    kind: Literal["final", "fold", "half", "without", "source"]
    unseen: frozenset[str]
    seed: int


def _dealt(labels: Labels, hands: int, rng: np.random.Generator) -> list[frozenset[str]]:
    """The works, shuffled and dealt out so that each hand has its share of each side."""
    sides = [sorted(work for work in labels if labels[work] == side) for side in (True, False)]
    deck = [side[index] for side in sides for index in rng.permutation(len(side))]
    return [frozenset(deck[hand::hands]) for hand in range(hands)]


def final(seed: int) -> Split:
    return Split(FINAL, "final", frozenset(), seed)


def folds(labels: Labels, count: int | None, seed: int) -> list[Split]:
    """`count` folds, or one for each work."""
    if count is None or count >= len(labels):
        return [Split(f"fold without {work}", "fold", frozenset([work]), seed) for work in sorted(labels)]
    hands = _dealt(labels, count, np.random.default_rng(seed))
    return [Split(f"fold {number} of {count}", "fold", hand, seed) for number, hand in enumerate(hands, 1)]


def halves(labels: Labels, count: int, seed: int) -> list[Split]:
    """Pairs of opposite halves, each with a seed of its own. Every work is unseen by one of each pair."""
    rng = np.random.default_rng([seed, 1])
    hands = [hand for _ in range(count // 2) for hand in _dealt(labels, 2, rng)]
    return [
        Split(f"half {number} of {count}", "half", hand, seed + number)
        for number, hand in enumerate(hands, 1)
    ]


def for_groups(planned: Sequence[Split], group: Iterable[frozenset[str]], seed: int) -> list[Split]:
    """A model for each set of kin that no fold leaves out whole."""
    lacking = sorted({tuple(sorted(works)) for works in group if scorer(planned, works) is None})
    return [Split(f"without {' and '.join(works)}", "without", frozenset(works), seed) for works in lacking]


def by_source(sources: Mapping[str, Collection[str]], seed: int, most: int = 8) -> list[Split]:
    """A model without each of the largest sources. `sources` gives the works that each photographed."""
    largest = sorted(sources, key=lambda source: (-len(sources[source]), source))[:most]
    return [
        Split(f"source {name}", "source", frozenset(sources[name]), seed)
        for name in largest
        if len(sources[name]) > 1
    ]


def leaves_both_sides(split: Split, labels: Labels) -> bool:
    return len({side for work, side in labels.items() if work not in split.unseen}) == 2


def held_out_from(splits: Iterable[Split], group: frozenset[str]) -> list[Split]:
    return [split for split in splits if group <= split.unseen]


def scorer(splits: Iterable[Split], group: frozenset[str]) -> Split | None:
    """The model whose score is reported: of those blind to the kin, the one that saw most."""
    full = [split for split in held_out_from(splits, group) if split.kind not in ("half", "source")]
    return min(full, key=lambda split: len(split.unseen), default=None)
