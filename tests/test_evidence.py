import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from pinxit.evidence import splits
from pinxit.evidence.intervals import margin, paper_margin
from pinxit.evidence.likelihood import TwoSides
from pinxit.evidence.metrics import _auc_interval, auc, from_confusion, measure_works
from pinxit.evidence.novelty import is_unlike
from pinxit.methods.dense_probe.probe import leave_out_ridge
from pinxit.methods.method import Prior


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
        reaches.append(margin(by_half, 6, np.var(by_half, ddof=1), size))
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


@pytest.mark.parametrize("count", [None, 3])
def test_works_of_one_design_are_held_out_together(count):
    labels, design = {work: work < "f" for work in "abcdefghij"}, frozenset("aj")
    planned = splits.folds(labels, count, 0, [design]) + splits.halves(labels, 8, 0, [design])
    assert all(design <= split.unseen or not design & split.unseen for split in planned)
    assert splits.scorer(planned, design).kind == "fold"


@pytest.mark.parametrize("works", [100, 500])
def test_however_many_the_works_strangers_are_turned_away_and_one_in_ten_of_their_own_kind(works):
    rng = np.random.default_rng(0)
    known = rng.normal(size=(works, 20))
    own, strangers = (
        np.mean([is_unlike(each, known, np.ones(works, bool)) for each in rng.normal(mean, 1, (200, 20))])
        for mean in (0, 3)
    )
    assert 0.03 < own < 0.2 and strangers == 1


def test_with_many_works_the_ratio_is_that_of_the_two_normals():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 100_000)) + np.array([[1], [-1]])
    for output in (-1.5, 0, 0.5, 2):
        assert TwoSides(ours, theirs).ratio(output, Prior()) == pytest.approx(np.exp(2 * output), rel=0.05)


@given(st.integers(3, 40), st.floats(-50, 50))
def test_a_ratio_is_bounded_by_the_number_of_works(works, output):
    ours = np.linspace(2, 3, works)
    assert 1 / (works + 1) <= TwoSides(ours, -ours).ratio(output, Prior()) <= works + 1


def test_on_noise_the_test_against_chance_and_the_aucs_interval_keep_their_stated_rates():
    rng, autograph, passed, covered = np.random.default_rng(0), np.arange(40) < 20, [], []
    for _ in range(500):
        points = rng.normal(size=(40, 60)) / 8
        slopes, intercepts = leave_out_ridge(points, autograph, 1, [*np.eye(40, dtype=bool)])
        scores = 1 / (1 + np.exp(-(slopes * points).sum(axis=1) - intercepts))
        passed.append(TwoSides(logit(scores[:20]), logit(scores[20:])).beats_chance)
        low, high = _auc_interval((scores[:20, None] > scores[20:]).mean(), 20, 20)
        covered.append(low <= 0.5 <= high)
    assert np.mean(passed) <= 0.06 and np.mean(covered) >= 0.93
