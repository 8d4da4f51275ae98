from dataclasses import replace

import numpy as np
import pytest

from benchmarks.likeness import acquisitions
from pinxit.audit.confound import (
    AcquisitionMetadata,
    Labelled,
    file_confounds,
    genre_confounds,
    subject_confounds,
)


def labelled(autograph, comparative):
    return [Labelled(f"work {i:02}", i < autograph, False) for i in range(autograph + comparative)]


def metadata(count, seed=0):
    """It varies, but not with the label."""
    rng = np.random.default_rng(seed)
    return [
        AcquisitionMetadata(
            *rng.integers(600, 3000, 2).tolist(),
            {"quantisation": str(rng.integers(6)), "profile": str(rng.integers(2))},
            str(rng.integers(3)),
        )
        for _ in range(count)
    ]


def split_by(works, seed=0, **changes):
    files = metadata(len(works), seed)
    return [
        replace(each, **changes) if work.autograph else each for work, each in zip(works, files, strict=True)
    ]


@pytest.mark.parametrize("sides", [(5, 5), (4, 20), (50, 50)])
@pytest.mark.parametrize("seed", range(3))
def test_a_study_split_by_source_is_confounded_even_when_small(sides, seed):
    works = labelled(*sides)
    files = [
        replace(f, source=str(work.autograph))
        for work, f in zip(works, metadata(len(works), seed), strict=True)
    ]
    first = file_confounds(works, files)[0]
    assert (first.accuracy, first.cause, first.is_encoding) == (1, "source", False)
    assert [first.propensity[work.work] > 0 for work in works] == [work.autograph for work in works]


@pytest.mark.parametrize("sides", [(5, 5), (4, 20), (30, 30)])
def test_chance_is_seldom_called_a_confound(sides):
    assert sum(bool(file_confounds(labelled(*sides), metadata(sum(sides), seed))) for seed in range(100)) <= 3


def test_every_telling_clue_is_given_and_not_only_the_best():
    works = labelled(15, 15)
    found = file_confounds(works, split_by(works, width=9000, height=9000, source="museum"))
    assert {(each.cause, each.is_encoding) for each in found} == {("pixel size", True), ("source", False)}


def test_a_confound_among_the_copies_alone_is_found():
    works = [replace(work, in_circle=number >= 45) for number, work in enumerate(labelled(15, 40))]
    files = [AcquisitionMetadata(800, 600, {}, "dealer" if work.in_circle else "museum") for work in works]
    assert {each.in_circle for each in file_confounds(works, files)} == {True}


@pytest.mark.parametrize(
    ("portrait", "landscape"),
    [((800, 1200), (1200, 900)), ((750, 1000), (1400, 1000)), ((1000, 1300), (1000, 700))],
    ids=["longest side fixed", "height fixed", "width fixed"],
)
def test_shape_belongs_to_the_painting_and_is_no_confound(portrait, landscape):
    files = [AcquisitionMetadata(*size, {}, "") for size in (portrait, landscape) for _ in range(20)]
    assert not file_confounds(labelled(20, 20), files)


def test_a_works_own_photographs_do_not_vouch_for_it():
    files = [AcquisitionMetadata(800, 600, {}, f"source {i}") for i in range(20)]
    assert not file_confounds(labelled(10, 10) * 4, files * 4)


def test_madonnas_against_portraits_are_a_confound_of_subject_by_genre_or_by_the_pictures():
    works, noise = labelled(10, 10), np.random.default_rng(0).normal(size=(20, 8))
    assert genre_confounds(works, ["Madonna"] * 10 + ["portrait"] * 10)[0].kind == "subject"
    assert subject_confounds(works, noise + np.repeat([[5], [-5]], 10, axis=0))[0].accuracy == 1
    assert not genre_confounds(works, ["Madonna", "portrait"] * 10) and not subject_confounds(works, noise)


@pytest.mark.paintings
@pytest.mark.parametrize(
    ("collection", "confounded"),
    [("monet", True), ("rembrandt", True), ("raphael", False), ("sisley", False)],
)
def test_only_the_collections_from_two_sources_are_confounded(paintings, collection, confounded):
    assert bool(file_confounds(*acquisitions(paintings / collection))) == confounded
