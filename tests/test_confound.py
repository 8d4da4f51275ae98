import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.likeness import provenances
from pinxit.audit.confound import AcquisitionMetadata, find_confound


def study(autograph, comparative, seed=0):
    """Metadata that varies, but not with the label."""
    rng = np.random.default_rng(seed)
    return [
        AcquisitionMetadata(
            f"work {i}",
            i < autograph,
            *rng.integers(600, 3000, 2).tolist(),
            {"quantisation": str(rng.integers(6)), "profile": str(rng.integers(2))},
            str(rng.integers(3)),
        )
        for i in range(autograph + comparative)
    ]


def split_by_source(works):
    return [replace(work, source="museum" if work.autograph else "dealer") for work in works]


@pytest.mark.parametrize("sides", [(5, 5), (4, 20), (50, 50)])
@pytest.mark.parametrize("seed", range(5))
def test_a_study_split_by_source_is_confounded_even_when_small(sides, seed):
    works = split_by_source(study(*sides, seed))
    confound = find_confound(works)
    assert confound.accuracy == 1 and confound.cause.startswith("source")
    assert [propensity > 0.5 for propensity in confound.propensity] == [work.autograph for work in works]
    assert json.loads(json.dumps(asdict(confound)))["accuracy"] == 1


@pytest.mark.parametrize("sides", [(5, 5), (4, 20), (30, 30)])
def test_chance_is_seldom_called_a_confound(sides):
    assert sum(bool(find_confound(study(*sides, seed))) for seed in range(100)) <= 3


def test_larger_files_on_one_side_are_a_confound():
    works = [replace(w, width=w.width * 6, height=w.height * 6) if w.autograph else w for w in study(15, 15)]
    assert find_confound(works).cause == "pixel size"


@pytest.mark.parametrize(
    ("portrait", "landscape"),
    [((800, 1200), (1200, 900)), ((750, 1000), (1400, 1000)), ((1000, 1300), (1000, 700))],
    ids=["longest side fixed", "height fixed", "width fixed"],
)
def test_shape_and_bytes_belong_to_the_painting_and_are_no_confound(portrait, landscape):
    works = [AcquisitionMetadata(f"a{i}", True, *portrait, {}, "") for i in range(20)]
    works += [AcquisitionMetadata(f"c{i}", False, *landscape, {}, "") for i in range(20)]
    assert find_confound(works) is None


def test_a_works_own_photographs_do_not_vouch_for_it():
    works = [AcquisitionMetadata(str(i), i < 10, 800, 600, {}, f"source {i}") for i in range(20)]
    assert find_confound(works * 4) is None


def test_a_questioned_work_leans_with_its_source_and_changes_nothing():
    works = split_by_source(study(8, 8))
    asked = [replace(works[0], work="asked", autograph=None, source=s) for s in ("museum", "dealer", "other")]
    *references, museum, dealer, other = find_confound(works + asked).propensity
    assert tuple(references) == find_confound(works).propensity
    assert dealer < other == 0.5 < museum


def test_too_few_references_give_no_confound():
    assert find_confound([]) is None and find_confound(split_by_source(study(1, 9))) is None


@pytest.mark.paintings
@pytest.mark.parametrize(
    ("collection", "confounded"),
    [("monet", True), ("rembrandt", True), ("raphael", False), ("sisley", False)],
)
def test_only_the_collections_from_two_sources_are_confounded(paintings, collection, confounded):
    assert bool(find_confound(provenances(paintings / collection))) == confounded
