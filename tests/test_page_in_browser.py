"""One `pinxit open`, on MinIO, used in Chromium as a curator would."""

import os
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from made_collection import ARTIST, BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.catalogue.regions import read_regions
from pinxit.results import open_run
from pinxit.storage.addresses import open_store
from servers import running, wait_for
from unattended import PINXIT, Api, chromium, environment, toy_collection

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def opened(minio, prefect_api, tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("open"), Path(os.environ["PREFECT_HOME"])
    local = open_store(toy_collection(folder / "poplars", works_a_side=2))
    local.write(
        "regions.csv", f"note,file,region,left,top,width,height\nhers,{BY_MASTER},Sky,0,0,200,100\n".encode()
    )
    minio.create_bucket(Bucket="opened")
    collection, out, log = open_store("s3://opened/poplars"), "s3://opened/results", folder / "open.log"
    for key in local.list():
        collection.copy(local, key, key)
    command = [PINXIT, "open", collection.address, "--out", out]
    with running(command, log, env=environment(PREFECT_HOME=home.parent)) as process:
        wait_for(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        password = Path(re.search(r"The password is in (.*)\.", log.read_text())[1]).read_text().strip()
        root = re.search(r"Open (http://127\.0\.0\.1:\d+/)", log.read_text())[1]
        with chromium() as page:
            page.goto(f"{root}#{password}")
            expect(page.get_by_text("Nothing stops a run")).to_be_visible()
            front = page.url
            yield SimpleNamespace(**locals())
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert "Traceback" not in log.read_text() and password not in log.read_text()


class Hand:
    """A pointer over one photograph, which goes by the photograph's own pixels."""

    def __init__(self, opened, file):
        self.page, self.file, self.collection = opened.page, file, opened.collection
        self.page.goto(opened.front)
        self.page.locator(".slide", has_text=file).click()
        expect(self.page.get_by_label("Region box")).to_be_enabled()
        self.size = [
            *map(int, re.search(r"(\d+) × (\d+) pixels", self.page.inner_text("#analysis")).groups())
        ]

    def at(self, x, y):
        # In one step, since the layer is replaced after each save.
        bounds = "document.querySelector('#picture .leaflet-image-layer')?.getBoundingClientRect().toJSON()"
        box = self.page.wait_for_function(f"() => {bounds}").json_value()
        return box["x"] + x * box["width"] / self.size[0], box["y"] + y * box["height"] / self.size[1]

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def click(self, *points, **options):
        for point in points:
            self.page.mouse.click(*self.at(*point), **options)

    def drag(self, start, end):
        start, end = self.at(*start), self.at(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def saved(self):
        """What a study would read."""
        self.press("Save")
        expect(self.page.locator("#saved")).to_have_text("Saved in regions.csv")
        return read_regions(self.collection.address_of("regions.csv"), [self.file])[self.file]


def near(outline, points):
    return sum(outline.points, ()) == pytest.approx(sum(points, ()), abs=2)


def test_she_draws_names_moves_deletes_and_undoes(opened):
    hand, keyboard = Hand(opened, BY_BOTH), opened.page.keyboard
    hand.press("Region box")
    hand.drag((200, 180), (40, 30))
    keyboard.type("<b>Joseph's</b> head\n")
    hand.drag((100, 100), (120, 110))  # the whole
    hand.drag((220, 190), (260, 230))  # a corner
    hand.press("Exclusion outline")
    hand.click((300, 300), (380, 300), (10, 10))
    keyboard.press("Backspace")
    hand.press("Fit")  # which is no corner
    hand.click((340, 380), (300, 300))
    hand.drag((340, 300), (340, 260))  # a new corner
    hand.click((380, 300), button="right")
    expect(opened.page.locator(".name").first).to_have_text("1 <b>Joseph's</b> head")
    opened.page.screenshot(path=opened.folder / "drawing.png")
    drawn = hand.saved()
    head = drawn.regions["<b>Joseph's</b> head"]
    assert head.is_box and near(head, [(60, 40), (260, 40), (260, 230), (60, 230)])
    assert near(drawn.excludes[0], [(300, 300), (340, 260), (340, 380)])

    hand.click((150, 150))
    keyboard.press("Delete")
    assert not hand.saved().regions
    keyboard.press("Control+z")
    hand.press("Undo")
    hand.press("Redo")
    assert hand.saved() == drawn


def test_she_corrects_the_outline_that_was_found_and_zooms_to_the_photographs_own_pixels(opened):
    hand = Hand(opened, BY_WORKSHOP)
    width, height = hand.size
    hand.press("Correct the outline that pinxit found")
    hand.drag((0, 0), (30, 20))
    hand.press("1:1")
    wait_for(lambda: hand.at(width, 0)[0] - hand.at(0, 0)[0] == pytest.approx(width, abs=1), 10)
    assert opened.page.locator("img.leaflet-tile-loaded[src*='photograph/0/']").count()
    assert near(hand.saved().crop, [(30, 20), (width, 0), (width, height), (0, height)])
    expect(opened.page.locator("#analysis")).to_have_attribute(
        "data-corners", re.compile(r"^\[\[(2[89]|3[012]), ")
    )


def test_a_colleagues_change_is_shown_beside_hers_and_neither_is_lost(opened):
    hand = Hand(opened, BY_MASTER)
    hand.press("Region box")
    hand.drag((100, 200), (300, 400))
    theirs = opened.collection.read("regions.csv").replace(b"Sky", b"Clouds")
    opened.collection.write("regions.csv", theirs)
    hand.press("Save")
    expect(opened.page.get_by_role("alert")).to_contain_text("changed meanwhile")
    assert opened.collection.read("regions.csv") == theirs
    assert [*hand.saved().regions] == ["Clouds", "Region 1"]
    assert f"hers,{BY_MASTER},Clouds".encode() in opened.collection.read("regions.csv")


def test_she_finds_a_work_and_a_run_of_the_flow_stops_resumes_and_opens_its_report(opened, prefect_api):
    page, api = opened.page, Api(prefect_api)
    page.goto(opened.front)
    page.get_by_label("Find a photograph").fill("AUTOGRAPH master-01")
    expect(page.locator(".slide:visible")).to_have_count(1)
    page.wait_for_function("() => document.querySelector('.slide:not([hidden]) img').naturalWidth")
    earlier = len(api.runs("attribute"))
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_role("row").filter(has_text="Tiling for toy")).to_be_visible()
    page.screenshot(path=opened.folder / "running.png")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped. The next run takes up")).to_be_visible()
    page.get_by_role("button", name="Run the study").click()
    expect(page).to_have_url(re.compile("/reports/"), timeout=180_000)
    page.reload()
    expect(page).to_have_title(re.compile(f"{ARTIST}: attribution"))
    assert page.url.endswith(open_run(opened.out).id)
    assert [run["state_name"] for run in api.runs("attribute")[earlier:]] == ["Crashed", "Completed"]
    page.go_back()
    expect(page.get_by_role("link", name="Open the latest report")).to_be_visible()
