import json
import os
import signal
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from PIL import Image

from made_collection import ARTIST, BY_BOTH, BY_MASTER
from pinxit import progress
from pinxit.cli.bars import Bars
from pinxit.cli.launch import flowing
from pinxit.cli.main import main
from pinxit.runs.acceptance import accepted_run
from studies import pinxit, run_study


@pytest.fixture
def command(monkeypatch, capsys):
    """Run a command in this process, which knows the toy method. Gives its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pinxit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["run", "x", "--artsit", "y"]])
def test_help_and_a_mistyped_option_import_neither_torch_nor_prefect(arguments):
    done = pinxit(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == (0 if "--help" in arguments else 2)
    assert "typer" in imported
    assert not imported & {"torch", "prefect", "numpy"}


def test_check_trains_nothing_draws_a_sheet_and_says_when_no_verdict_can_be_reached(
    command, small_collection, tmp_path
):
    status, out, _ = command("check", small_collection, "--out", tmp_path / "out")
    assert status == 0
    assert "3 autograph works, 3 comparative works, 3 questioned works" in out
    assert 'nothing can be found "consistent". That needs at least 6 more such works' in out
    assert "no work can be found inconsistent: that needs at least 6 more autograph works" in out
    assert f"Workshop of {ARTIST} comparative workshop 3" in " ".join(out.split())
    assert Image.open(tmp_path / "out/check/contact-sheet-1.jpg").width > 800
    assert not (tmp_path / "out/cache/fit").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--artist", "Rubens"], "Rubens"),
        (["--set", "window-cnn.epoch=5"], 'Did you mean "window-cnn.epochs"?'),
        (["--method", "magic"], 'no method "magic"'),
        (["--out", "https://user:secret@example.org/x"], "Give a folder, or s3://"),
    ],
)
def test_bad_input_gets_one_plain_line_and_status_2(command, small_collection, tmp_path, arguments, cause):
    status, _, err = command("check", small_collection, "--out", tmp_path / "out", *arguments)
    assert status == 2
    assert cause in err.splitlines()[-1]
    assert "Traceback" not in err and "secret" not in err


def test_score_prints_rows_as_json_and_nothing_else(command, small_run, demo_paintings, tmp_path):
    status, out, _ = command(
        "score", small_run.results.address, demo_paintings / BY_MASTER, "--json", "--out", tmp_path
    )
    [row] = json.loads(out)
    assert (status, list(row), row["verdict"]) == (0, small_run.scores.columns, "consistent")
    assert len([*tmp_path.glob("scored/*/heatmaps/*.png")]) == 2


def test_a_report_is_written_for_one_work(command, small_run, tmp_path):
    status, _, _ = command(
        "report", small_run.results.address, "--work", BY_MASTER, "--out", tmp_path / "one.html"
    )
    page = (tmp_path / "one.html").read_text()
    assert status == 0 and ARTIST in page and "questioned-both" not in page


def test_accept_tells_what_differs_from_the_accepted_run_though_later_runs_saw_no_change(
    command, small_collection, tmp_path
):
    first = run_study(small_collection, out := tmp_path / "out")
    assert command("accept", out)[0] == 0
    (small_collection / BY_MASTER).replace(small_collection / "images/master-01.jpg")
    (small_collection / BY_MASTER).write_bytes((small_collection / BY_BOTH).read_bytes())
    assert [run_study(small_collection, out).record.changes.inputs != [] for _ in range(2)] == [True, False]
    assert "images/master-01.jpg) was replaced" in command("accept", out, "--dry-run")[1]
    assert accepted_run(str(out)).id == first.id


def test_ctrl_c_stays_ctrl_c_though_a_library_makes_its_own_error_of_it(monkeypatch):
    monkeypatch.setattr("pinxit.cli.launch.prefect_server", nullcontext)
    monkeypatch.setitem(sys.modules, "prefect", SimpleNamespace(tags=lambda *_: nullcontext()))
    with pytest.raises(KeyboardInterrupt), flowing("study"):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ValueError from None


def test_a_long_training_is_foreseen_within_the_first_fit(capsys):
    bars, clock = Bars(), [0.0]
    bars.bars.get_time = lambda: clock[0]
    bars.hear(progress.Begun("Training window-cnn", 113))
    clock[0] = 30
    bars.hear(progress.Training(0.04))
    assert "about 24 hours left. Fewer folds would be quicker: try --folds 5." in " ".join(
        capsys.readouterr().err.split()
    )
