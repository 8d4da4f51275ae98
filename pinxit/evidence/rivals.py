"""What the artist is tested against: other painters, and his circle of workshop, pupils, followers and copyists."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

# Works, for a painter and for a kind of circle to be tested alone. With fewer, one stray work would bar any verdict;
# but a workshop that is pooled with many poor copies would hardly be tested at all.
FEWEST_APART = {False: 10, True: 5}
MOST_APART = 6  # such rivals among the other painters, and again in the circle


class Rival(NamedTuple):
    """A painter's name or, in the circle, a relation."""

    name: str
    in_circle: bool


@dataclass(frozen=True)
class Contrast:
    """One test: the autograph works against these comparative works."""

    name: str
    in_circle: bool
    works: frozenset[str]
    rivals: dict[str, int]  # how many of the works each has, the most first


def plan_contrasts(rivals: Mapping[str, Rival]) -> list[Contrast]:
    """A contrast for each rival with works enough, given each comparative work's rival.

    If any is left over, all the other painters, or all the circle, are also tested together.
    """
    contrasts = []
    for in_circle, kind in ((False, "painters"), (True, "circle")):
        names = {work: rival.name for work, rival in rivals.items() if rival.in_circle == in_circle}
        counts = dict(Counter(sorted(names.values())).most_common())
        apart = [name for name, count in counts.items() if count >= FEWEST_APART[in_circle]][:MOST_APART]
        for name in apart:
            works = frozenset(work for work in names if names[work] == name)
            contrasts.append(Contrast(f"{kind}: {name}", in_circle, works, {name: counts[name]}))
        if len(apart) < len(counts):
            contrasts.append(Contrast(kind, in_circle, frozenset(names), counts))
    return contrasts


def contrasts_by_work(rivals: Mapping[str, Rival]) -> dict[str, tuple[str, ...]]:
    """The contrasts that each comparative work is in, but for one that has them all and so needs no fit of its own."""
    contrasts = [each for each in plan_contrasts(rivals) if len(each.works) < len(rivals)]
    return {work: tuple(each.name for each in contrasts if work in each.works) for work in rivals}
