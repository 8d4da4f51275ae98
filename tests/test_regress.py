import shutil
from dataclasses import replace

import pytest

from made_collection import BY_BOTH, BY_MASTER, BY_WORKSHOP, WORKSHOP
from pinxit.cache.stage import in_threads
from pinxit.errors import BadInput, Failure
from pinxit.runs.acceptance import accept, accepted_run
from pinxit.runs.replay import replaying
from pinxit.stages.audit import audit_collection
from pinxit.stages.ingest import plan_ingest
from pinxit.studying import cross_validate
from studies import edit_catalogue, run_study
from toy_method import Toy
from unattended import toy_collection

CONTROL = BY_WORKSHOP


def replay(accepted, tolerance=None):
    with replaying(accepted, tolerance) as (regression, collection):
        photographs = audit_collection(regression.still_there(in_threads(plan_ingest(collection))))
        regression.compare([cross_validate(method, photographs) for method in collection.study.chosen])
    return regression


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regress")
    toy_collection(folder / "original")
    edit_catalogue(folder / "original", {CONTROL: {"artist": WORKSHOP, "use": "control"}})
    shutil.copytree(folder / "original", folder / "collection")
    run_study(folder / "collection", folder / "results", folds=2)
    accept(str(folder / "results"))
    return folder


@pytest.fixture
def collection(approved):
    shutil.rmtree(approved / "collection")
    return shutil.copytree(approved / "original", approved / "collection")


@pytest.fixture
def accepted(approved, collection):
    return accepted_run(str(approved / "results"))


def test_new_works_new_settings_and_lost_questioned_works_are_no_regression(collection, accepted):
    (collection / BY_MASTER).rename(collection / "images/new.jpg")
    (collection / BY_BOTH).write_bytes(b"no longer a picture")
    edit_catalogue(collection, added=[{"file": "images/new.jpg", "artist": WORKSHOP}])
    (collection / "study.toml").write_text("seed = 7")
    before = accepted.results.list()
    regression = replay(accepted)
    assert (regression.faults, regression.compared, regression.largest_move) == ([], 7, 0)
    assert accepted.results.list() == before


def test_known_photographs_that_are_swapped_missing_or_damaged_are_each_named(collection, accepted):
    (collection / BY_MASTER).replace(collection / "images/workshop-01.jpg")
    (collection / CONTROL).unlink()
    (collection / "images/master-02.jpg").write_bytes(b"damaged")
    regression = replay(accepted)
    assert regression.faults[:3] == [
        "The autograph photograph images/master-02.jpg cannot be read.",
        f"The control photograph {CONTROL} is missing.",
        "The comparative photograph images/workshop-01.jpg has been replaced.",
    ]
    assert "images/master-02.jpg" in regression.headline


def test_losing_a_whole_side_is_a_regression_that_names_it_and_not_bad_input(collection, accepted):
    lost = [f"images/master-0{number}.jpg" for number in (1, 2, 3)]
    for file in lost:
        (collection / file).unlink()
    assert replay(accepted).files == lost


def test_a_change_that_no_cache_key_sees_is_caught_and_a_control_is_compared_too(accepted, monkeypatch):
    predict = Toy.predict

    def inverted(*arguments):
        return replace(given := predict(*arguments), patches=1 - given.patches)

    monkeypatch.setattr(Toy, "predict", inverted)
    regression = replay(accepted)
    score = accepted.scores.filter(file=CONTROL)["score"].item()
    assert f"{CONTROL}, by toy, went from {score:.3f} to {1 - score:.3f}." in regression.faults
    assert "The accuracy of toy fell from 100.0% to 0.0%." in regression.faults
    assert BY_MASTER not in regression.files
    assert replay(accepted, tolerance=1).faults == ["The accuracy of toy fell from 100.0% to 0.0%."]


def test_a_replay_that_fails_leaves_nothing_behind(accepted, monkeypatch):
    before = accepted.results.list()
    monkeypatch.setattr(Toy, "fit", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        replay(accepted)
    assert accepted.results.list() == before


def test_with_nothing_accepted_the_message_gives_the_command(approved, tmp_path):
    with pytest.raises(BadInput, match="holds no finished run"):
        accept(str(tmp_path))
    shutil.copytree(approved / "results", tmp_path, dirs_exist_ok=True)
    (tmp_path / "accepted.json").unlink()
    with pytest.raises(BadInput, match=f"pinxit accept {tmp_path}$"):
        accepted_run(str(tmp_path))


def test_a_collection_that_is_gone_is_a_failure_and_not_bad_input(collection, accepted):
    shutil.rmtree(collection)
    collection.mkdir()
    with pytest.raises(Failure, match=r"could not be replayed.* is empty or does not exist"):
        replay(accepted)
