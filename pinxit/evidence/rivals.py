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
    """One test: the autograph works against these rivals' works."""

    name: str
    in_circle: bool
    rivals: dict[str, int]  # how many works each has, the most first

    def has(self, rival: Rival) -> bool:
        return rival.in_circle == self.in_circle and rival.name in self.rivals


def plan_contrasts(counts: Mapping[Rival, int], spare: bool = False) -> list[Contrast]:
    """A contrast for each rival with works enough, given how many each has.

    If any is left over, all the other painters, or all the circle, are also tested together. `spare` adds the
    contrasts that would be planned without some one work, so that its own label need not count.
    """
    contrasts = []
    for in_circle, kind in ((False, "painters"), (True, "circle")):
        ranked = Counter({r.name: n for r, n in sorted(counts.items()) if n and r.in_circle == in_circle})
        works = dict(ranked.most_common())
        enough = [
            name for name, count in works.items() if count >= FEWEST_APART[in_circle] and len(works) > 1
        ]
        apart = enough[: MOST_APART + spare]
        contrasts += [Contrast(f"{kind}: {name}", in_circle, {name: works[name]}) for name in apart]
        if works and (spare or len(apart) < len(works)):
            contrasts.append(Contrast(kind, in_circle, works))
    return contrasts


def fitted_contrasts(rivals: Mapping[str, Rival]) -> dict[str, tuple[str, ...]]:
    """The contrasts that each comparative work is in, but for one that has them all and so needs no fit of its own."""
    counts = Counter(rivals.values())
    contrasts = [each for each in plan_contrasts(counts, spare=True) if len(each.rivals) < len(counts)]
    return {work: tuple(each.name for each in contrasts if each.has(rival)) for work, rival in rivals.items()}
