"""From a photograph's predictions to its verdict: a likelihood ratio for each rival, one threshold, and the guards."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pinxit.evidence.confounds import KEPT_GAP, Confound, gap_kept, right_without_help
from pinxit.evidence.intervals import margin
from pinxit.evidence.judgement import Judgement, Query, Reason, Survival, Verdict, decide
from pinxit.evidence.likelihood import MOST_BY_CHANCE, THRESHOLD, TwoSides, fewest_works
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.novelty import is_unlike
from pinxit.evidence.predictions import ALL, WHOLE, Predictions
from pinxit.evidence.references import LEVELLED, Mask, References
from pinxit.evidence.splits import Split
from pinxit.methods.method import Method, Prior

HOLDING = math.sqrt(THRESHOLD)  # the ratio that every altered photograph must keep, for a verdict to hold
WEAKLY = 1.25  # how much less like a side a work may be, for a ratio that gives no verdict
BETWEEN = 2.5  # standard deviations from a side's mean, beyond which a work is not of that side


class CalibrationSet:
    """The reference works' held-out scores, as the standard against which any photograph is judged."""

    def __init__(
        self,
        references: References,
        splits: Sequence[Split],
        method: Method,
        confounds: Sequence[Confound] = (),
    ) -> None:
        self.references, self.prior, self._paper = references, method.prior, method.follows_paper
        self._halves = [split.name for split in splits if split.kind == "half"]
        self._variances = np.array([np.var(self._by_half(work[0]) or 0) for work in references.photographs])
        self._confounds = [
            (each, np.array([each.propensity.get(work, np.nan) for work in references.works]))
            for each in confounds
        ]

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
        judgement = self._weighed(judgement, predictions, region, present)
        if judgement.ratio is None:
            return judgement
        return judgement.withheld(*self._guards(judgement, query, region, present))

    def confounded(self, present: Mask) -> Iterator[Confound]:
        """The confounds that could explain the method's success on these works."""
        references = self.references
        for confound, propensities in self._confounds:
            works = present & ~np.isnan(propensities)
            autograph, outputs = references.autograph[works], references.outputs[ALL][works]
            removed = (
                confound.is_encoding and gap_kept(autograph, outputs, references.levelled[works]) >= KEPT_GAP
            )
            if not removed and not right_without_help(autograph, outputs, propensities[works]):
                yield confound

    def sides(self, present: Mask, share: float | None = None) -> dict[str, TwoSides]:
        """By contrast, for those that have works and that no confound could explain."""
        spoiled = {confound.in_circle for confound in self.confounded(present)}
        return {
            name: sides
            for name, contrast in self.references.contrasts.items()
            if contrast.in_circle not in spoiled and (sides := self.references.sides(name, present, share))
        }

    def unguarded(self, outputs: dict[str, float], present: Mask) -> Verdict:
        """The verdict that a whole picture's outputs, by contrast, would get from the threshold alone."""
        ratios = {name: each.ratio(outputs[name], self.prior) for name, each in self.sides(present).items()}
        return decide(ratios, self.references.contrasts, THRESHOLD)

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
        self, judgement: Judgement, predictions: Predictions, region: str, present: Mask
    ) -> Judgement:
        """With its ratio and the verdict that follows, unless confounds leave none."""
        references, share = self.references, predictions.parts[region].share if region else None
        contrasts, sides = references.contrasts, self.sides(present, share)
        prior = Prior() if region else self.prior  # which was fitted on whole pictures
        overall = references.sides(ALL, present, share)
        is_sound = bool(overall and overall.beats_chance)
        most = math.inf if is_sound else MOST_BY_CHANCE

        def ratios(alteration: str = "") -> dict[str, float]:
            outputs = {name: predictions.output(name, region, alteration=alteration) for name in sides}
            return {
                name: min(max(sides[name].ratio(x, prior), 1 / most), most) for name, x in outputs.items()
            }

        own = ratios()
        verdict = decide(own, contrasts, THRESHOLD)
        confounds = {
            each.kind: Reason(each.kind, {"in_circle": each.in_circle}) for each in self.confounded(present)
        }
        if not own or not overall or (confounds and verdict == "inconclusive"):
            return judgement.withheld(*confounds.values() or [Reason("chance")])
        strongest = min(own, key=own.__getitem__)
        reasons = [] if verdict == "inconsistent" else [*confounds.values()]
        if verdict == "inconclusive":
            reasons.append(self._shortfall(sides[strongest], own[strongest] >= 1, prior, is_sound))
        ours, theirs = overall.higher(predictions.output(ALL, region))
        counts = {"ours": len(overall.ours), "theirs": len(overall.theirs)}
        counts |= {
            "ours_lower": round(counts["ours"] - ours),
            "theirs_lower": round(counts["theirs"] - theirs),
        }

        survival = []
        for alteration, parts in predictions.altered.items():
            if alteration != LEVELLED and parts[region].outputs:
                again = ratios(alteration)
                kept = decide(again, contrasts, HOLDING)
                holds = kept == verdict or (verdict, kept) == ("resembles", "consistent")
                if (
                    verdict == "resembles" and kept == "inconsistent"
                ):  # the circle may gain, short of a verdict
                    painters = {name: each for name, each in contrasts.items() if not each.in_circle}
                    holds = (
                        min(again.values()) > 1 / THRESHOLD
                        and min(again[name] for name in painters) >= HOLDING
                    )
                score = parts[region].scores[predictions.scorer]
                survival.append(
                    Survival(
                        alteration, score, min(again.values()), None if verdict == "inconclusive" else holds
                    )
                )
        return replace(
            judgement,
            verdict=verdict,
            reasons=tuple(reasons),
            ratio=own[strongest],
            strongest=contrasts[strongest],
            rival=self._closest_rival(predictions, references.against[strongest] & present),
            tested=tuple(contrasts[name] for name in sides),
            standing=counts if is_sound else {},
            survival=tuple(survival),
        )

    def _shortfall(self, sides: TwoSides, ours: bool, prior: Prior, is_sound: bool) -> Reason:
        """Why a ratio falls short of the threshold."""
        if (lacking := fewest_works(prior) - len(sides.theirs if ours else sides.ours)) > 0:
            return Reason("too-few", {"lacking": lacking, "side": "comparative" if ours else "autograph"})
        return (
            Reason("weak", {"threshold": THRESHOLD}) if is_sound and sides.beats_chance else Reason("chance")
        )

    def _closest_rival(self, predictions: Predictions, among: Mask) -> str:
        rows = np.flatnonzero(among)
        apart = np.linalg.norm(self.references.descriptors[rows] - predictions.arrays["descriptor"], axis=1)
        return self.references.rivals[self.references.works[rows[apart.argmin()]]].name

    def _guards(self, judgement: Judgement, query: Query, region: str, present: Mask) -> Iterator[Reason]:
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
            yield Reason("unlike", {"side": "reference" if region else "autograph" if ours else "rival’s"})
        if ours:
            if query.is_copy:
                yield Reason("copy")
            if veto := predictions.parts[region].veto:
                yield Reason("veto", {"sentence": veto})
            overall = references.sides(ALL, present, predictions.parts[region].share if region else None)
            if overall and overall.higher(predictions.output(ALL, region))[0] > len(overall.ours) - 0.1:
                yield Reason("below-all")
            elif judgement.verdict != "inconclusive" and predictions.score(region) < MIDPOINT:
                yield Reason("low-score")
        elif not region and (sides := references.sides(contrast, present)):
            usual = max(sides.theirs.max(), sides.theirs.mean() + BETWEEN * sides.variance**0.5)
            if predictions.output(contrast) > usual:
                yield Reason("between")
        if failed := [each.alteration for each in judgement.survival if each.holds is False]:
            yield Reason("fragile", {"alterations": failed, "verdict": judgement.verdict})
