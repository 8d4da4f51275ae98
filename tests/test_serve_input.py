import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pinxit.deployments.plan import served_studies
from pinxit.flows.page import text
from typer.testing import CliRunner

from pinxit.cli.main import app
from pinxit.errors import BadInput
from pinxit.settings.request import Request


@given(st.text("\\`*_{}[]<>()#+-.!|~&;:/@\"' \nw1é", min_size=1).filter(str.strip))
def test_any_words_stay_words_in_a_table_cell(words):
    page = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(f"| a |\n|---|\n| {text(words)} |")
    )
    cell = page.partition("<td>")[2].rpartition("</td>")[0].replace("<!---->", "")
    assert "<" not in cell
    assert html.unescape(cell) == " ".join(words.split())


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PINXIT_RESULTS", str(tmp_path / "results"))
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "study.toml").write_text('artist = "Hals"\nmethods = ["toy"]')
    return tmp_path


def test_each_study_has_results_of_its_own_and_study_toml_is_not_frozen(folders):
    served = served_studies([Request(collection=str(folders / name)) for name in "ab"])
    assert [(each.name, each.request.out) for each in served] == [
        (name, str(folders / "results" / name)) for name in ("a-hals", "b-hals")
    ]
    assert served[0].request.methods == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serve a a", 'both be called "a-hals"'),
        ("serve a --set folds=1", "Setting folds"),
        ("serve a --timezone Mars/Olympus", "no time zone"),
        ("serve a --webhook hush-hush", "The webhook is not"),
        ("serve --artist Hals", "Name its collection"),
        ("deploy a --pool museum", "Set PREFECT_API_URL"),
        ("regress a", "holds no finished run"),
        ("run a", "holds no photographs"),
    ],
)
def test_bad_input_is_refused_before_any_server_starts(folders, arguments, cause):
    error = CliRunner().invoke(app, arguments.split()).exception
    assert isinstance(error, BadInput)
    assert cause in str(error) and "hush" not in str(error)
    assert not (folders / "home").exists()
