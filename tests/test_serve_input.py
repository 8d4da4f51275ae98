import asyncio
import html
import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pinxit.deployments.forms import KEYLESS
from pinxit.deployments.home import Home
from pinxit.deployments.plan import served_studies
from pinxit.deployments.retrying import RetryWhenBusy
from pinxit.deployments.server import prefect_server, refusal
from pinxit.deployments.starting import detached
from pinxit.flows.markdown import text
from pinxit.flows.typed import one_a_line, photograph_addresses
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from typer.testing import CliRunner

from pinxit.cli.main import app
from pinxit.errors import BadInput, Failure
from pinxit.settings.request import Request
from pinxit.settings.study import read_study


@given(st.text("\\`*_{}[]<>()#+-.!|~&;:/@\"' \nw1é", min_size=1).filter(str.strip))
def test_any_words_stay_words_in_a_table_cell(words):
    page = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(f"| a |\n|---|\n| {text(words)} |")
    )
    cell = page.partition("<td>")[2].rpartition("</td>")[0].replace("<!---->", "").replace("\u200b", "")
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


def test_photographs_are_taken_as_typed_and_a_name_that_is_not_plain_is_explained(folders):
    for key in ("images/second.jpg", "images/Cézanne.tif", "new/twice.jpg", "old/twice.jpg"):
        (folders / "a" / key).parent.mkdir(exist_ok=True)
        (folders / "a" / key).touch()
    study = read_study(Request(collection="a"))
    typed = one_a_line(
        ["second.jpg\r\n ce\u0301zanne.TIF", None, "", "“.\\new\\twice.jpg”", "old/", '"/x/a b.jpg"']
    )
    inside = ["images/second.jpg", "images/Cézanne.tif", "new/twice.jpg", "old"]
    assert photograph_addresses(typed, study) == [
        *(f"{study.collection}/{key}" for key in inside),
        "/x/a b.jpg",
    ]
    with pytest.raises(BadInput) as caught:
        photograph_addresses(["twice.jpg", "secnd.jpg", "../b/study.toml"], study)
    twice, slip, outside = caught.value.args
    assert "new/twice.jpg or old/twice.jpg" in twice
    assert 'Did you mean "second.jpg"?' in slip and "is not in the collection" in outside


@pytest.mark.parametrize(
    ("typed", "holds_a_key"),
    [
        ("s3://key:se/cr+et@museum/a.jpg", True),
        (' "S3://key@museum"', True),
        ("s3:/key:/secret@museum", True),
        ("https://museum.example/a.jpg?Signature=secret", True),
        ("s3://museum/a@2x: detail.jpg\ns3://museum\nC:\\a@2x.jpg", False),
    ],
)
def test_a_form_refuses_an_address_that_holds_a_key(typed, holds_a_key):
    assert bool(re.search(KEYLESS["if"]["pattern"], typed)) == holds_a_key


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (429, Failure, "busy"),
        (502, Failure, "down"),
        (401, BadInput, "refused"),
        (404, BadInput, "not Prefect's"),
    ],
)
def test_a_proxys_answer_is_not_taken_for_a_wrong_address(status, kind, cause):
    error = refusal("http://me:hush@127.0.0.1/api", status)
    assert isinstance(error, kind) and cause in str(error) and "hush" not in str(error)


def test_a_proxy_of_an_unknown_kind_is_named(folders, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks4://me:hush@127.0.0.1:1")
    with (
        pytest.raises(BadInput, match=r"^all_proxy is not an http:// or socks5:// address"),
        prefect_server(),
    ):
        pass


def test_the_password_lasts_is_never_empty_and_is_closed_to_others_again(folders):
    first = (home := Home.of_user()).password()
    home.folder.chmod(0o755)
    home.password_file.chmod(0o644)
    assert Home.of_user().password() == first
    assert [path.stat().st_mode & 0o077 for path in (home.folder, home.password_file)] == [0, 0]
    home.password_file.write_text("\n")
    assert len(home.password()) == len(first) > 32 and home.password() != first


def test_on_windows_the_server_gets_a_process_group_and_a_console_of_its_own():
    assert detached("win32") == {"creationflags": 0x08000200}


def test_a_request_that_meets_a_locked_database_is_put_again_whole():
    statuses = [503, 503, 201]

    async def app(scope, receive, send):
        await Response(await HttpRequest(scope, receive).body(), statuses.pop(0))(scope, receive, send)

    client = httpx.AsyncClient(transport=httpx.ASGITransport(RetryWhenBusy(app)))
    answer = asyncio.run(client.post("http://127.0.0.1/", content=b"form"))
    assert (answer.status_code, answer.content) == (201, b"form")
