import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from made_collection import BY_MASTER
from pinxit.drawing.cells import Cells
from pinxit.geometry import Box, Outline, rescale, tile_grid
from pinxit.results import IS_REFERENCE, heatmap_key
from pinxit.runs.tables import Area
from pinxit.stages.draw import plan_heatmaps
from pinxit.stages.passages import Match
from pinxit.training.examples import PatchSet
from studies import run_study

SIDE, PIXELS = 32, 340  # cells of uneven widths
BOXES = rescale(tile_grid((SIDE, SIDE), 1, 0), Box(0, 0, SIDE, SIDE), Box(0, 0, PIXELS, PIXELS))
BUSY = np.random.default_rng(0).integers(80, 250, (68, 68)).repeat(5, 0).repeat(5, 1).astype(np.uint8)
SKY = "images/master-01.jpg"


def picture(seed, motifs=(), absent=np.s_[:0], grey=BUSY):
    """Cells of noise, with motifs (left, top, features) laid in."""
    features, kept = np.random.default_rng(seed).normal(size=(SIDE, SIDE, 64)), np.ones((SIDE, SIDE), bool)
    for left, top, motif in motifs:
        features[top : top + len(motif), left : left + len(motif)] += motif
    kept[absent] = False
    tiles = PatchSet(BOXES[kept.ravel()], np.zeros(1), features[kept].astype(np.float16))
    return Cells.of(tiles, grey, grey.shape[::-1])


def in_pixels(*box):
    return np.multiply(box, PIXELS / SIDE)


def test_a_passage_is_found_by_its_arrangement_and_at_a_near_size():
    parts = np.random.default_rng(9).normal(size=(3, 3, 64))
    own, larger = (parts.repeat(n, axis=0).repeat(n, axis=1) for n in (4, 5))
    template = picture(0, [(2, 3, own)]).template(
        Outline.of(Box(*in_pixels(2, 3, 12, 12).round().astype(int)))
    )
    other = picture(1, [(16, 15, larger), (2, 1, own[::-1, ::-1])], absent=np.s_[:, :2])
    likeness, box = other.closest(template)
    np.testing.assert_allclose(box, in_pixels(16, 15, 15, 15), atol=2)
    assert likeness > 5 * picture(2).closest(template)[0]


def test_darkness_plain_paint_and_gaps_are_not_worth_showing():
    grey = BUSY.copy()
    grey[:170, :170] //= 8
    grey[:170, 170:] = 200
    cells = picture(0, absent=np.s_[16:, :16:2], grey=grey)
    boxes, scores, telling = cells.passages(cells.boxes[:, 1] / PIXELS)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    assert telling.any() and (centres[telling].max(axis=1) > 170).all()
    assert (centres[telling, 1] > 130).all() and not (centres[telling] * (1, -1) < (130, -215)).all(
        axis=1
    ).any()
    np.testing.assert_allclose(scores[telling], (centres[telling, 1] - 5) / PIXELS, atol=0.02)


def test_a_passage_is_not_matched_with_darkness():
    motif, grey = np.ones((8, 8, 1)) * np.random.default_rng(9).normal(size=64), BUSY.copy()
    grey[:170] //= 12
    template = picture(0, [(0, 0, motif)]).template(Outline.of(Box(0, 0, 85, 85)))
    assert picture(1, [(4, 4, 2 * motif), (20, 20, motif / 2)], grey=grey).closest(template)[1].top > 170


@pytest.fixture(scope="module")
def run(demo_paintings, small_run, tmp_path_factory):
    """A study that counts as large, in which one reference has a region named like a questioned work's."""
    folder = tmp_path_factory.mktemp("passages")
    collection = shutil.copytree(demo_paintings, folder / "collection")
    with (collection / "regions.csv").open("a") as regions:
        regions.write(f"{SKY},sky,30,10,200,90\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pinxit.stages.publish.PASSAGES_FROM", "toy")
        patch.setattr("pinxit.stages.passages.SEARCHED", 3)
        patch.setattr("pinxit.stages.draw.ALL_DRAWN", 20)
        patch.setattr("pinxit.stages.draw.WORST_DRAWN", 5)
        return run_study(collection, shutil.copytree(small_run.results.address, folder / "results"))


def test_a_region_is_paired_with_its_namesake_and_with_passages_of_about_its_size(run):
    *ends, sky = run.passages[BY_MASTER]
    assert {each.kind for each in ends} == {"most", "least"} and not any(each.region for each in ends)
    score = run.scores.filter(file=BY_MASTER, region="Sky")["score"].item()
    assert (sky.kind, sky.region, sky.box, sky.score) == ("region", "Sky", (100, 20, 300, 160), score)
    assert sky.autograph[0] == Match(SKY, Box(30, 10, 200, 90))
    for match in [sky.autograph[1], *sky.comparative]:
        assert match.box.size == pytest.approx((300, 160), rel=0.4)


def test_only_the_nearest_references_are_searched(run):
    for passages in run.passages.values():
        assert 2 <= len({match.file for each in passages for match in each.comparative}) <= 3


def test_a_large_study_draws_only_its_worst_references_and_all_other_works(run):
    wholes, files = run.scores.filter(region=""), run.store.list()
    drawn = pl.col("file").is_in([f for f in wholes["file"] if heatmap_key(f, "toy", ".png") in files])
    right = pl.when(role="autograph").then("score").otherwise(1 - pl.col("score"))
    references = wholes.filter(IS_REFERENCE).sort(right)
    assert references.select(drawn)["file"].to_list() == [True] * 5 + [False] * 19
    assert wholes.filter(~IS_REFERENCE, ~drawn).is_empty()


def test_a_triptych_is_given_its_own_areas_and_the_studys_warning(demo_paintings, run, monkeypatch):
    area, drawn = Area(BY_MASTER, "toy", Outline.of(Box(10, 10, 99, 99)), -0.4), {}

    def at_chance(result):
        stage = plan_heatmaps(replace(result, areas=[area], metrics={"beats_chance": False}))
        drawn.update({step.prediction.tile.entry.file: (step.areas, step.warning) for step in stage.steps})
        raise InterruptedError

    monkeypatch.setattr("pinxit.studying.plan_heatmaps", at_chance)
    with pytest.raises(InterruptedError):
        run_study(demo_paintings, run.results.address)
    assert drawn[BY_MASTER] == ([area.outline], "This study is no better than chance.") and not drawn[SKY][0]
