import os

import numpy as np
import pytest
from PIL import Image

from pinxit.cache.stage import in_threads, running
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.ingest import open_collection, plan_ingest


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
    [problem] = ingested(folder).problems
    assert problem.startswith("a.png is a pipe")
