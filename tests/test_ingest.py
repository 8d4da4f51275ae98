import os

import numpy as np
import pytest
from PIL import Image

from benchmarks.surrounds import snapped
from pinxit.cache.stage import in_threads, running
from pinxit.geometry import Box, Outline
from pinxit.photographs.straighten import straighten
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.ingest import open_collection, plan_ingest, read_paint, read_preview
from test_surround import HEIGHT, WIDTH, X, Y, painting


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "collection").mkdir()
    (folder / "works.csv").write_text("file,artist\na.png,Anna\n")
    return folder


def ingested(folder, meanwhile=lambda: None):
    study = read_study(Request(collection=str(folder), artist="Anna", out=str(folder.with_name("results"))))
    with running(study.out) as ledger:
        stage = plan_ingest(open_collection(study, ledger))
        meanwhile()
        return in_threads(stage)


def test_a_photograph_deleted_during_a_run_is_named(folder):
    Image.fromarray(np.zeros((8, 8), np.uint8)).save(folder / "a.png")
    [problem] = ingested(folder, meanwhile=(folder / "a.png").unlink).problems
    assert problem.startswith("a.png is no longer in the collection")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_named_and_not_waited_on(folder):
    os.mkfifo(folder / "a.png")
    assert any('"a.png" is not in the collection' in each for each in ingested(folder).catalogue.problems)


def examined(folder, pixels):
    """The photograph, its preview and its paint mask."""
    Image.fromarray(np.asarray(pixels)).save(folder / "a.png", compress_level=1)
    collection = ingested(folder)
    photograph, cache = collection.photographs["a.png"], collection.ledger.cache
    return photograph, read_preview(cache, photograph), read_paint(cache, photograph)


def test_a_snapshot_keeps_its_whole_preview_and_only_the_painting_is_paint(folder):
    snapshot, truth = snapped(Image.fromarray(painting()), np.random.default_rng(0))
    photograph, preview, paint = examined(folder, snapshot)
    assert photograph.surround == "found" and preview.shape[1::-1] == snapshot.size
    assert np.abs(np.subtract(photograph.corners.points, truth.points)).max() <= 2
    assert (paint == photograph.corners.mask(snapshot.size)).all()
    assert straighten(paint, photograph.corners, (WIDTH, HEIGHT)).all()


def test_an_oval_on_white_within_a_frame_loses_both(folder):
    oval = np.hypot(2 * X / WIDTH - 1, 2 * Y / HEIGHT - 1) < 1
    pixels = np.pad(
        np.where(oval[..., None], painting(), 255), ((30, 30), (30, 30), (0, 0)), constant_values=40
    )
    photograph, _, paint = examined(folder, pixels)
    assert photograph.corners == Outline.of(Box(30, 30, WIDTH, HEIGHT))
    assert not paint[~np.pad(oval, 30)].any() and paint.sum() > 0.9 * oval.sum()


def test_a_crop_is_not_searched_for_a_frame(folder):
    (folder / "regions.csv").write_text("file,region,left,top,width,height\na.png,crop,5,5,270,300\n")
    frame = np.full((HEIGHT + 60, WIDTH + 60, 3), (190, 150, 70), np.uint8)
    frame[30:-30, 30:-30] = painting()
    photograph, _, paint = examined(folder, frame)
    assert (photograph.corners, photograph.surround) == (Outline.of(Box(5, 5, 270, 300)), "") and paint.all()
