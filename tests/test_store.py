import errno
import os
import pickle
import resource
import threading
import time
import unicodedata
from contextlib import contextmanager
from pathlib import Path

import pytest

from pinxit.cache.entries import Cache
from pinxit.errors import BadInput, Failure
from pinxit.results import open_run
from pinxit.storage.addresses import open_store
from pinxit.storage.store import PREFETCHED, concurrently, prefetch
from studies import run_study
from unattended import toy_collection

ODD_KEYS = [
    unicodedata.normalize("NFD", "Véronèse/Noces de Cana.jpg"),
    "a+b c.jpg",
    "100% sure?#1&2=%2F.tif",
    " padded /'quoted\" <name>.png",
    "北斎.jpg",
]


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    root = request.getfixturevalue("bucket") if request.param == "bucket" else tmp_path
    return open_store(f"{root}/the store")


@contextmanager
def disk_full_beyond(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("key", ODD_KEYS)
def test_a_key_comes_back_as_it_was_written(store, key):
    store.write(key, b"paint")
    store.inside("copies").copy(store, key, key)
    assert {key: stored.size for key, stored in store.list().items()} == {key: 5, f"copies/{key}": 5}
    with store.local(f"copies/{key}") as path:
        assert path.read_bytes() == store.read(key) == b"paint"
    store.delete(key)
    assert list(store.list()) == [f"copies/{key}"]


def test_a_listing_goes_past_a_thousand_keys(store):
    keys = {f"images/{number}.jpg" for number in range(1005)}
    concurrently(lambda key: store.write(key, b"", flush=False), keys)
    assert store.list().keys() == keys


def test_a_folder_is_not_a_prefix_of_its_neighbours(store):
    for key in ("fit/a", "fitted/b", "fit.json"):
        store.write(key, b"")
    open_store(f"{store.address} next door").write("c", b"")
    assert list(store.list("fit")) == ["fit/a"]
    assert sorted(store.list()) == ["fit.json", "fit/a", "fitted/b"]
    assert store.list("absent") == {}


def test_the_stamp_changes_with_the_content_and_only_then(store):
    store.write("a", b"one")
    before = store.list()["a"].stamp
    store.read("a")
    assert store.list()["a"].stamp == before
    store.write("a", b"three")
    assert store.list()["a"].stamp != before


def test_an_absent_key_is_not_found_and_may_be_deleted(store):
    store.write("present", b"")
    for attempt in (
        store.read,
        lambda key: store.local(key).__enter__(),
        lambda key: store.copy(store, key, "b"),
    ):
        with pytest.raises(FileNotFoundError):
            attempt("absent")
    store.delete("absent")
    assert list(store.list()) == ["present"]


def test_files_are_copied_to_and_from_a_folder(store, tmp_path):
    folder = open_store(str(tmp_path / "elsewhere"))
    folder.write("a", b"paint")
    store.copy(folder, "a", "b")
    folder.copy(store, "b", "c")
    assert folder.read("c") == b"paint"


def test_a_store_travels_as_its_address_alone(store):
    store.list()
    assert pickle.loads(pickle.dumps(store)) == store
    assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in pickle.dumps(store)


def test_a_full_disk_leaves_the_earlier_file_whole_and_no_litter(store, tmp_path):
    results = open_store(str(tmp_path / "results"))
    results.write("latest.json", b"earlier")
    store.write("large", bytes(200_000))
    for attempt in (
        lambda: results.write("latest.json", bytes(200_000)),
        lambda: results.copy(store, "large", "latest.json"),
    ):
        with (
            disk_full_beyond(100_000),
            pytest.raises(Failure, match=r"File too large.*Earlier results are whole"),
        ):
            attempt()
        assert list(results.list()) == ["latest.json"]
        assert results.read("latest.json") == b"earlier"


@pytest.mark.slow
def test_a_disk_that_fills_during_a_study_leaves_the_earlier_run_the_latest(tmp_path):
    small_collection = toy_collection(tmp_path / "collection", 2)
    earlier = run_study(small_collection, tmp_path / "out")
    for seed in (0, 1):  # it fills under the results, and under the cache
        with disk_full_beyond(50_000), pytest.raises(Failure, match="Could not write"):
            run_study(small_collection, tmp_path / "out", seed=seed)
        assert open_run(str(tmp_path / "out")).id == earlier.id
    assert run_study(small_collection, tmp_path / "out").scores.equals(earlier.scores)


def test_deleting_removes_emptied_folders_but_not_the_store_or_its_parents(tmp_path):
    store = open_store(str(tmp_path / "museum" / "results"))
    store.write("runs/1/a", b"")
    store.delete("runs/1/a")
    assert [path.name for path in tmp_path.rglob("*")] == ["museum", "results"]


@pytest.mark.parametrize("target", ["elsewhere", "unmounted", "collection", "collection/images/more"])
def test_a_link_to_a_folder_or_to_nothing_is_not_passed_over(tmp_path, target):
    (tmp_path / "elsewhere").mkdir()
    store = open_store(str(tmp_path / "collection"))
    store.write("images/a.jpg", b"")
    (store.root / "images/linked.jpg").symlink_to("a.jpg")
    (store.root / ".#editors-lock").symlink_to("nothing")
    assert sorted(store.list()) == ["images/a.jpg", "images/linked.jpg"]
    (store.root / "images/more").symlink_to(tmp_path / target)
    with pytest.raises(BadInput, match="images/more is a link"):
        store.list()


def test_an_unreadable_folder_is_not_passed_over_unless_it_is_the_systems(tmp_path, monkeypatch):
    store, scandir = open_store(str(tmp_path)), os.scandir
    for key in ("a.jpg", "closed/b.jpg", "lost+found/c", ".Trashes/d"):
        store.write(key, b"")

    def refusing(path):  # permissions do not stop root, who runs CI
        if Path(path) != tmp_path:
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(BadInput) as caught:
        store.list()
    assert caught.value.args == (
        f"{tmp_path}/closed cannot be read: Permission denied. Allow it, or move it away.",
    )


def test_reading_ahead_keeps_the_order_and_holds_little():
    asked = []
    for taken, result in enumerate(prefetch(lambda number: asked.append(number) or -number, range(100)), 1):
        assert result == 1 - taken
        assert len(asked) <= taken + PREFETCHED
    assert taken == 100


def test_a_write_outlasts_a_delete_that_removes_its_folder(tmp_path, monkeypatch):
    store, mkdir, races = open_store(tmp_path), Path.mkdir, iter(range(3))

    def raced(path, *arguments, **options):
        mkdir(path, *arguments, **options)
        if next(races, None) is not None:
            store.delete("signs/another")

    monkeypatch.setattr(Path, "mkdir", raced)
    store.write("signs/mine", b"here")
    assert store.read("signs/mine") == b"here"


def test_a_file_is_flushed_before_it_gets_its_name_but_the_cache_is_not(tmp_path, monkeypatch):
    store, names = open_store(tmp_path), []
    monkeypatch.setattr(os, "fsync", lambda _: names.append([path.suffix for path in tmp_path.iterdir()]))
    store.write("latest.json", b"{}")
    Cache.at(store).write_entry("fit/a", b"1", {".bin": b"2"})
    assert names == [[".partial"], [".json"]]


def test_every_file_of_a_run_is_flushed_before_it_becomes_the_latest(tmp_path, monkeypatch):
    flushed, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (flushed.append(os.fstat(file).st_ino), fsync(file)))
    run = run_study(toy_collection(tmp_path / "works", works_a_side=2), out=tmp_path / "out")
    root = Path(run.store.address)
    before = flushed[: len(flushed) - flushed[::-1].index((root / "run.json").stat().st_ino)]
    files = [path for path in root.rglob("*") if path.is_file()]
    assert any("kept" in path.parts for path in files)
    assert {path.stat().st_ino for file in files for path in (file, file.parent)} <= set(before)


def test_a_folder_that_keeps_each_item_waiting_gets_many_at_once(tmp_path):
    together = threading.Barrier(20, timeout=30)  # which items taken in turn would never pass

    def slowly(number):
        time.sleep(0.5) if number == 0 else together.wait()
        return number

    assert open_store(tmp_path).map(slowly, range(21)) == list(range(21))


def test_a_file_dated_in_the_future_is_as_old_as_its_arrival(tmp_path):
    (path := tmp_path / "a.jpg").touch()
    os.utime(path, (2**32, 2**32))
    assert open_store(tmp_path).list()["a.jpg"].modified == path.stat().st_ctime
