"""Damage to the cache or the results costs time, never a wrong number or a dead end."""

import hashlib
import json
import pickle
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_collection import BY_MASTER
from pinxit.cache.entries import Cache, Damaged
from pinxit.cache.stage import running
from pinxit.errors import BadInput, Failure
from pinxit.report.page import render_report
from pinxit.results import Run, open_run, point_to
from pinxit.runs.acceptance import accept, accepted_run
from pinxit.scoring import score
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder
from studies import run_study
from unattended import toy_collection

KEY = f"fit/{'0' * 32}"


def flip(path, place=0.9):
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= 1
    path.write_bytes(data)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def empty(path):
    path.write_bytes(b"")


def remove(path):
    path.unlink()


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return toy_collection(tmp_path_factory.mktemp("damage") / "collection", works_a_side=2)


@pytest.fixture(scope="module")
def sound(collection):
    return run_study(collection, collection.with_name("results"))


@pytest.fixture
def out(sound, tmp_path):
    return shutil.copytree(sound.results.address, tmp_path / "results")


@pytest.fixture(scope="module")
def entry(tmp_path_factory):
    raw = open_store(tmp_path_factory.mktemp("entry"))
    Cache.at(raw).write_entry(KEY, b"[0.46]", {".model.json": b"weights"})
    return raw, {key: raw.read(key) for key in raw.list()}


@given(st.sampled_from([".json", ".model.json"]), st.integers(0, 2**16), st.booleans())
def test_whatever_bit_is_flipped_or_wherever_a_file_is_cut_nothing_else_is_read(entry, suffix, bit, cuts):
    raw, files = entry
    data = bytearray(files[KEY + suffix])
    data[place := bit // 8 % len(data)] ^= 1 << bit % 8
    for key, content in (files | {KEY + suffix: bytes(data[:place] if cuts else data)}).items():
        raw.write(key, content, flush=False)
    cache = Cache.at(raw)
    try:
        assert (cache.read(f"{KEY}.json"), cache.read(f"{KEY}.model.json")) == (b"[0.46]", b"weights")
    except Damaged as damage:
        assert pickle.loads(pickle.dumps(damage)).args == damage.args  # as it comes from a worker
        cache.discard_damaged([KEY])
        assert f"{KEY}.json" not in raw.list()


def test_an_entry_is_not_taken_for_another_or_copied_unverified(tmp_path):
    raw, other = open_store(tmp_path), f"fit/{'1' * 32}"
    Cache.at(raw).write_entry(KEY, b"1", {".bin": b"weights"})
    raw.copy(raw, f"{KEY}.json", f"{other}.json")
    flip(tmp_path / f"{KEY}.bin")
    for key in (f"{other}.json", f"{KEY}.bin"):
        with pytest.raises(Damaged):
            raw.copy(Cache.at(raw), key, "copy")


def test_every_kind_of_attachment_is_computed_again_by_the_run_that_finds_it_damaged(collection, sound, out):
    attachments = [path for path in sorted(out.glob("cache/*/*")) if path.suffix != ".json"]
    for number, path in enumerate(attachments):
        (flip, cut, empty, remove)[number % 4](path)
    for number, path in enumerate(sorted(out.glob("cache/predict/*.json"))):
        (flip, cut, empty, remove)[number % 4](path)
    again = run_study(collection, out)
    assert again.scores.equals(sound.scores) and again.patches.equals(sound.patches)
    for folder in ("kept", "heatmaps"):
        files = [{key: run.store.read(key) for key in run.store.list(folder)} for run in (sound, again)]
        assert files[0] == files[1]
    assert {path.name for path in out.glob("runs/*")} == {sound.id, again.id}


def test_a_model_that_is_found_cut_only_at_publishing_is_all_that_is_fitted_again(collection, sound, out):
    model = f"{sound.record.methods['toy'].models['final model']}.safetensors"
    cut(out / "cache" / model)
    again = run_study(collection, out)
    assert again.kept.read(model) == sound.kept.read(model)
    assert {stage: n["computed"] for stage, n in again.record.steps.items() if n["computed"]} == {"fit": 1}
    assert {path.name for path in out.glob("runs/*")} == {sound.id, again.id}


def test_a_disk_that_spoils_every_write_is_a_plain_failure(collection, out, monkeypatch):
    write = Folder.write
    monkeypatch.setattr(
        Folder, "write", lambda self, key, data, *rest, **more: write(self, key, data[:-2], *rest, **more)
    )
    shutil.rmtree(out / "cache/aggregate")
    with pytest.raises(Failure, match="still does not read as it was written"):
        run_study(collection, out)


def test_a_run_lists_the_checksum_of_every_file(sound):
    root = open_store(sound.store.address)
    files = sorted(root.list().keys() - {"checksums.txt"})
    listed = root.read("checksums.txt").decode().splitlines()
    assert listed == [f"{hashlib.sha256(root.read(key)).hexdigest()}  {key}" for key in files]


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("kept/fit/*", flip),
        ("kept/predict/*.json", cut),
        ("kept/ingest/*.safetensors", remove),
        ("run.json", flip),
        ("checksums.txt", empty),
    ],
)
def test_scoring_names_a_damaged_file_of_the_run(collection, out, pattern, harm):
    for path in out.glob(f"runs/*/{pattern}"):
        harm(path)
    with pytest.raises(BadInput, match=f"{pattern.partition('*')[0]}.* is damaged or missing. Restore"):
        score(out, collection / BY_MASTER)


@pytest.mark.parametrize("pattern", ["kept/ingest/*.jpg", "scores.parquet", "patches.parquet"])
def test_a_report_names_a_damaged_file_of_the_run(out, pattern):
    for path in out.glob(f"runs/*/{pattern}"):
        flip(path)
    with pytest.raises(BadInput, match=f"{pattern.partition('*')[0]}.* is damaged"):
        render_report(open_run(out), BY_MASTER)


@pytest.mark.parametrize(
    ("pattern", "harm", "words"),
    [
        ("runs", shutil.rmtree, "holds no finished run"),
        ("runs/*/run.json", cut, "run.json is damaged"),
        ("latest.json", empty, "latest.json is damaged"),
    ],
)
def test_damage_to_the_latest_run_is_named_and_the_next_run_replaces_it(
    collection, out, pattern, harm, words
):
    harm(next(out.glob(pattern)))
    with pytest.raises(BadInput, match=words):
        open_run(out)
    again = run_study(collection, out)
    assert (open_run(out).id, again.record.changes) == (again.id, None)


def test_a_cut_file_of_a_format_1_run_is_named(tmp_path):
    shutil.unpack_archive(__file__.replace("test_damage.py", "format-1.zip"), tmp_path)
    cut(next(tmp_path.glob("runs/*/scores.parquet")))
    with pytest.raises(BadInput, match=r"scores\.parquet is damaged"):
        _ = open_run(tmp_path).scores


def test_a_damaged_acceptance_is_not_taken_for_none(out):
    accept(str(out))
    cut(out / "accepted.json")
    with pytest.raises(BadInput, match=r"accepted\.json is damaged"):
        accepted_run(str(out))


@pytest.mark.parametrize("theirs", [{"version": "2.1"}, ["a"], {"run": 7}, {"run": "runs/exp3"}])
def test_another_programs_latest_json_is_refused_before_any_work(collection, tmp_path, theirs):
    (tmp_path / "latest.json").write_text(json.dumps(theirs))
    for attempt in (lambda: run_study(collection, tmp_path), lambda: open_run(tmp_path)):
        with pytest.raises(BadInput, match="may be another program's"):
            attempt()
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [theirs]


def test_a_run_from_a_fast_clock_is_displaced_but_one_that_overtook_this_is_not(
    collection, sound, out, monkeypatch
):
    ahead = replace(sound, results=open_store(out), id="29990101-000000-000000")
    (out / "runs" / sound.id).rename(out / "runs" / ahead.id)
    point_to(ahead)
    assert run_study(collection, out).id == open_run(out).id

    def overtaken(results):
        with running(results) as ledger:
            point_to(Run(open_store(out), ahead.id))
            yield ledger

    monkeypatch.setattr("pinxit.studying.running", contextmanager(overtaken))
    assert run_study(collection, out).id != open_run(out).id == ahead.id
