"""What is asked about a photograph, and what is answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pinxit.evidence.predictions import Predictions
from pinxit.evidence.rivals import Contrast

Verdict = Literal["consistent", "resembles", "inconsistent", "inconclusive"]


@dataclass(frozen=True)
class Reason:
    """Why a verdict goes no further. Its kinds are those under `reasons` in wording/verdicts.toml."""

    kind: str
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    """A photograph to be judged. It has no label."""

    work: str
    predictions: Predictions
    group: frozenset[str] = frozenset()  # the reference works that it shows or copies
    is_copy: bool = False  # of an autograph work's design
    misfit: Reason | None = None  # why the references cannot judge it


@dataclass(frozen=True)
class Survival:
    """A photograph, or a region of it, as another photographer might have given it."""

    alteration: str
    score: float
    ratio: float | None
    holds: bool | None  # None where there is no verdict to hold


@dataclass(frozen=True)
class Judgement:
    score: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "inconclusive"
    reasons: tuple[Reason, ...] = ()
    ratio: float | None = None  # for the artist, in the contrast that is least favourable to him
    strongest: Contrast | None = None  # that contrast
    rival: str = ""  # the one in it whose works this is most like
    over_painters: float | None = None  # the ratio by which it `resembles`, where the circle's is lower
    tested: tuple[Contrast, ...] = ()
    # How many works of each side score lower, and of how many.
    standing: dict[str, int] = field(default_factory=dict)
    survival: tuple[Survival, ...] = ()

    def withheld(self, *reasons: Reason) -> "Judgement":
        """With no verdict and no ratio, if there is any reason."""
        if not reasons:
            return self
        survival = tuple(replace(each, ratio=None) for each in self.survival)
        reasons += tuple(each for each in self.reasons if each.kind != "weak")  # which speaks of the ratio
        return replace(
            self, verdict="inconclusive", ratio=None, over_painters=None, reasons=reasons, survival=survival
        )


def decide(ratios: Mapping[str, float], contrasts: Mapping[str, Contrast], threshold: float) -> Verdict:
    """The verdict from each contrast's likelihood ratio. Both are by name; a contrast with no ratio is not won."""
    if min(ratios.values(), default=1) <= 1 / threshold:
        return "inconsistent"
    won = {
        in_circle: [
            ratios.get(name, 1) >= threshold
            for name, each in contrasts.items()
            if each.in_circle == in_circle
        ]
        for in_circle in (False, True)
    }
    if won[True] and all(won[True] + won[False]):
        return "consistent"
    return "resembles" if won[False] and all(won[False]) else "inconclusive"
