import csv
import json
from pathlib import Path

import polars as pl
import pytest

from pinxit.errors import BadInput
from pinxit.evidence.splits import folds
from pinxit.experiments.corroborate import regress_on, resplits
from pinxit.experiments.sweep import picked_without_each_fold, read_variants
from pinxit.settings.request import Request
from studies import pinxit


def test_the_leonardo_papers_table_gives_its_r_squared():
    line = regress_on([2, 1, 3, 3, 6, 0, 1], [0.82, 0.55, 0.80, 0.81, 0.93, 0.55, 0.64])
    assert round(line.r_squared, 2) == 0.81


def test_models_that_do_not_differ_give_no_regression():
    assert regress_on([1, 1, 1], [0.2, 0.5, 0.7]).r_squared is None


def test_resplits_fix_two_autograph_works_and_halve_the_comparatives():
    labels = {f"a{n}": True for n in range(14)} | {f"c{n}": False for n in range(65)}
    made = resplits(labels, 4, 0, group=frozenset(["c0"]))
    [fixed] = {frozenset(work for work in split.unseen if labels[work]) for split in made}
    assert len(fixed) == 2
    assert [len(split.unseen) for split in made] == [2 + 32 + 1] * 4
    assert len({split.unseen for split in made}) == 4
    assert all("c0" in split.unseen for split in made)


def test_picking_without_each_fold_gives_no_credit_for_luck():
    labels = dict.fromkeys("abcd", True)
    lucky = [
        pl.DataFrame({"work": list(labels), "autograph": True, "score": [1.0 * (w == right) for w in labels]})
        for right in labels
    ]
    assert picked_without_each_fold(lucky, folds(labels, None, 0)) == 0
    sound = lucky[0].with_columns(score=1.0)
    assert picked_without_each_fold([*lucky, sound], folds(labels, None, 0)) == 1


def test_a_sweep_defaults_to_the_papers_values_and_refuses_a_bad_one(small_collection):
    request = Request(collection=str(small_collection))
    setting, studies = read_variants(request, "slices-5.tile", [])
    assert (setting, [study.method("slices-5").tile for study in studies.values()]) == (
        "slices-5.tile",
        [*range(100, 651, 50)],
    )
    assert read_variants(request, "overlap", [])[0] == "window-cnn.overlap"
    with pytest.raises(BadInput, match="overlap must be"):
        read_variants(request, "overlap", ["0.5", "65"])


@pytest.mark.slow
def test_sweep_and_corroborate_write_their_tables_and_plots(small_collection, prefect_api, tmp_path):
    swept = pinxit("sweep", small_collection, "overlap", "--values", "0,0.25", "--out", tmp_path / "out")
    assert swept.returncode == 0, swept.stderr
    assert "flattered" in swept.stdout
    [folder] = (tmp_path / "out/sweeps").iterdir()
    assert [(row["value"], row["works"]) for row in rows(folder / "sweep.csv")] == [("0", "6"), ("0.25", "6")]
    assert (folder / "sweep.png").stat().st_size > 10_000

    corroborated = pinxit("corroborate", small_collection, "--models", "3", "--out", tmp_path / "out")
    assert corroborated.returncode == 0, corroborated.stderr
    [folder] = (tmp_path / "out/corroborations").iterdir()
    table = rows(folder / "corroboration.csv")
    assert len(table) == 3 * 3
    assert all((row["kept"] == "true") == (row["false_negatives"] == "0") for row in table)
    assert (
        len(json.loads((folder / "corroboration.json").read_text())["regressions"])
        == len([*folder.glob("*.png")])
        == 3
    )


def rows(path: Path):
    return list(csv.DictReader(path.read_text().splitlines()))
