import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageColor

from pinxit.cli.main import main
from pinxit.demo.gallery import ARTIST, ATTRIBUTIONS, BY_MASTER, BY_TWO_HANDS, PART_NAME, paint_demo
from pinxit.drawing.closest import HUES, OPACITY, closest_map
from pinxit.errors import BadInput
from pinxit.experiments.rank.collection import rank_collection
from pinxit.experiments.rank.probes import PainterProbes, Reference, conformal_limits
from pinxit.experiments.rank.regions import most_shortfall
from pinxit.experiments.rank.setting import read_ranking
from pinxit.geometry import Box, tile_grid
from pinxit.methods.dense_probe.method import DenseProbe
from pinxit.methods.dense_probe.views import WIDTH
from pinxit.settings.request import Request
from pinxit.training.examples import PatchSet
from studies import AWKWARD_TITLE, edit_catalogue

HANDS = np.random.default_rng(0).normal(size=(4, 2 * WIDTH))
HATCHER = ATTRIBUTIONS["hatcher"][0]


def work(random, painter, likeness=0.09):
    mean = (likeness * HANDS[painter] + random.normal(size=2 * WIDTH)).astype(np.float32)
    return PatchSet(
        np.zeros((0, 4)), mean, None, {"mean": mean, "departures": random.normal(size=(2, 2 * WIDTH))}
    )


def test_a_conformal_limit_counts_the_work_itself_and_spares_a_painter_with_few_works():
    scores, painters = np.arange(41.0), np.r_[np.zeros(39, int), 1, 1]
    assert conformal_limits(scores[:39], painters[:39], 1, 0.1) == [35]  # the 36th of 39
    assert conformal_limits(scores[:8], painters[:8], 1, 0.1) == [np.inf]
    assert conformal_limits(scores, painters, 2, 0.1).tolist() == [40, np.inf]


def test_new_works_are_covered_and_a_stranger_is_none_of_these():
    random = np.random.default_rng(1)
    probes = PainterProbes(DenseProbe(), [Reference(n % 3, n, [work(random, n % 3)]) for n in range(90)])

    def ask(tiles):
        outputs = probes.outputs(tiles.arrays["mean"])
        return outputs.argmax(), probes.plausible(tiles.arrays["mean"])

    firsts, sets = map(np.array, zip(*(ask(work(random, n % 3)) for n in range(300)), strict=True))
    truth = np.arange(300) % 3
    assert 0.55 < np.mean(firsts == truth) < 0.9
    assert 0.87 < sets[np.arange(300), truth].mean() < 0.99 and sets.sum(axis=1).mean() < 2.2
    assert not any(ask(work(random, 3, likeness=1))[1].any() for _ in range(10))


def test_works_of_one_design_are_held_out_together():
    random = np.random.default_rng(2)
    twice = [Reference(n % 3, n, [work(random, 0, likeness=0)]) for n in range(45)] * 2

    def accuracy(works):
        probes = PainterProbes(DenseProbe(), works)
        return np.mean(probes.held_out.argmax(axis=1) == probes.painters)

    assert accuracy(twice) < 0.55
    assert accuracy([replace(each, design=n) for n, each in enumerate(twice)]) > 0.95


def test_nothing_of_a_held_out_work_reaches_the_probes_that_rank_it():
    random = np.random.default_rng(4)
    works = [Reference(n % 3, n, [work(random, n % 3)]) for n in range(12)]
    changed, asked = [Reference(0, 0, [work(random, 3)]), *works[1:]], random.normal(size=2 * WIDTH)
    before, after = (PainterProbes(DenseProbe(), each, [np.arange(12) == 0]) for each in (works, changed))
    for fold in (before.fold_of[0], len(before.folds) - 1):
        np.testing.assert_allclose(after.outputs(asked, fold), before.outputs(asked, fold), atol=1e-5)
    assert abs(after.outputs(asked) - before.outputs(asked)).max() > 0.01


def test_a_region_is_judged_by_passages_of_its_own_size():
    boxes, random = tile_grid((300, 300), 10, 0), np.random.default_rng(3)
    held_out = [(n % 2, boxes, random.normal(size=(900, 2)) + 0.2 * np.eye(2)[n % 2]) for n in range(60)]
    small, large = (most_shortfall(held_out, size, 2) for size in [(20, 20), (250, 250)])
    assert (small > 0.4).all() and (large == 0).all()


def test_the_map_gives_each_passage_its_closest_painters_hue():
    boxes, black = tile_grid((320, 240), 10, 0), np.zeros((240, 320, 3), np.uint8)
    left = np.where(boxes[:, 0] < 160, 1.0, -1.0)
    _, overlay = closest_map(black, Box(0, 0, 320, 240), boxes, [left * 0 - 1, -left, left], [])
    for x, painter in [(100, 2), (620, 1)]:
        expected = np.multiply(ImageColor.getrgb(HUES[painter]), OPACITY)
        np.testing.assert_allclose(overlay.getpixel((x, 200)), expected, atol=1)


def roughness(pixels, scale, grid, weights):
    """In place of the networks: each cell's roughness at three scales and in four directions."""

    grey = pixels.mean(axis=2, dtype=np.float32)
    bands = [
        cv2.resize(np.abs(soft - np.roll(soft, step, (0, 1))), grid, interpolation=cv2.INTER_AREA).ravel()
        for soft in (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.5, 1, 2))
        for step in ((0, 1), (1, 0), (1, 1), (1, -1))
    ]
    cells = np.log(np.column_stack(bands) + 0.1) @ np.random.default_rng(0).normal(size=(12, 2 * WIDTH))
    return cells.astype(np.float32)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    """The demo's collection with no artist named, a control, a painter of one work, and some awkward photographs."""
    folder = tmp_path_factory.mktemp("rank") / "gallery"
    paint_demo(folder)
    (folder / "study.toml").unlink()
    Image.open(folder / BY_MASTER).convert("L").save(folder / "grey.jpg")
    Image.open(folder / BY_MASTER).reduce(8).save(folder / "small.jpg")
    Image.open(folder / "images/03-master.jpg").save(folder / "again.png")
    noise = np.random.default_rng(0).integers(0, 256, (210, 280, 3), np.uint8)
    Image.fromarray(noise.repeat(2, 0).repeat(2, 1)).save(folder / "noise.png")
    # The control is a typical work. Two of his others are at the limit of novelty, where rounding decides.
    changes = {"images/15-hatcher.jpg": {"use": "control"}, "images/26-copyist.jpg": {"artist": "Jan Once"}}
    added = [{"file": file} for file in ("grey.jpg", "small.jpg", "again.png", "noise.png")]
    edit_catalogue(folder, changes | {BY_MASTER: {"title": AWKWARD_TITLE}}, added)
    with (folder / "regions.csv").open("a") as regions:
        regions.write(f'{BY_MASTER},Speck,"5,5 12,5 12,12"\nnoise.png,crop,"0,0 560,0 560,420 0,420"\n')
    with pytest.MonkeyPatch.context() as patch:
        from pinxit.methods.dense_probe.features import Glance

        patch.setattr("pinxit.methods.dense_probe.features.dense_features", roughness)
        patch.setattr(
            "pinxit.methods.dense_probe.features.glance", lambda *_: Glance(*np.ones((2, 8), np.float32))
        )
        patch.setattr(DenseProbe, "weights_hash", lambda _: "")
        yield folder


@pytest.fixture(scope="module")
def published(gallery):
    return rank_collection(gallery, gallery.parent / "results", ["dense-probe.finest=336"])


def answers(published, file):
    return next(each.answers for each in published.ranking.ranked if each.entry.file == file)


@pytest.mark.slow
def test_every_work_and_region_gets_each_painter_once_and_a_control_its_own_first(published):
    rows = pl.read_csv(f"{published.address}/rank.csv").with_columns(pl.col("region").fill_null(""))
    assert rows.columns == ["file", "region", "candidate", "rank", "plausible"]
    assert rows.rows() == published.ranking.rows.rows()
    for _, own in rows.group_by("file", "region"):
        assert own["rank"].to_list() == [1, 2, 3, 4] and own["candidate"].n_unique() == 4
    assert len(rows.filter(file=BY_TWO_HANDS, region=PART_NAME)) == 4
    assert answers(published, "images/15-hatcher.jpg")[""].plausible[0] == HATCHER
    assert published.ranking.confusion.sum(axis=1).tolist() == [10, 3, 4, 7]
    assert "Jan Once" in published.ranking.cautions[0] and HATCHER in published.ranking.cautions[-1]


@pytest.mark.slow
def test_the_guards_say_why_they_hold_back(published):
    grey, again = answers(published, "grey.jpg")[""], answers(published, "again.png")[""]
    assert grey.plausible == grey.order and "monochrome" in grey.note
    assert again.order and "without images/03-master.jpg" in again.note
    assert (
        answers(published, "small.jpg")[""].words
        == answers(published, BY_MASTER)["Speck"].words
        == "Not ranked"
    )
    assert answers(published, "noise.png")[""].words == "None of these"


@pytest.mark.slow
def test_the_page_has_a_map_for_each_work_and_keeps_titles_as_text(published):
    page = Path(published.page).read_text("utf-8")
    assert page.count('alt="The closest painter') == published.ranking.rows["file"].n_unique()
    assert "&lt;b&gt;Anna" in page and AWKWARD_TITLE not in page
    assert not re.search(r'(?:src|href)="(?!data:|#)', page)


def test_a_studys_folder_and_settings_are_found_without_its_artist(
    demo_paintings, small_run, tmp_path, monkeypatch
):
    monkeypatch.setenv("PINXIT_RESULTS", str(tmp_path))
    results = shutil.copytree(small_run.results.address, tmp_path / small_run.record.settings.name)
    study = read_ranking(Request(collection=str(demo_paintings)))
    assert (study.out, study.artist, [*study.methods]) == (str(results), ARTIST, ["dense-probe"])


@pytest.mark.slow
def test_cached_tiles_are_used_again(gallery, published, monkeypatch):
    monkeypatch.setattr(DenseProbe, "prepare", None)
    again = rank_collection(gallery, gallery.parent / "results", ["dense-probe.finest=336"])
    assert again.address != published.address and again.ranking.rows.equals(published.ranking.rows)


@pytest.mark.slow
def test_too_few_works_are_refused_with_the_counts(gallery, published, tmp_path):
    folder = shutil.copytree(gallery, tmp_path / "few")
    others = [path for path in folder.glob("images/[12]?-*.jpg") if path.name > "15"]
    edit_catalogue(folder, {f"images/{path.name}": {"use": "skip"} for path in others})
    with pytest.raises(BadInput, match=r"two painters with at least 3 usable works each.*10 by Master"):
        rank_collection(folder, gallery.parent / "results", ["dense-probe.finest=336"])


@pytest.mark.slow
def test_the_command_runs_the_flow_and_prints_only_the_rows(
    gallery, published, prefect_api, monkeypatch, capsys
):
    options = ["--out", str(gallery.parent / "results"), "--set", "dense-probe.finest=336", "--json"]
    monkeypatch.setattr(sys, "argv", ["pinxit", "rank", str(gallery), *options])
    with pytest.raises(SystemExit) as stopped:
        main()
    out, errors = capsys.readouterr()
    assert (stopped.value.code, json.loads(out)) == (0, published.ranking.rows.to_dicts())
    assert "Jan Once" in errors


@pytest.mark.slow
def test_the_form_asks_nothing_that_a_ranking_ignores(prefect_api):
    from pinxit.deployments.forms import form_of
    from pinxit.deployments.plan import Served
    from pinxit.flows.rank import rank

    form = form_of(rank, Served("any", None), "/results")
    assert set(form["definitions"]["Request"]["properties"]) == {"collection", "artist", "settings"}
