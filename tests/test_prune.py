import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest

from made_collection import BY_MASTER
from pinxit.cache.entries import Cache
from pinxit.cache.stage import CACHE, running
from pinxit.errors import BadInput
from pinxit.experiments.check import check
from pinxit.results import Run, open_run, point_to
from pinxit.runs.acceptance import accept
from pinxit.runs.pruning import prune
from pinxit.scoring import score
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.storage import leases
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder
from pinxit.storage.leases import PRUNING, leased
from pinxit.storage.pointers import RUN_ID_FORMAT
from pinxit.storage.store import Stored
from studies import run_study
from unattended import toy_collection

LATER = "29990101-000000-000000"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Four runs, oldest first. Only the second is computed from other photographs."""
    folder = tmp_path_factory.mktemp("prune")
    collection, runs = toy_collection(folder / "collection", works_a_side=2), []
    for regions in ("", f"{BY_MASTER},crop,0,0,500,400", "", ""):
        (collection / "regions.csv").write_text(f"file,region,left,top,width,height\n{regions}")
        runs.append(run_study(collection, folder / "results").id)
    return folder, runs


@pytest.fixture
def results(history, tmp_path):
    return open_store(
        str(shutil.copytree(history[0] / "results", tmp_path / "results", copy_function=shutil.copy))
    )


@pytest.fixture
def runs(history, results):
    results.write(
        key := f"runs/{history[1][-1]}/run.json", results.read(key)
    )  # a copy has lost the order of writes
    return history[1]


def remaining(results):
    return sorted({key.split("/")[1] for key in results.list("runs")})


def test_what_is_left_is_all_that_the_next_run_and_scoring_need(history, results, runs):
    cached = len(results.list(CACHE))
    assert prune(results.address, keep=1).runs == runs[:3]
    assert remaining(results) == runs[3:]
    assert len(results.list(CACHE)) < cached
    assert score(results.address, history[0] / "collection" / BY_MASTER).scores["score"].item() > 0.5
    steps = run_study(history[0] / "collection", results.address).record.steps
    assert [steps[stage]["computed"] for stage in ("ingest", "tile", "fit")] == [0, 0, 0]


def test_a_photograph_that_came_back_before_a_pruning_is_read_again(history, results, runs, tmp_path):
    collection = shutil.copytree(history[0] / "collection", tmp_path / "collection")
    (collection / "regions.csv").write_text(
        f"file,region,left,top,width,height\n{BY_MASTER},crop,0,0,500,400"
    )
    check(read_study(Request(collection=str(collection), out=results.address)))
    prune(results.address, keep=1)
    assert run_study(collection, results.address).record.steps["ingest"]["computed"] == 1


def test_a_run_that_was_ever_accepted_and_the_latest_are_spared_with_their_cache(results, runs):
    accept(Run(results, runs[1]).store.address)
    accept(Run(results, runs[3]).store.address)
    point_to(Run(results, runs[0]))
    cached = results.list(CACHE)
    assert prune(results.address, keep=1).runs == [runs[2]]
    assert results.list(CACHE) == cached


def test_a_dry_run_deletes_nothing_and_counts_rightly(results, runs):
    before = results.list()
    foreseen = prune(results.address, keep=2, dry_run=True)
    assert results.list() == before
    assert prune(results.address, keep=2) == foreseen
    gone = before.keys() - results.list().keys()
    assert (foreseen.files, foreseen.size) == (len(gone), sum(before[key].size for key in gone))


def test_files_that_pinxit_did_not_write_stay(results, runs):
    theirs = [f"runs/{runs[0]}/notes.docx", f"runs/{runs[0]}/heatmaps/for the label.png", "runs/old/run.json"]
    theirs += ["cache/fit/mine.json", f"cache/fit/{'0' * 32}.docx", "letter.txt"]
    for key in theirs:
        results.write(key, b"theirs")
    prune(results.address, keep=1)
    assert set(theirs) <= results.list().keys()


def test_a_run_in_progress_keeps_its_files_and_the_whole_cache_until_it_is_dead(results, runs, monkeypatch):
    unfinished = [f"runs/{LATER}/scores.csv", f"cache/replays/{LATER}/fit/{'0' * 32}.json"]
    resumable = f"cache/fit/{'1' * 32}.json"
    for key in (*unfinished, resumable, f"cache/signs/{LATER}.running"):
        results.write(key, b"")
    cached = results.list(CACHE)
    assert prune(results.address, keep=1).busy
    assert (remaining(results), results.list(CACHE)) == ([runs[3], LATER], cached)

    monkeypatch.setattr(leases, "STALE_SECONDS", 1e-6)
    results.write(resumable, b"")
    assert not prune(results.address, keep=1).busy
    assert [key for key in results.list() if LATER in key] == []
    assert resumable in results.list()


def test_a_run_waits_for_a_pruning_that_has_begun(tmp_path):
    cache, begun = open_store(tmp_path / CACHE), threading.Event()

    def run():
        with running(str(tmp_path)):
            begun.set()

    with leased(cache, "a" + PRUNING):
        (thread := threading.Thread(target=run)).start()
        assert not begun.wait(0.3)
    thread.join()
    assert begun.is_set() and not cache.list()


def test_a_folder_that_is_not_results_is_refused(results, runs, tmp_path):
    for address in (str(tmp_path), open_run(results.address).store.address):
        with pytest.raises(BadInput):
            prune(address, keep=1)


def test_files_of_new_kinds_go_with_their_run_or_entry_also_when_that_was_cut_short(results, runs):
    cache, (whole, cut_short) = Cache.at(results.inside(CACHE)), (f"rank/{n * 32}" for n in "01")
    cache.write_entry(whole, b"1", {".parts.npz": b"new"})
    cache.write(f"{cut_short}.parts.npz", b"new")
    for run in (runs[0], LATER):
        Run(results, run).store.write_all({"parts.csv": b"new", "tables/ranks.json": b"new"})
    results.write(key := f"runs/{runs[-1]}/run.json", results.read(key))  # published since
    prune(results.address, keep=1)
    assert (remaining(results), cache.list("rank")) == (runs[3:], {})


def test_a_run_that_failed_does_not_count_towards_those_kept(history, results, runs, monkeypatch):
    monkeypatch.setattr("pinxit.stages.publish.render_report", lambda run: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_study(history[0] / "collection", results.address)
    assert prune(results.address, keep=2).kept == remaining(results) == runs[2:]


def test_a_run_from_a_fast_clock_is_not_the_newest_for_ever(results, runs):
    (results.root / "runs" / runs[0]).rename(results.root / "runs" / LATER)
    now = datetime.now(UTC) + timedelta(milliseconds=1)
    (results.root / "runs" / runs[1]).rename(results.root / "runs" / (since := now.strftime(RUN_ID_FORMAT)))
    results.write(key := f"runs/{since}/run.json", results.read(key))
    assert prune(results.address, keep=1).kept == [runs[3], since]


def test_a_lease_dated_in_the_future_neither_lasts_nor_outdates_the_others(tmp_path, monkeypatch):
    dates = {"own.pruning": 1000, "live.running": 990, "dead.running": 10, "ahead.running": 10**9}
    listing = {f"signs/{name}": Stored(name, 0, "", date) for name, date in dates.items()}
    monkeypatch.setattr(Folder, "list", lambda *_: listing)
    assert leases.live_leases(open_store(tmp_path), leases.RUNNING, "own.pruning") == {"live"}
