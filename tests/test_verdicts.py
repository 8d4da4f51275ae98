"""Verdicts, on studies of made-up scores."""

from dataclasses import replace

import numpy as np
import pytest

from pinxit.audit.confound import AcquisitionMetadata, Labelled, file_confounds
from pinxit.evidence import splits
from pinxit.evidence.calibration import CalibrationSet
from pinxit.evidence.confounds import Confound, Confounds
from pinxit.evidence.judgement import Query
from pinxit.evidence.likelihood import THRESHOLD, fewest_works
from pinxit.evidence.parts import compare_part, find_areas
from pinxit.evidence.predictions import read
from pinxit.evidence.references import References
from pinxit.evidence.rivals import Rival
from pinxit.evidence.vetting import doubtful_works, indistinct_painters, pivotal
from pinxit.geometry import Box, Outline, shared_area, tile_grid
from pinxit.methods.method import Prediction, Prior
from pinxit.methods.registry import method_class
from pinxit.training.examples import PatchSet
from pinxit.wording.verdicts import Compared, about, grounds
from toy_method import Toy

SIZE, HEAD = (240, 240), Box(0, 0, 80, 80)
BOXES = tile_grid(SIZE, 10, 0)
TITIAN, COPY = Rival("Titian", False), Rival("copy", True)
HIGH, LOW = np.linspace(0.7, 0.9, 20), np.linspace(0.1, 0.3, 20)


class Made:
    """`rivals` has the scores of each one's works."""

    def __init__(self, ours=HIGH, rivals=None, method=None, confound=None, patchiness=0.0, levelled=None):
        self.rng, self.patchiness, rivals = np.random.default_rng(0), patchiness, rivals or {TITIAN: LOW}
        works = [(None, score) for score in ours] + [
            (rival, s) for rival, scores in rivals.items() for s in scores
        ]
        self.rivals = {f"work {number}": rival for number, (rival, _) in enumerate(works) if rival}
        labels = {f"work {number}": not rival for number, (rival, _) in enumerate(works)}
        self.splits = [splits.final(0), *splits.folds(labels, None, 0), *splits.halves(labels, 12, 0)]
        self.queries = [
            self.query(
                score,
                work,
                frozenset([work]),
                self.rng.normal(size=2),
                levelled and {"levelled": levelled(score)},
            )
            for work, (_, score) in zip(labels, works, strict=True)
        ]
        confounds = (
            [replace(confound, propensity=dict(zip(labels, confound.propensity, strict=True)))]
            if confound
            else []
        )
        self.references = References(self.queries, self.rivals)
        self.calibration = CalibrationSet(
            self.references, self.splits, method or Toy(), [Confounds(confounds)]
        )

    def query(
        self,
        score,
        work="new",
        group=frozenset(),
        descriptor=(0, 0),
        altered=None,
        moved=None,
        head=0,
        **more,
    ):
        unseeing = splits.held_out_from(self.splits, group)
        pattern = head * (shared_area(BOXES, HEAD) > 0)
        if group:  # in blocks of 4 × 4 patches, about a mean of zero
            blocks = self.rng.permutation(np.linspace(-1, 1, 36)).reshape(6, 6)
            pattern = self.patchiness * blocks.repeat(4, 0).repeat(4, 1).ravel()
        own, tiles = splits.scorer(unseeing, group).name, PatchSet(BOXES, np.array(descriptor, np.float32))

        def predicted(scores):
            predictions = {
                name: Prediction(np.full(len(BOXES), each) + pattern) for name, each in scores.items()
            }
            return read(
                tiles, SIZE, {} if group else {"head": Outline.of(HEAD)}, predictions, own, list(scores)
            )

        wobbly = {s.name: score + 0.02 * self.rng.normal() * (s.kind == "half") for s in unseeing} | (
            moved or {}
        )
        again = {name: predicted({own: each}).parts for name, each in (altered or {}).items()}
        return Query(work, replace(predicted(wobbly), altered=again), group, **more)

    def judge(self, score, **more):
        return self.calibration.judge(self.query(score, **more))

    def says(self, score, **more):
        return grounds(self.judge(score, **more), "Raphael", Compared.of(self.rivals.values()))


def kinds(judgement):
    return [reason.kind for reason in judgement.reasons]


def test_with_no_circle_nothing_is_consistent_and_the_words_say_that_a_copy_would_do_as_well():
    study = Made()
    assert [study.judge(score).verdict for score in (0.99, 0.8, 0.2)] == [
        "resembles",
        "resembles",
        "inconsistent",
    ]
    said = study.says(0.8)
    assert (
        said.headline == "Resembles Raphael rather than Titian, as a genuine work and a good copy both would."
    )
    assert "a good copy would get too" in said.strength and "cannot tell the master" in said.caveat
    assert said.remarks == [
        "It scores higher than 20 of 20 comparative works, and than 10 of 20 autograph works."
    ]


def test_consistent_needs_the_circle_beaten_too_and_names_what_was_compared():
    study = Made(rivals={TITIAN: LOW, COPY: LOW + 0.1})
    assert study.says(0.8).headline == (
        "Consistent with Raphael rather than 20 copies, or Titian; no workshop piece was compared."
    )
    assert study.judge(0.8).ratio >= THRESHOLD


@pytest.mark.parametrize("copies", [LOW[:2], HIGH - 0.01], ids=["too few", "too good"])
def test_copies_that_cannot_be_ruled_out_leave_a_work_resembling(copies):
    judgement = Made(rivals={TITIAN: LOW, COPY: copies}).judge(0.85)
    assert (judgement.verdict, judgement.rival) == ("resembles", "copy") and judgement.ratio < THRESHOLD
    assert (
        "Against the other painters alone, it is about 2"
        in Made(rivals={TITIAN: LOW, COPY: copies}).says(0.85).strength
    )


def test_a_work_that_beats_other_painters_but_is_like_the_copies_is_inconsistent():
    judgement = Made(HIGH + 0.05, {TITIAN: LOW / 2, COPY: np.linspace(0.5, 0.6, 20)}).judge(0.55)
    assert (judgement.verdict, judgement.rival) == ("inconsistent", "copy")


@pytest.mark.parametrize(("score", "reason"), [(0.44, "between"), (0.6, "below-all")])
def test_a_score_in_the_gap_between_the_sides_gets_neither_verdict_nor_ratio(score, reason):
    judgement = Made().judge(score)
    assert (judgement.verdict, judgement.ratio, kinds(judgement)) == ("inconclusive", None, [reason])


def test_a_score_that_comparative_works_reach_decides_nothing():
    study = Made(rivals={TITIAN: np.r_[LOW[:17], 0.75, 0.76, 0.78]})
    assert (study.judge(0.72).verdict, study.judge(0.88).verdict) == ("inconclusive", "resembles")


@pytest.mark.parametrize("prior", [Prior(), method_class("dense-probe").prior])
def test_the_fewest_works_that_are_said_to_be_enough_are_enough_and_fewer_say_what_is_lacking(prior):
    method, fewest = type("WithPrior", (Toy,), {"prior": prior})(), fewest_works(prior)
    assert Made(rivals={TITIAN: LOW[:fewest]}, method=method).judge(0.9).verdict == "resembles"
    short = Made(rivals={TITIAN: LOW[: fewest - 1]}, method=method)
    assert "at least 1 more comparative work" in short.says(0.9).reasons[0] and short.judge(0.9).ratio > 2


def test_a_study_no_better_than_chance_says_so_and_does_not_say_where_a_work_stands():
    study = Made(np.linspace(0.3, 0.7, 20), {TITIAN: np.linspace(0.29, 0.69, 20)})
    for said in map(study.says, (0.4, 0.99)):
        assert "better than chance" in said.reasons[-1] and not said.remarks
    assert set(indistinct_painters(study.calibration)) == {"Titian"}


def test_a_stranger_gets_no_verdict_on_either_side_and_a_copy_none_on_the_artists():
    study = Made()
    for score in (0.15, 0.85):
        stranger = study.judge(score, descriptor=(9, 9))
        assert (stranger.verdict, stranger.ratio, kinds(stranger)) == ("inconclusive", None, ["unlike"])
    assert kinds(study.judge(0.85, is_copy=True)) == ["copy"]
    assert study.judge(0.15, is_copy=True).verdict == "inconsistent"


def test_a_verdict_that_another_photograph_would_lose_is_withheld():
    study = Made()
    assert study.judge(0.8, altered={"darker": 0.75}).verdict == "resembles"
    judgement = study.judge(0.8, altered={"darker": 0.75, "yellowed": 0.5})
    assert judgement.verdict == "inconclusive" and judgement.reasons[0].facts["alterations"] == ["yellowed"]


def test_the_papers_protocol_gives_its_narrow_interval_and_no_verdict():
    judgement = Made(method=type("Paper", (Toy,), {"follows_paper": True})()).judge(0.85)
    assert kinds(judgement) == ["paper"]
    assert judgement.high - judgement.low == pytest.approx(0, abs=1e-9)


def test_a_confounded_verdict_stands_only_if_the_method_beats_the_clue_or_the_clue_is_removed():
    def judged(propensity, is_encoding=False, **more):
        return Made(confound=Confound("confound", "", 1, False, is_encoding, propensity), **more).judge(0.85)

    perfect = [1] * 20 + [-1] * 20
    assert kinds(judged(perfect)) == ["confound"] and judged(perfect).ratio is None
    assert judged([1] * 17 + [-1] * 20 + [1] * 3).verdict == "resembles"
    assert judged(perfect, True, levelled=lambda score: score).verdict == "resembles"
    assert kinds(judged(perfect, True, levelled=lambda score: 0.2 + score / 9)) == ["confound"]
    assert kinds(judged(perfect, False, levelled=lambda score: score)) == ["confound"]


def test_a_region_is_judged_against_passages_of_its_own_size():
    study = Made(np.linspace(0.62, 0.66, 20), {TITIAN: np.linspace(0.34, 0.38, 20)}, patchiness=0.33)
    query = study.query(0.35, head=0.11)
    assert study.calibration.judge(query).verdict == "inconsistent"
    assert kinds(study.calibration.judge(query, "head")) == ["weak"]


def test_a_part_differs_and_is_found_only_if_it_departs_further_than_accepted_works_passages_do():
    study = Made(patchiness=0.09)
    usual, foreign = (study.query(0.8, head=head) for head in (-0.02, -0.3))
    assert not compare_part(study.references, usual, "head").differs and not find_areas(
        study.references, usual
    )
    part = compare_part(study.references, foreign, "head")
    assert part.differs and part.difference == pytest.approx(-0.3)
    box, difference = find_areas(study.references, foreign)[0]
    assert difference < -0.1 and shared_area(np.array([box]), HEAD) > 0.9 * 80 * 80


def test_a_reference_that_carries_a_verdict_is_named():
    study = Made()
    query = study.query(0.8, moved={"fold without work 3": 0.5})
    assert pivotal(study.calibration, query, study.splits, "resembles") == {
        frozenset(["work 3"]): "inconclusive"
    }


def test_a_planted_label_is_named_and_sound_ones_are_not():
    assert not doubtful_works(Made().calibration).works
    doubts = doubtful_works(Made(np.r_[0.2, HIGH]).calibration)
    assert doubts.works == {"work 0"} and doubts.by_chance < 0.5


@pytest.mark.parametrize("relabelled", [None, TITIAN, COPY])
def test_a_works_own_label_reaches_neither_its_interval_nor_its_verdict(relabelled):
    """One work more or fewer would change which rivals are tested alone, and whether the source is a confound."""
    others = {Rival("Lotto", False): LOW[:2], Rival("pupil", True): LOW[:1]}
    study = Made(HIGH[:14], {TITIAN: LOW[::2], COPY: LOW[::4]} | others)
    sources = {
        query.work: "web" if number in range(2, 17) else "own" for number, query in enumerate(study.queries)
    }

    def judged(query, rivals):
        def find(unseen):
            works = [work for work in sources if work not in unseen]
            labels = [Labelled(work, work not in rivals, rivals.get(work) == COPY) for work in works]
            return file_confounds(labels, [AcquisitionMetadata(9, 9, {}, sources[work]) for work in works])

        confounds = Confounds(find(()), [([query.work], find([query.work]))])
        return CalibrationSet(References(study.queries, rivals), study.splits, Toy(), [confounds]).judge(
            query
        )

    for query in study.queries[::2]:
        rivals = {work: rival for work, rival in (study.rivals | {query.work: relabelled}).items() if rival}
        assert judged(query, rivals) == judged(query, study.rivals)


@pytest.mark.parametrize("count", [12, 100, 3000])
def test_each_reference_work_is_judged_by_confounds_that_were_sought_without_it(count):
    works = [f"work {number}" for number in range(count)]
    confounds = Confounds.found(lambda unseen: [set(unseen)], works)
    assert all(work in confounds.judging(work)[0] for work in works) and confounds.judging("new") == [set()]
    assert len(confounds.without) == {12: 12, 100: 10, 3000: 4}[count]


def test_a_ratio_is_never_rounded_up():
    assert [about(ratio) for ratio in (1.9, 9.99, 10, 17.2, 99, 1999)] == [
        "1",
        "9",
        "10",
        "17",
        "90",
        "1,000",
    ]
