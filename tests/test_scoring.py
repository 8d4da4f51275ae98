import json
import shutil
from dataclasses import replace

import pytest

from made_collection import BY_MASTER, BY_WORKSHOP
from pinxit.errors import BadInput
from pinxit.scoring import score
from toy_method import Toy

JUDGED = ["score", "ci_low", "ci_high", "verdict", "note"]


@pytest.fixture
def results(small_run, tmp_path):
    """The shared run, moved, and without its cache."""
    return shutil.copytree(
        small_run.results.address, tmp_path / "results", ignore=shutil.ignore_patterns("cache")
    )


def test_a_photograph_scores_as_it_did_in_the_run_with_no_training(
    small_run, results, demo_paintings, monkeypatch
):
    monkeypatch.setattr(Toy, "fit", None)
    scored = score(results, [demo_paintings / BY_MASTER, demo_paintings / BY_WORKSHOP])
    in_run = small_run.scores.filter(small_run.scores["file"].is_in([BY_MASTER, BY_WORKSHOP]), region="")
    assert scored.scores.columns == small_run.scores.columns
    assert scored.scores.select(JUDGED).equals(in_run.select(JUDGED))
    assert len(scored.heatmaps) == 4
    assert scored.save(results).startswith(str(results / "scored"))


def test_a_photograph_of_a_reference_is_scored_by_a_model_that_never_saw_it(
    small_run, results, demo_paintings, monkeypatch
):
    monkeypatch.chdir(demo_paintings)
    scored = score(results, "images/master-03.jpg")
    assert (
        scored.scores["score"].item() == small_run.scores.filter(file="images/master-03.jpg")["score"].item()
    )
    assert "same-composition" in {finding.kind for finding in scored.findings}


def test_a_folder_means_the_photographs_in_it(results, demo_paintings, tmp_path):
    (folder := tmp_path / "arrivals").mkdir()
    for file in (BY_MASTER, BY_WORKSHOP, "works.csv"):
        shutil.copy(demo_paintings / file, folder)
    assert score(results, folder).scores["verdict"].to_list() == ["consistent", "inconsistent"]


def test_what_is_no_photograph_or_no_run_is_named(results, demo_paintings, tmp_path):
    with pytest.raises(BadInput, match=r"absent\.jpg is not a file"):
        score(results, tmp_path / "absent.jpg")
    with pytest.raises(BadInput, match=r"works\.csv"):
        score(results, demo_paintings / "works.csv")
    with pytest.raises(BadInput, match="holds no finished run"):
        score(tmp_path, demo_paintings / BY_MASTER)


def test_a_later_release_scores_only_if_it_still_sees_alike(small_run, results, demo_paintings, monkeypatch):
    monkeypatch.setattr("pinxit.stages.canary.code_version", lambda *modules: "a later release")
    assert score(results, demo_paintings / BY_MASTER).scores["verdict"].item() == "consistent"
    prepare = Toy.prepare
    monkeypatch.setattr(
        Toy,
        "prepare",
        lambda self, picture, scale: prepare(self, replace(picture, pixels=picture.pixels // 8), scale),
    )
    with pytest.raises(BadInput, match="Run the study again"):
        score(results, demo_paintings / BY_MASTER)


def test_a_run_in_a_later_format_is_refused(small_run, results, demo_paintings):
    record = results / "runs" / small_run.id / "run.json"
    record.write_text(json.dumps({"format": 99}))
    with pytest.raises(BadInput, match="later pinxit"):
        score(results, demo_paintings / BY_MASTER)
