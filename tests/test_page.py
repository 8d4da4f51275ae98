"""What the page of `pinxit open` answers, with no browser."""

import html
import io
import shutil
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageOps
from starlette.testclient import TestClient

from made_collection import BY_BOTH, BY_MASTER
from pinxit.page.access import guarded
from pinxit.page.checking import Checker
from pinxit.page.routes import Page
from pinxit.photographs.decode import decode_to_disk
from pinxit.settings.request import Request
from pinxit.storage.addresses import open_store
from servers import wait_for
from studies import AWKWARD_TITLE, edit_catalogue
from unattended import toy_collection

PASSWORD = "pinxit:hush"
BOX = [[10, 20], [110, 20], [110, 220], [10, 220]]
HEADER = "file,region,left,top,width,height,note\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    collection = toy_collection(folder / "collection", works_a_side=2)
    edit_catalogue(collection, {BY_BOTH: {"title": AWKWARD_TITLE}})
    (collection / "regions.csv").write_text(f"{HEADER}{BY_BOTH},Sky,0,0,200,100,cleaned\n")
    shutil.copytree(collection, folder / "original")
    request = Request(collection=str(collection), out=str(folder / "results"))
    with closing(Page(Checker(request), [sys.executable, "-c", "raise SystemExit(3)"])) as page:
        site = guarded(page.app, PASSWORD, "study")
        browser = TestClient(site, "http://127.0.0.1:4201")
        browser.base_url = browser.post("/", data={"password": PASSWORD}).url
        yield SimpleNamespace(**locals(), regions=collection / "regions.csv")


@pytest.fixture
def opened(shared):
    """The collection is put back as it was after each test."""
    checked(shared)
    yield shared
    original, collection = open_store(shared.folder / "original"), open_store(shared.collection)
    for key in collection.list().keys() - original.list().keys():
        collection.delete(key)
    for key in original.list():
        if not collection.holds(key, original.read(key)) or key == "regions.csv":
            collection.copy(original, key, key)
    shared.page.saver.unwritten.clear()


def checked(opened):
    """The collection's page, once the check has ended."""
    opened.browser.get("")
    wait_for(lambda: not opened.page.checker.overview.is_checking)
    return opened.browser.get("").text


def outlines(opened, file=BY_BOTH):
    return opened.browser.get("photograph/outlines", params={"file": file}).json()


def save(opened, drawing, *more, file=BY_BOTH):
    sent = drawing | {"shapes": [*drawing["shapes"], *({"name": name, "points": at} for name, at in more)]}
    return opened.browser.put("photograph/outlines", params={"file": file}, json=sent)


def test_nothing_is_shown_or_done_without_the_password_or_for_another_site(opened):
    stranger = TestClient(opened.site, str(opened.browser.base_url))
    for password in ("", "pinxit:", "é", PASSWORD * 100):
        assert stranger.post("http://127.0.0.1:4201/", data={"password": password}).status_code == 401
    for route in opened.page.app.routes:
        for method in route.methods:
            assert stranger.request(method, route.path).status_code == 401
            for headers in ({"Origin": "http://127.0.0.1:9"}, {"Origin": "null"}, {"Host": "other.example"}):
                assert opened.browser.request(method, route.path, headers=headers).status_code == 403
    assert "Poplars" not in stranger.get("http://127.0.0.1:4201/").text
    [cookie] = opened.browser.cookies.jar
    assert len(cookie.path) > 16 and "hush" not in cookie.value


def test_only_the_collections_photographs_are_ever_read(opened):
    shutil.copy(opened.collection / BY_MASTER, outside := opened.folder / "private.jpg")
    (opened.collection / "link.jpg").symlink_to(outside)
    assert "leads outside the collection" in checked(opened)
    (opened.collection / BY_MASTER).unlink()
    (opened.collection / BY_MASTER).symlink_to(outside)
    for file in (BY_MASTER, "../private.jpg", str(outside), "link.jpg", "works.csv", ""):
        for part in ("/thumbnail", "/0/0/0", "/outlines", ""):
            assert opened.browser.get(f"photograph{part}", params={"file": file}).status_code == 404
    assert opened.browser.get("reports/%2E%2E").status_code == 404
    (opened.collection / BY_MASTER).unlink()


def test_the_collection_shows_roles_readings_and_every_problem_and_users_text_stays_text(opened):
    page = checked(opened)
    assert page.count('class="slide"') == 7 and "Nothing stops a run" in page
    assert "Questioned (3)" in page and "Master of the Poplars → <b>autograph</b>" in page
    assert "<b>Anna" not in page and AWKWARD_TITLE in html.unescape(page)
    assert all(sentence in html.unescape(page) for sentence in opened.page.checker.overview.checked.reach)

    (opened.collection / "cut.jpg").write_bytes((opened.collection / BY_MASTER).read_bytes()[:3000])
    edit_catalogue(opened.collection, {BY_MASTER: {"use": "skip"}}, [{"file": "absent.jpg"}])
    page = checked(opened)
    assert "2 problems that would stop a run" in page and "cut.jpg is damaged" in page
    assert "Not in the study (1)" in page and 'class="main" disabled' in page
    assert "is damaged" in outlines(opened, "cut.jpg")["problems"][0]


def test_saving_changes_only_its_own_rows_and_nothing_else_in_the_collection(opened):
    drawing, before = outlines(opened), open_store(opened.collection).list()
    with opened.regions.open("a") as file:  # meanwhile, but to another photograph
        file.write(theirs := f"{BY_MASTER},Tree,1,1,50,50,theirs\n")
    drawing["shapes"][0]["name"] = "Clouds"
    assert save(opened, drawing, ("exclude", BOX)).status_code == 200
    mine = f"{BY_BOTH},Clouds,0,0,200,100,cleaned\n{BY_BOTH},exclude,10,20,100,200,\n"
    assert opened.regions.read_text() == HEADER + mine + theirs
    assert "1 region, 1 exclusion" in checked(opened)
    after = open_store(opened.collection).list()
    assert [key for key in before | after if before.get(key) != after.get(key)] == ["regions.csv"]
    veil = Image.open(io.BytesIO(opened.browser.get("photograph/veil", params={"file": BY_BOTH}).content))
    assert [veil.getpixel(point)[3] > 0 for point in ((60, 120), (200, 120))] == [True, False]


def test_a_change_made_meanwhile_to_the_same_photograph_is_not_overwritten(opened):
    drawing = outlines(opened)
    opened.regions.write_text(theirs := opened.regions.read_text().replace("cleaned", "relined"))
    answer = save(opened, drawing, ("Head", BOX))
    assert (answer.status_code, opened.regions.read_text()) == (409, theirs)
    assert save(opened, answer.json(), ("Head", BOX)).status_code == 200
    assert "relined" in opened.regions.read_text()


def test_a_drawing_that_would_stop_a_study_is_refused_in_words(opened):
    before = opened.regions.read_bytes()
    for name, points, words in [
        ("sky", BOX, "already has"),
        ("", BOX, "has no name"),
        ("exlude", BOX, 'Did you mean "exclude"'),
        ("=1+1", BOX, "formula"),
        ("Knot", [BOX[i] for i in (0, 2, 1, 3)], "crosses itself"),
        ("Far", [[0, 0], [9000, 0], [0, 50]], "runs off"),
    ]:
        [problem] = save(opened, outlines(opened), (name, points)).json()["problems"]
        assert problem.startswith("Outline 2") and words in problem
    assert opened.regions.read_bytes() == before


def test_in_a_read_only_collection_the_drawings_gather_in_a_download(opened):
    before = opened.regions.read_text()
    opened.regions.chmod(0o444)
    for file in (BY_BOTH, BY_MASTER):
        assert (
            "read-only" in save(opened, outlines(opened, file), ("Head", BOX), file=file).json()["unwritten"]
        )
    assert opened.regions.read_text() == before
    assert "2 photographs is not yet in the collection" in checked(opened)
    download = opened.browser.get("regions.csv").text
    assert download == before + "".join(f"{file},Head,10,20,100,200,\n" for file in (BY_BOTH, BY_MASTER))
    opened.regions.chmod(0o644)
    opened.regions.write_text(before.replace("Sky", "Clouds"))  # a colleague's change is in the next one
    download = opened.browser.get("regions.csv").text
    assert download.count("Head") == 2 and "Clouds" in download
    open_store(opened.collection).write("regions.csv", download.encode())
    assert "not yet in the collection" not in checked(opened)


def test_a_tile_shows_the_photographs_own_pixels(opened):
    whole = Image.open(opened.collection / BY_BOTH)
    for level, picture in enumerate([whole, whole.reduce(2)]):
        tile = opened.browser.get(f"photograph/{level}/0/0", params={"file": BY_BOTH}).content
        shown, wanted = (np.array(each, int)[:200, :200] for each in (Image.open(io.BytesIO(tile)), picture))
        assert np.abs(shown - wanted).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_drawn_on_upright(tmp_path, orientation):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8))
    picture.save(path := tmp_path / "a.tif", tiffinfo={274: orientation})
    with path.open("rb") as file:
        assert np.array_equal(decode_to_disk(path, "a.tif"), ImageOps.exif_transpose(Image.open(file)))


def test_a_run_that_dies_is_told_of(opened):
    opened.browser.post("run")
    wait_for(lambda: "ended early, with status 3" in opened.browser.get("status").text, 30)


def test_other_commands_do_not_import_the_page():
    code = "import sys, pinxit.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pinxit.page", "starlette", "uvicorn", "numpy"}.intersection(modules)
