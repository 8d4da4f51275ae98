import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from pinxit.evidence import rules, splits
from pinxit.evidence.calibration import COPY, PAPER, UNLIKE, CalibrationSet, Query
from pinxit.evidence.intervals import margin, paper_margin
from pinxit.evidence.metrics import auc, from_confusion, measure_works
from pinxit.evidence.novelty import NoveltyTest
from pinxit.evidence.predictions import read
from pinxit.geometry import Box, Outline, tile_grid
from pinxit.methods.method import Prediction
from pinxit.training.examples import PatchSet

SIZE = 120, 120
BOXES = tile_grid(SIZE, 10, 0)


def test_the_veronese_papers_confusion_matrix_gives_its_metrics():
    found = {
        name: round(100 * float(value), 2) for name, value in from_confusion([2833, 83, 157, 1301]).items()
    }
    assert round(float(from_confusion([2833, 83, 157, 1301])["kappa"]), 2) == 0.87
    del found["kappa"]
    assert found == {
        "accuracy": 94.51,
        "precision": 94.75,
        "f1": 95.94,
        "sensitivity": 97.15,
        "specificity": 89.23,
        "g_mean": 93.11,
    }


def test_the_veronese_papers_interval_is_its_own():
    draws = np.random.default_rng(0).normal(size=729)
    reach = paper_margin(0.61 + 0.41 * (draws - draws.mean()) / draws.std(ddof=1))
    assert (round(0.61 - reach, 2), round(0.61 + reach, 2)) == (0.58, 0.64)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_agrees_with_scikit_learn_on_ties(rows):
    labels, scores = np.array([*rows, (True, 2), (False, 3)]).T
    assert auc(labels.astype(bool), scores) == pytest.approx(roc_auc_score(labels, scores))


def test_a_perfect_record_on_six_works_is_not_called_certain():
    metrics = measure_works(np.arange(6) < 4, [0.9, 0.8, 0.9, 0.7, 0.1, 0.2])
    assert metrics["accuracy"] == metrics["auc"] == 1
    assert all(low < 0.75 and high == 1 for low, high in metrics["intervals"].values() if high != low)


@pytest.mark.parametrize("size", [5, 10, 40])
@pytest.mark.parametrize("training_luck", [0, 1])
def test_the_interval_covers_a_known_mean_and_counts_the_luck_of_training_once(size, training_luck):
    rng, held, reaches = np.random.default_rng(size), [], []
    labels = {str(index): index < size for index in range(2 * size)}
    for seed in range(300):
        works = rng.normal(size=2 * size)
        halves = [np.mean([works[int(w)] for w in half.unseen]) for half in splits.halves(labels, 12, seed)]
        score, *by_half = np.array([works.mean(), *halves]) + training_luck * rng.normal(size=13)
        reaches.append(margin(by_half, np.var(by_half, ddof=1), size))
        held.append(abs(score) <= reaches[-1])
    assert np.mean(held) >= 0.92
    assert np.mean(reaches) < 1.5 * 1.96 * np.sqrt(1 / (2 * size) + training_luck)


@given(st.integers(2, 12), st.integers(2, 12), st.none() | st.integers(2, 30), st.integers(0, 9))
def test_every_work_is_in_one_fold_and_every_model_sees_both_sides(ours, theirs, count, seed):
    labels = {f"work {index}": index < ours for index in range(ours + theirs)}
    folds, halves = splits.folds(labels, count, seed), splits.halves(labels, 6, seed)
    assert sorted(work for fold in folds for work in fold.unseen) == sorted(labels)
    assert all(splits.leaves_both_sides(split, labels) for split in folds + halves)
    for work in labels:
        assert len(splits.held_out_from(halves, frozenset([work]))) == 3
        assert work in splits.scorer([splits.final(seed), *folds, *halves], frozenset([work])).unseen


def test_kin_in_two_folds_get_a_model_of_their_own():
    planned, group = [splits.final(0), *splits.folds(dict.fromkeys("abcd", True), None, 0)], frozenset("ab")
    assert splits.scorer(planned, group) is None
    assert [
        split.unseen for split in splits.for_groups(planned, [group, frozenset("c"), frozenset()], 0)
    ] == [group]


class Made:
    """A study of made-up scores: autograph works about 0.8 and comparative about 0.2, unless given."""

    def __init__(self, ours=20, theirs=20, scores=None, paper=False, propensities=None, patchiness=0.0):
        self.rng, self.patchiness = np.random.default_rng(0), patchiness
        self.labels = {f"work {index}": index < ours for index in range(ours + theirs)}
        self.splits = [
            splits.final(0),
            *splits.folds(self.labels, None, 0),
            *splits.halves(self.labels, 12, 0),
        ]
        if scores is None:
            scores = np.r_[np.linspace(0.7, 0.9, ours), np.linspace(0.1, 0.3, theirs)]
        self.references = [
            self.subject(
                score, work, frozenset([work]), descriptor=self.rng.normal(size=2), propensity=propensity
            )
            for work, score, propensity in zip(
                self.labels, scores, propensities or [None] * len(scores), strict=True
            )
        ]
        self.panel = CalibrationSet(self.references, self.labels, self.splits, paper)

    def subject(
        self,
        score,
        work="new",
        group=frozenset(),
        descriptor=(0, 0),
        wobble=0.02,
        moved=None,
        regions=None,
        **more,
    ):
        blind, pattern = splits.held_out_from(self.splits, group), 0
        if group:  # in blocks of 3 × 3 patches, about a mean of zero
            pattern = (
                self.rng.permutation(np.linspace(-1, 1, 16)).reshape(4, 4).repeat(3, 0).repeat(3, 1).ravel()
            )
        scores = {s.name: score + wobble * self.rng.normal() * (s.kind == "half") for s in blind} | (
            moved or {}
        )
        predictions = {
            name: Prediction(np.full(len(BOXES), each) + self.patchiness * pattern)
            for name, each in scores.items()
        }
        tiles = PatchSet(BOXES, np.array(descriptor, np.float32))
        return Query(
            work,
            read(tiles, SIZE, regions or {}, predictions, splits.scorer(blind, group).name),
            group,
            **more,
        )

    def judge(self, score, **more):
        return self.panel.judge(self.subject(score, **more))


def test_a_clear_score_is_decided_and_says_where_it_stands():
    high, low = Made().judge(0.8), Made().judge(0.2)
    assert (high.verdict, low.verdict) == ("consistent", "inconsistent")
    assert (
        high.standing
        == "It scores higher than 20 of 20 comparative works, and than 10 of 20 autograph works."
    )


def test_an_interval_well_across_the_midpoint_decides_nothing():
    judgement = Made().judge(0.7, wobble=0.25)
    assert judgement.verdict == "inconclusive" and "too near 0.5" in judgement.reasons[0]


@pytest.mark.parametrize("score", [0.44, 0.56])
def test_a_steady_score_in_the_gap_between_the_sides_decides_nothing(score):
    assert "between the two sides" in Made().judge(score, wobble=0).reasons[0]


def test_a_score_that_comparative_works_reach_is_not_consistent():
    study = Made(scores=np.r_[np.linspace(0.7, 0.9, 20), np.linspace(0.1, 0.3, 18), 0.75, 0.78])
    assert study.judge(0.72).reasons == ("Too many comparative works score as high as this.",)
    assert study.judge(0.85).verdict == "consistent"


def test_too_few_works_say_how_many_more_are_needed():
    assert "at least 7 more comparative works" in Made(4, 2).judge(0.95).reasons[0]
    assert "at least 5 more autograph works" in Made(4, 20).judge(0.05).reasons[0]
    assert Made(4, 20).judge(0.95).verdict == "consistent"


def test_a_method_no_better_than_chance_decides_nothing():
    study = Made(scores=np.tile(np.linspace(0.3, 0.7, 20), 2))
    assert all("better than chance" in study.judge(score).reasons[0] for score in (0.01, 0.99))


def test_a_method_that_beats_chance_only_thanks_to_one_work_decides_nothing():
    theirs = np.linspace(0.1, 0.55, 16)
    lucky = Made(6, 16, np.r_[0.44, 0.44, 0.44, 0.47, 0.6, 0.9, theirs])
    assert mannwhitneyu(lucky.panel.scores[:6], theirs, alternative="greater").pvalue < 0.01
    assert "better than chance" in lucky.judge(0.8).reasons[0]


def test_the_fewest_works_that_are_said_to_be_enough_are_enough():
    assert Made(rules.FEWEST_ALLIED, rules.FEWEST_OPPOSED).judge(0.95).verdict == "consistent"


def test_a_stranger_or_a_copy_is_never_consistent():
    assert Made().judge(0.85, descriptor=(9, 9)).reasons == (UNLIKE,)
    assert Made().judge(0.85, is_copy=True).reasons == (COPY,)
    assert Made().judge(0.15, descriptor=(9, 9), is_copy=True).verdict == "inconsistent"


@pytest.mark.parametrize("works", [200, 1000])
def test_however_many_the_works_strangers_are_turned_away_and_one_in_ten_of_their_own_kind(works):
    rng = np.random.default_rng(0)
    novelty = NoveltyTest(rng.normal(size=(works, 20)), np.arange(works) % 2 == 0)
    own, strangers = (
        np.mean([novelty.is_unlike(each, np.ones(works, bool)) for each in rng.normal(mean, 1, (200, 20))])
        for mean in (0, 3)
    )
    assert 0.04 < own < 0.2 and strangers == 1


def test_the_papers_protocol_gives_its_narrow_interval_and_no_verdict():
    judgement = Made(paper=True).judge(0.85, wobble=0.2)
    assert judgement.reasons == (PAPER,)
    assert judgement.high - judgement.low == pytest.approx(0, abs=1e-9)


def test_a_confounded_verdict_stands_only_if_the_method_beats_the_metadata():
    split_by_source = Made(propensities=[0.9] * 20 + [0.1] * 20)
    assert "could alone explain" in split_by_source.judge(0.85, propensity=0.9).reasons[0]
    assert split_by_source.judge(0.85, propensity=0.1).verdict == "consistent"
    some_cross = Made(propensities=[0.9] * 17 + [0.1] * 20 + [0.9] * 3)
    assert some_cross.judge(0.85, propensity=0.9).verdict == "consistent"
    fooled = Made(scores=[0.8] * 18 + [0.2] * 22, propensities=[0.5] * 18 + [0.1] * 22)
    assert "could alone explain" in fooled.judge(0.85, propensity=0.9).reasons[0]


def test_a_region_is_judged_against_passages_of_its_own_size():
    study = Made(patchiness=0.6)
    subject = study.subject(0.35, regions={"head": Outline.of(Box(0, 0, 30, 30))})
    assert study.panel.judge(subject).verdict == "inconsistent"
    assert study.panel.judge(subject, "head").reasons == ("Too many autograph works score as low as this.",)


def test_a_reference_that_carries_a_verdict_is_named():
    study = Made()
    subject = study.subject(0.8, moved={"fold without work 3": 0.5})
    assert study.panel.pivotal(subject) == {frozenset(["work 3"]): "inconclusive"}


def test_a_works_own_label_reaches_neither_its_interval_nor_its_verdict():
    study = Made(10, 10)
    for subject in study.references:
        flipped = CalibrationSet(
            study.references, study.labels | {subject.work: not study.labels[subject.work]}, study.splits
        )
        assert flipped.judge(subject) == study.panel.judge(subject)
