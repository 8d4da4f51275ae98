"""From a photograph's predictions to its verdict: a likelihood ratio for each rival, one threshold, and the guards."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pinxit.evidence.confounds import KEPT_GAP, Confound, Confounds, gap_kept, right_without_help
from pinxit.evidence.intervals import margin
from pinxit.evidence.judgement import Judgement, Query, Reason, Survival, Verdict, decide
from pinxit.evidence.likelihood import MOST_BY_CHANCE, THRESHOLD, TwoSides, fewest_works
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.novelty import is_unlike
from pinxit.evidence.predictions import ALL, WHOLE, Predictions
from pinxit.evidence.references import LEVELLED, Mask, References
from pinxit.evidence.rivals import Contrast
from pinxit.evidence.splits import Split
from pinxit.methods.method import Method, Prior

HOLDING = math.sqrt(THRESHOLD)  # the ratio that every altered photograph must keep, for a verdict to hold
WEAKLY = 1.25  # how much less like a side a work may be, for a ratio that gives no verdict
BETWEEN = 2.5  # standard deviations from a side's mean, beyond which a work is not of that side


@dataclass(frozen=True)
class Comparison:
    """What one photograph, or one region of it, is weighed against."""

    contrasts: dict[str, Contrast]  # by name
    sides: dict[str, TwoSides]  # the same, but for those that a confound could explain
    overall: TwoSides | None  # against all the comparative works
    confounds: list[Confound]  # that could explain the method's success
    prior: Prior

    @property
    def is_sound(self) -> bool:
        return bool(self.overall and self.overall.beats_chance)

    def ratios(self, output: Callable[[str], float]) -> dict[str, float]:
        """By contrast, given the photograph's output for each."""
        most = math.inf if self.is_sound else MOST_BY_CHANCE
        return {
            name: min(max(sides.ratio(output(name), self.prior), 1 / most), most)
            for name, sides in self.sides.items()
        }

    def verdict(self, ratios: Mapping[str, float]) -> Verdict:
        """From the threshold alone, before any guard."""
        return decide(ratios, self.contrasts, THRESHOLD)

    def over_painters(self, ratios: Mapping[str, float]) -> float:
        """The least of the ratios against other painters, which must have been tested."""
        return min(ratios[name] for name, each in self.contrasts.items() if not each.in_circle)

    def holds(self, verdict: Verdict, ratios: Mapping[str, float]) -> bool:
        """Whether an altered photograph, with these ratios, bears a verdict out."""
        if verdict != "resembles":
            return decide(ratios, self.contrasts, HOLDING) == verdict
        # The circle may gain a little.
        return self.over_painters(ratios) >= HOLDING and min(ratios.values()) > 1 / THRESHOLD


class CalibrationSet:
    """The reference works' held-out scores, as the standard against which any photograph is judged."""

    def __init__(
        self,
        references: References,
        splits: Sequence[Split],
        method: Method,
        confounds: Sequence[Confounds] = (),
    ) -> None:
        self.references, self.prior, self._paper = references, method.prior, method.follows_paper
        self._halves = [split.name for split in splits if split.kind == "half"]
        self._variances = np.array([np.var(self._by_half(work[0]) or 0) for work in references.photographs])
        self._confounds = confounds
        self._propensities = {
            each: np.array([each.propensity.get(work, np.nan) for work in references.works])
            for kind in confounds
            for each in kind.every
        }

    def judge(self, query: Query, region: str = WHOLE) -> Judgement:
        predictions, present = query.predictions, ~self.references.among(query.group)
        part = predictions.parts[region]
        if not part.scores:
            return Judgement(reasons=(Reason("no-paint"),))
        score, reach = predictions.score(region), self._margin(predictions, region, present)
        judgement = Judgement(score, max(score - reach, 0.0), min(score + reach, 1.0))
        if region and part.is_too_small:
            return judgement.withheld(Reason("too-small"))
        if self._paper or query.misfit:
            return judgement.withheld(query.misfit or Reason("paper"))
        comparison = self.comparison(query, present, region)
        judgement = self._weighed(judgement, comparison, predictions, region, present)
        if judgement.ratio is None:
            return judgement
        return judgement.withheld(*self._guards(judgement, comparison, query, region, present))

    def comparison(self, query: Query, present: Mask, region: str = WHOLE) -> Comparison:
        """From the works `present` alone: the query's own label has no part in it."""
        references, share = self.references, query.predictions.parts[region].share if region else None
        suspects = (each for kind in self._confounds for each in kind.judging(query.work))
        confounds = [each for each in suspects if self._could_explain(each, present)]
        contrasts, spoiled = references.contrasts(present), {each.in_circle for each in confounds}
        sides = {
            name: found
            for name, contrast in contrasts.items()
            if contrast.in_circle not in spoiled and (found := references.sides(name, present, share))
        }
        prior = Prior() if region else self.prior  # which was fitted on whole pictures
        return Comparison(contrasts, sides, references.sides(ALL, present, share), confounds, prior)

    def _could_explain(self, confound: Confound, present: Mask) -> bool:
        references, propensities = self.references, self._propensities[confound]
        works = present & ~np.isnan(propensities)
        autograph, outputs = references.autograph[works], references.outputs[ALL][works]
        if confound.is_encoding and gap_kept(autograph, outputs, references.levelled[works]) >= KEPT_GAP:
            return False
        return not right_without_help(autograph, outputs, propensities[works])

    def _by_half(self, predictions: Predictions, region: str = WHOLE) -> list[float]:
        scores = predictions.parts[region].scores
        return [scores[name] for name in self._halves if name in scores]

    def _margin(self, predictions: Predictions, region: str, present: Mask) -> float:
        if self._paper:
            return predictions.parts[region].paper_margin
        autograph, by_half = self.references.autograph[present], self._by_half(predictions, region)
        # A work that no half saw is scored by both halves of each pair, and they mirror each other.
        pairs = min(len(by_half), len(self._halves) // 2)
        return margin(
            by_half, pairs, self._variances[present].mean(), min(autograph.sum(), (~autograph).sum())
        )

    def _weighed(
        self,
        judgement: Judgement,
        comparison: Comparison,
        predictions: Predictions,
        region: str,
        present: Mask,
    ) -> Judgement:
        """With its ratio and the verdict that follows, unless confounds leave none."""
        ratios = comparison.ratios(partial(predictions.output, region=region))
        verdict, overall = comparison.verdict(ratios), comparison.overall
        confounds = {
            each.kind: Reason(each.kind, {"in_circle": each.in_circle}) for each in comparison.confounds
        }
        if not ratios or not overall or (confounds and verdict == "inconclusive"):
            return judgement.withheld(*confounds.values() or [Reason("chance")])
        strongest = min(ratios, key=ratios.__getitem__)
        is_held_back = verdict == "resembles" and comparison.contrasts[strongest].in_circle
        reasons = [] if verdict == "inconsistent" else [*confounds.values()]
        if verdict == "inconclusive":
            reasons.append(_shortfall(comparison, comparison.sides[strongest], ratios[strongest] >= 1))
        return replace(
            judgement,
            verdict=verdict,
            reasons=tuple(reasons),
            ratio=ratios[strongest],
            strongest=comparison.contrasts[strongest],
            rival=self.references.closest_rival(strongest, present, predictions.arrays["descriptor"]),
            over_painters=comparison.over_painters(ratios) if is_held_back else None,
            tested=tuple(comparison.contrasts[name] for name in comparison.sides),
            standing=_standing(overall, predictions.output(ALL, region)) if comparison.is_sound else {},
            survival=tuple(_survival(comparison, verdict, predictions, region)),
        )

    def _guards(
        self, judgement: Judgement, comparison: Comparison, query: Query, region: str, present: Mask
    ) -> Iterator[Reason]:
        """Each reason why a ratio cannot be trusted."""
        assert judgement.ratio and judgement.strongest
        references, predictions, contrast = self.references, query.predictions, judgement.strongest.name
        ours = judgement.ratio >= 1 or judgement.verdict == "resembles"
        side = references.autograph if ours else references.against[contrast]
        # A second hand elsewhere in the work says nothing against a region, so either side may vouch for that.
        among, allowance = (
            present if region else present & side,
            WEAKLY if judgement.verdict == "inconclusive" else 1,
        )
        if is_unlike(predictions.arrays["descriptor"], references.descriptors, among, present, allowance):
            yield Reason(
                "unlike", {"side": "reference" if region else "autograph" if ours else "closest rival’s"}
            )
        if ours:
            if query.is_copy:
                yield Reason("copy")
            if veto := predictions.parts[region].veto:
                yield Reason("veto", {"sentence": veto})
            overall = comparison.overall
            if overall and overall.higher(predictions.output(ALL, region))[0] > len(overall.ours) - 0.1:
                yield Reason("below-all")
            elif judgement.verdict != "inconclusive" and predictions.score(region) < MIDPOINT:
                yield Reason("low-score")
        elif not region:
            sides = comparison.sides[contrast]
            usual = max(sides.theirs.max(), sides.theirs.mean() + BETWEEN * sides.variance**0.5)
            if predictions.output(contrast) > usual:
                yield Reason("between")
        if failed := [each.alteration for each in judgement.survival if each.holds is False]:
            yield Reason("fragile", {"alterations": failed, "verdict": judgement.verdict})


def _shortfall(comparison: Comparison, sides: TwoSides, ours: bool) -> Reason:
    """Why a ratio falls short of the threshold."""
    if (lacking := fewest_works(comparison.prior) - len(sides.theirs if ours else sides.ours)) > 0:
        return Reason("too-few", {"lacking": lacking, "side": "comparative" if ours else "autograph"})
    is_sound = comparison.is_sound and sides.beats_chance
    return Reason("weak", {"threshold": THRESHOLD}) if is_sound else Reason("chance")


def _standing(sides: TwoSides, output: float) -> dict[str, int]:
    """How many works each side has, and how many of them score lower."""
    (ours, theirs), higher = (len(sides.ours), len(sides.theirs)), sides.higher(output)
    lower = {"ours_lower": round(ours - higher[0]), "theirs_lower": round(theirs - higher[1])}
    return {"ours": ours, "theirs": theirs, **lower}


def _survival(
    comparison: Comparison, verdict: Verdict, predictions: Predictions, region: str
) -> Iterator[Survival]:
    for alteration, parts in predictions.altered.items():
        if alteration != LEVELLED and parts[region].outputs:
            ratios = comparison.ratios(partial(predictions.output, region=region, alteration=alteration))
            holds = None if verdict == "inconclusive" else comparison.holds(verdict, ratios)
            yield Survival(alteration, parts[region].scores[predictions.scorer], min(ratios.values()), holds)
