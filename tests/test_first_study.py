"""docs/first-study.md, followed on simulated paintings with the toy method."""

import re
import shlex
from pathlib import Path

import pytest
from openpyxl import Workbook
from PIL import Image
from typer.testing import CliRunner

from pinxit.cli.main import app
from pinxit.demo.painter import paint
from pinxit.results import open_run
from pinxit.storage.addresses import open_store

PAGE = (Path(__file__).parents[1] / "docs" / "first-study.md").read_text()
FILES = {"toml": "study.toml", "csv": "regions.csv"}
MORE = [("images/meadow.jpg", "Raphael", "Madonna of the Meadow")]  # a side needs two works


def gather(folder):
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in re.findall(r"^\| (?:file|images).*", PAGE, re.M)
    ] + MORE
    (folder / "images").mkdir(parents=True)
    workbook = Workbook()
    for seed, (file, artist, title) in enumerate(rows):
        workbook.active.append([file, artist, title])
        if seed:
            hand = "master" if artist in ("Raphael", "") else "workshop"
            Image.fromarray(paint(seed, hand, (400, 440))).save(folder / file)
    workbook.save(folder / "works.xlsx")


@pytest.mark.slow
def test_each_step_of_a_first_study_works_as_written(tmp_path, minio, prefect_api, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gather(madonnas := tmp_path / "madonnas")
    Image.fromarray(paint(9, "master", (400, 440))).save(tmp_path / "new-arrival.jpg")
    minio.create_bucket(Bucket="museum")
    for kind, block in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE):
        if kind in FILES:
            (madonnas / FILES[kind]).write_text(block + 'methods = ["toy"]\n' * (kind == "toml"))
        elif kind == "python":
            exec(block, {})
        else:
            for key in open_store(madonnas).list() if "s3://" in block else ():
                open_store("s3://museum/madonnas").copy(open_store(madonnas), key, key)
            for line in block.splitlines():
                # The first two never end, and the real methods take minutes. All have tests of their own.
                if not re.match("pinxit (open|serve|.* --method)", line):
                    done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                    assert done.exit_code == 0, line + done.output

    here, there = open_run(tmp_path / "results"), open_run("s3://museum/results")
    assert here.scores.filter(role="questioned")["region"].to_list() == ["", "Joseph's head"]
    assert there.scores.equals(here.scores)
    assert there.results.read("accepted.json") == there.results.read("latest.json")
    assert "Joseph" in (tmp_path / "report-madonna-della-rosa.html").read_text()
    assert len([*tmp_path.glob("results/scored/*/scores.csv")]) == 1
