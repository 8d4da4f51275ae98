import io
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from pinxit.drawing.colours import COLOURINGS, level
from reported_study import AWKWARD_REGION, CROP, EXCLUDED, SECOND_PHOTOGRAPH, second_run
from studies import AWKWARD_TITLE

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
expect.set_options(timeout=60_000)  # a busy machine can take many seconds to paint the maps


@pytest.fixture(scope="module")
def run(demo_paintings, small_run, tmp_path_factory):
    return second_run(demo_paintings, small_run, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def opened(run):
    """Opens the report from its file. On closing, it has logged nothing and asked for nothing."""
    address = Path(run.store.address_of("report.html")).as_uri()

    @contextmanager
    def open_report(width=1200, **options):
        with browser.new_page(viewport={"width": width, "height": 900}, **options) as page:
            faults = []
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
            page.goto(address)
            if options.get("java_script_enabled", True):
                expect(page.locator(".controls").last).to_be_visible()
            yield page
            assert faults == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield open_report


@pytest.fixture(scope="module")
def page(opened):
    with opened() as page:
        yield page


@pytest.fixture
def chapter(page):
    """That of the cropped photograph, with its controls as they start."""
    chapter = page.locator(".chapter", has_text=SECOND_PHOTOGRAPH)
    chapter.locator("form").evaluate("form => { form.reset(); form.dispatchEvent(new Event('input')) }")
    chapter.get_by_role("button", name="Whole").click()
    chapter.locator(".panes").scroll_into_view_if_needed()
    return chapter


def in_parquet(run, method, x, y):
    across = pl.col("left") <= x, x < pl.col("left") + pl.col("width")
    down = pl.col("top") <= y, y < pl.col("top") + pl.col("height")
    return run.patches.filter(*across, *down, file=SECOND_PHOTOGRAPH, method=method)["probability"]


def predictions(chapter):
    value, x, y = re.fullmatch(r"(.*) at (\d+), (\d+)", chapter.locator("output").inner_text()).groups()
    return None if value == "Not scored" else float(value), int(x), int(y)


def on_screen(chapter, x, y, pane=1):
    """Where a pixel of the photograph is displayed, going by the picture itself."""
    box = chapter.locator(".pane img").nth(pane).bounding_box()
    left, top, width, height = CROP
    return box["x"] + (x + 0.5 - left) / width * box["width"], box["y"] + (y + 0.5 - top) / height * box[
        "height"
    ]


def views(chapter):
    """Left, top and zoom of each of the two pictures."""
    return chapter.locator(".pane").evaluate_all("""panes => panes.map(pane => {
        const [outer, inner] = [pane, pane.querySelector("img")].map(each => each.getBoundingClientRect());
        return [outer.x - inner.x, outer.y - inner.y, inner.width].map(px => +(px / outer.width).toFixed(2));
    })""")


def screenshot(part):
    return np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("RGB"), float)


@pytest.mark.parametrize("method", ["toy", "overlapping"])
def test_the_value_under_the_pointer_is_that_of_patches_parquet(run, page, chapter, method):
    chapter.get_by_label("Method").select_option(method)
    rng, layers = np.random.default_rng(0), set()
    edge = run.patches.filter(file=SECOND_PHOTOGRAPH, method=method).row(40, named=True)
    points = [(edge["left"] - step, edge["top"] - step) for step in (0, 1)] + [(355, 255)]
    points += rng.integers((40, 30), (520, 390), (8, 2)).tolist()
    for number, (x, y) in enumerate([*points, (280, 210), (250, 190), (310, 180)]):
        if number == len(points):
            chapter.get_by_label("Zoom in").click(click_count=3)
        page.mouse.move(*on_screen(chapter, x, y, pane=number % 2))
        covering = in_parquet(run, method, x, y)
        layers.add(len(covering))
        assert predictions(chapter) == (pytest.approx(covering.mean(), abs=0.00051), x, y)
    assert 0 in layers
    assert (max(layers) > 1) == (method == "overlapping")


def test_zooming_and_panning_keep_the_photograph_and_the_map_in_step(page, chapter):
    assert views(chapter) == [[0, 0, 1]] * 2
    x, y = on_screen(chapter, 280, 210, pane=0)
    page.mouse.dblclick(x, y)
    assert views(chapter) == [[0.5, 0.38, 2]] * 2
    page.mouse.down()
    page.mouse.move(x + 60, y + 40, steps=2)
    page.mouse.up()
    first, second = views(chapter)
    assert first == second
    assert first[0] < 0.5
    assert predictions(chapter)[1:] == (280, 210)  # the paint stays under the hand that drags it
    page.mouse.wheel(0, -100)
    page.wait_for_function(
        "width => document.querySelector('.zoomed .sheet').style.width != width", arg="200%"
    )
    assert views(chapter)[1][2] > 2


def test_every_control_works_by_keyboard(run, page, chapter):
    chapter.get_by_label("Method").focus()
    for key in ["ArrowDown", "Tab", "End", "Tab", "End", "Enter", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(chapter.locator(".label").last).to_have_text("Map, by overlapping", use_inner_text=True)
    expect(chapter.locator(".ramp:visible")).to_contain_text("0.35")
    expect(chapter.locator("canvas")).to_have_css("opacity", "1")
    assert views(chapter)[1][2] == 1.5

    for key in ["Tab", "Tab", "+", "ArrowRight"]:
        page.keyboard.press(key)
    before, (_, x, y) = views(chapter), predictions(chapter)
    page.keyboard.press("Shift+ArrowLeft")
    value, moved_x, moved_y = predictions(chapter)
    assert (moved_x < x, moved_y) == (True, y)
    assert value == pytest.approx(in_parquet(run, "overlapping", moved_x, y).mean(), abs=0.00051)
    assert views(chapter)[1][0] < before[1][0]
    page.keyboard.press("0")
    assert views(chapter) == [[0, 0, 1]] * 2


@pytest.mark.parametrize("colouring", ["diverging", "four-colour"])
def test_the_map_has_the_colours_of_the_files_and_hatches_what_is_unscored(run, chapter, colouring):
    chapter.get_by_label("Colours").select_option(colouring)
    chapter.get_by_label("Opacity").fill("100")
    shot = screenshot(chapter.locator(".pane").last)

    def seen(x, y):
        return round((y - CROP[1]) / CROP[3] * len(shot)), round((x - CROP[0]) / CROP[2] * shot.shape[1])

    for patch in run.patches.filter(pl.col("top") < 120, file=SECOND_PHOTOGRAPH, method="toy").to_dicts():
        expected = COLOURINGS[colouring].table[level(np.array(patch["probability"])), :3]
        assert shot[seen(patch["left"] + 20, patch["top"] + 20)] == pytest.approx(expected, abs=4)
    row, column = seen(*EXCLUDED[:2])
    unscored = shot[row : row + 40, column : column + 40]
    assert np.ptp(unscored, axis=2).max() == 0
    assert unscored.std() > 20


def test_a_region_is_outlined_where_it_lies_with_the_chosen_methods_score(run, chapter):
    box = chapter.locator(".pane .region").last.evaluate("each => each.getBoundingClientRect().toJSON()")
    assert (box["x"], box["y"]) == pytest.approx(on_screen(chapter, 60, 200), abs=1.5)
    for method, score in run.scores.filter(region=AWKWARD_REGION)["method", "score"].rows():
        chapter.get_by_label("Method").select_option(method)
        expect(chapter.locator(".pins li")).to_have_text(
            f"1 {AWKWARD_REGION} {score:.2f}", use_inner_text=True
        )


def test_a_region_keeps_its_label_while_any_of_it_is_in_view(page, chapter):
    pin, pane = chapter.locator(".pane .pin").last, chapter.locator(".pane").last
    for x, y, is_in_view in [(200, 300, True), (480, 60, False)]:
        chapter.get_by_role("button", name="Whole").click()
        for _ in range(2):
            page.mouse.dblclick(*on_screen(chapter, x, y))
        assert pin.is_visible() == is_in_view
        inner, outer = (
            each.evaluate("each => each.getBoundingClientRect().toJSON()") for each in (pin, pane)
        )
        assert outer["left"] - 1 <= inner["left"] and outer["top"] - 1 <= inner["top"]


@pytest.mark.slow
def test_zooming_a_map_does_not_shrink_the_printed_page(opened):
    def pages():
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))

    with opened() as page:
        before = pages()
        page.locator(".chapter", has_text=SECOND_PHOTOGRAPH).get_by_label("Zoom in").click(click_count=5)
        assert pages() == before


def test_a_title_shows_as_typed(page):
    expect(page.get_by_role("heading", name=AWKWARD_TITLE, exact=True)).to_have_count(4)
    expect(page.locator(".plate").get_by_alt_text(AWKWARD_TITLE, exact=True)).to_have_count(2)
    expect(page.locator("cite b")).to_have_count(0)


def test_the_page_forbids_itself_every_outside_request(page):
    policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';")
    assert re.search(r"img-src data:;.* script-src 'sha256-[^ ]*';", policy)
    assert not re.search(r"(?:src|href)=\"(?!#|data:)|url\(|https?://", page.content())


def test_without_scripts_the_verdicts_a_map_and_its_legend_still_show(opened):
    with opened(java_script_enabled=False) as page:
        for part in (".verdict", ".ramp", ".unscored", ".standing svg"):
            expect(page.locator(part).first).to_be_visible()
        expect(page.locator(".controls:visible")).to_have_count(0)
        still = screenshot(page.locator(".chapter", has_text=SECOND_PHOTOGRAPH).locator(".pane").last)
    redness, middle = still[..., 0] - still[..., 2], still.shape[1] // 2
    assert redness[:, :middle].mean() > 15  # the master painted the left half
    assert redness[:, middle:].mean() < -15


def test_on_a_phone_nothing_runs_off_the_side_and_two_fingers_zoom(opened):
    with opened(width=360, has_touch=True, is_mobile=True) as page:
        page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        chapter = page.locator(".chapter", has_text=SECOND_PHOTOGRAPH)
        chapter.locator(".pane").last.tap()
        assert predictions(chapter)[1:] == pytest.approx((280, 210), abs=2)
        (x, y), fingers = on_screen(chapter, 280, 210), page.context.new_cdp_session(page)
        for kind, spread in [("touchStart", 30), ("touchMove", 60), ("touchMove", 90)]:
            points = [{"x": x + side * spread, "y": y} for side in (-1, 1)]
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        assert [zoom for *_, zoom in views(chapter)] == [3, 3]


def test_in_print_the_controls_go_and_the_maps_and_folded_findings_stay(opened):
    with opened() as page:
        assert page.pdf(format="A4").startswith(b"%PDF")
        page.emulate_media(media="print")
        expect(page.locator(".controls:visible, nav:visible, details:not(.unprinted, [open])")).to_have_count(
            0
        )
        expect(page.locator(".card details li").first).to_be_visible()  # a second method's grounds
        expect(page.locator("canvas:visible")).to_have_count(page.locator(".chapter").count())
