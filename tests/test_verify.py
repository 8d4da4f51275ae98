import json
import shutil
from dataclasses import replace
from importlib.metadata import version

import polars as pl
import pytest
from typer.testing import CliRunner

from made_collection import BY_BOTH, BY_MASTER
from pinxit.cli.main import app
from pinxit.errors import Failure
from pinxit.results import as_parquet, open_run
from pinxit.runs.environment import REQUIREMENTS
from pinxit.studying import verify_run
from studies import run_study
from unattended import toy_collection


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A run whose collection has since moved."""
    folder = tmp_path_factory.mktemp("verify")
    run_study(toy_collection(folder / "original"), folder / "results", folds=2)
    shutil.rmtree(folder / "results/cache")
    (folder / "original").rename(folder / "moved")
    return folder


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path / "copy")


def verify(folder):
    return CliRunner().invoke(app, ["verify", str(folder / "results"), "--collection", str(folder / "moved")])


def test_a_run_is_reproduced_from_photographs_that_have_moved_and_nothing_is_written(folder):
    (folder / "moved" / BY_BOTH).rename(folder / "moved/renamed.jpg")
    (folder / "moved/works.csv").unlink()
    before, run = sorted(folder.rglob("*")), open_run(folder / "results")
    said = verify(folder)
    assert said.exit_code == 0
    assert (
        f"is reproduced: every verdict is the same, and {run.scores['score'].count()} scores" in said.output
    )
    assert "is not as it was" not in said.output
    assert sorted(folder.rglob("*")) == before


def test_another_photograph_of_a_questioned_work_is_named(folder):
    shutil.copy(folder / "moved" / BY_BOTH, folder / "moved" / BY_MASTER)
    said = verify(folder)
    assert said.exit_code == 1
    assert f"The questioned photograph {BY_MASTER} has been replaced." in said.output


def test_a_region_or_an_interval_that_differs_is_named_with_what_could_explain_it(folder):
    run = open_run(folder / "results")
    scores = run.scores.with_columns(
        score=pl.col("score") - 0.1 * (pl.col("region") == "Master's part"),
        likelihood_ratio=pl.col("likelihood_ratio")
        * pl.when(file="images/master-01.jpg").then(2).otherwise(1),
        ci_low=pl.col("ci_low") - 0.1 * (pl.col("file") == BY_MASTER),
    )
    record = json.loads(run.store.read("run.json"))
    record["versions"]["numpy"], record["methods"]["toy"]["weights"] = "1.0", "other"
    record["environment"] = vars(replace(run.record.environment, processor="Z80", source="0", commit="abc"))
    run.store.write_all({"scores.parquet": as_parquet(scores), "run.json": json.dumps(record).encode()})
    found = verify_run(folder / "results", folder / "moved")
    weights, region, ratio, interval = found.faults
    assert weights == "The pretrained weights of toy are not those that the run used."
    assert region.startswith(f'"Master\'s part" in {BY_BOTH}, by toy, went from')
    assert ratio.startswith("The likelihood ratio of images/master-01.jpg, by toy, went from")
    assert interval.startswith(f"The interval of {BY_MASTER}, by toy, went from")
    assert found.circumstances == [
        "The code of pinxit is not that which made the run, which was at commit abc.",
        f"numpy was 1.0, and is {version('numpy')}.",
        f"The processor was Z80, and is {run.record.environment.processor}.",
    ]


def test_a_collection_that_is_gone_asks_where_it_is(published):
    with pytest.raises(Failure, match=r"does not exist.*give --collection"):
        verify_run(published / "results")


def test_a_run_pins_all_that_pinxit_needs_and_its_report_gives_the_steps(published):
    run = open_run(published / "results")
    pins = run.store.read(REQUIREMENTS).decode().splitlines()
    assert {f"{name}=={version(name)}" for name in ("numpy", "torchvision", "botocore")} <= set(pins)
    assert not [pin for pin in pins if pin.startswith(("pytest", "pinxit"))]
    page = run.store.read("report.html").decode()
    assert f"-r {run.store.address_of(REQUIREMENTS)}" in page
    assert f"pinxit verify {run.store.address} --collection" in page
