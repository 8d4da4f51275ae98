"""An exported study. test_exports.py is about museums' exports."""

import zipfile

import pytest
from safetensors.numpy import load
from typer.testing import CliRunner

from made_collection import BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.cli.main import app
from pinxit.errors import BadInput
from pinxit.scoring import score

QUESTIONED = BY_BOTH, BY_MASTER, BY_WORKSHOP


@pytest.fixture(scope="module")
def study(small_run, tmp_path_factory):
    file = tmp_path_factory.mktemp("sent") / "study.zip"
    assert CliRunner().invoke(app, ["export", small_run.results.address, str(file)]).exit_code == 0
    return file


def test_it_gives_the_runs_own_scores_verdicts_and_parts(study, small_run, demo_paintings):
    scored = score(
        study, [demo_paintings / file for file in QUESTIONED], regions=demo_paintings / "regions.csv"
    )
    for table in ("scores", "parts", "survival"):
        ours, theirs = getattr(scored, table), getattr(small_run, table)
        columns = [name for name in ours.columns if name not in ("file", "work")]
        assert ours[columns].equals(theirs.filter(theirs["file"].is_in(QUESTIONED))[columns])


def test_a_photograph_of_a_reference_is_not_scored_by_a_model_that_saw_it(study, demo_paintings):
    row = score(study, demo_paintings / "images/master-03.jpg").scores.row(0, named=True)
    assert (row["score"], row["verdict"]) == (None, "inconclusive") and "shows or copies" in row["note"]


def test_it_holds_no_picture_no_questioned_work_and_no_address(study, small_run, demo_paintings):
    with zipfile.ZipFile(study) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    secrets = ["questioned-", "Anna", demo_paintings.parent.name, small_run.record.inputs[BY_BOTH]]
    assert not [secret for secret in secrets for data in files.values() if secret.encode() in data]
    arrays = {name for key, data in files.items() if key.endswith(".safetensors") for name in load(data)}
    assert arrays == {
        *("points", "codes", "slope", "centre", "descriptor"),
        *("sizes", "shares", "outputs", "differences", "embeddings"),
    }
    assert "images/master-03.jpg" in files["README.txt"].decode()


def test_a_damaged_or_oversized_one_is_refused_in_one_line(study, demo_paintings, tmp_path, monkeypatch):
    data, middle = study.read_bytes(), study.stat().st_size // 2
    (tmp_path / "cut.zip").write_bytes(data[:middle])
    (tmp_path / "flipped.zip").write_bytes(data[:middle] + bytes(200) + data[middle + 200 :])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("../escaped.txt", "")
    for name in ("cut", "flipped", "other", "absent"):
        with pytest.raises(BadInput, match=rf"^.*{name}.zip is missing or damaged.*$"):
            score(tmp_path / f"{name}.zip", demo_paintings / BY_MASTER)
    monkeypatch.setattr("pinxit.runs.export.MOST_BYTES", 1000)
    with pytest.raises(BadInput, match="over the limit"):
        score(study, demo_paintings / BY_MASTER)
