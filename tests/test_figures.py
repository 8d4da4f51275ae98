import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from sklearn.metrics import roc_curve

from pinxit.drawing.colours import COLOURINGS
from pinxit.drawing.contact_sheet import Slide, contact_sheet
from pinxit.drawing.lettering import Font, legible, wrap, write
from pinxit.drawing.plots import corroboration_plot, sweep_plot
from pinxit.drawing.roc import Curve, roc_chart, roc_points
from pinxit.drawing.triptych import AREA_KEY, triptych
from pinxit.geometry import Box, Outline, shared_area, tile_grid
from pinxit.wording.caveat import CAVEAT

GREEN, MAGENTA = (0, 255, 0), (255, 0, 255)
LOW, HIGH = COLOURINGS["diverging"].table[[0, -1], :3]
AWKWARD = '_<b>Anna</b> & "Maria" $\\frac$ Cézanne Рублёв'


def opened(file):
    return Image.open(io.BytesIO(file))


def where(file, colour, within=0):
    """The bounds of the largest patch of a colour."""
    near = (np.abs(np.array(opened(file).convert("RGB"), int) - colour) <= within).all(axis=2)
    stats = cv2.connectedComponentsWithStats(near.astype(np.uint8))[2][1:]
    return stats[stats[:, 4].argmax(), :4]


def draw(size=(300, 200), scored=True, **options):
    boxes = tile_grid(size, 1 + min(size) // 2, 0.5)[: None if scored else 0]
    preview = np.full((*size[::-1], 3), GREEN, np.uint8)
    options = {"title": "T", "caption": "C", "regions": [], "colouring": "diverging", "panel": 480} | options
    return triptych(preview, Box(0, 0, *size), boxes, np.ones(len(boxes)), **options)


class Lettering(list):
    """Lines of text, with the box of each in `boxes`."""

    def __init__(self):
        self.boxes = []


@pytest.fixture
def lettering(monkeypatch):
    """Every line that is written, having checked that it falls within its picture."""
    drawn = Lettering()

    def spy(page, at, text, ink, font, align=0):
        box = Box(round(at[0] - align * font.width(text)), round(at[1]), font.width(text), font.height)
        assert box.within(Box(0, 0, *page.size)) == box, text
        drawn.append(text)
        drawn.boxes.append(box)
        write(page, at, text, ink, font, align)

    for module in ("triptych", "marks", "contact_sheet", "roc"):
        monkeypatch.setattr(f"pinxit.drawing.{module}.write", spy)
    return drawn


@pytest.mark.parametrize("frame", [Box(0, 0, 1500, 900), Box(600, 100, 700, 800), Box(100, 500, 1400, 400)])
def test_the_map_and_the_outline_line_up_with_a_marked_spot(frame):
    spot, photograph = Box(1000, 600, 200, 100), np.full((900, 1500, 3), GREEN, np.uint8)
    photograph[spot.slices] = MAGENTA
    boxes = tile_grid((1500, 900), 100, 0)
    marked = np.array([photograph[Box(*box).slices][..., 0].mean() / 255 for box in boxes])
    arguments = photograph[frame.slices][::2, ::2], frame, boxes, marked
    options = {"title": "", "caption": "", "colouring": "diverging", "panel": 480}

    file = triptych(*arguments, regions=[], **options)
    expected = np.subtract(spot, (*frame[:2], 0, 0)) * 480 / max(frame.size)
    for mark, ground in [(MAGENTA, GREEN), (HIGH, LOW)]:
        found = where(file, mark, 8) - (*where(file, ground)[:2], 0, 0)
        np.testing.assert_allclose(found, expected, atol=2.5)

    outlined = triptych(*arguments, regions=[(Outline.of(spot), "")], **options)
    inset = where(outlined, HIGH) - where(file, HIGH)
    np.testing.assert_allclose(inset, [2, 2, -3, -3], atol=1)


def test_unscored_parts_are_hatched_in_grey_and_take_no_colour():
    pixels = np.array(opened(draw(scored=False)))
    left, top, width, height = where(draw(), HIGH)
    heatmap = pixels[top : top + height, left : left + width]
    assert np.ptp(heatmap, axis=2).max() == 0
    assert heatmap.std() > 10


@pytest.mark.parametrize("size", [(256, 200), (1600, 90), (70, 1600), (1600, 1), (1, 1600)])
@pytest.mark.parametrize("colouring", COLOURINGS)
def test_any_shape_keeps_its_proportions_and_all_its_lettering_on_the_page(size, colouring, lettering):
    file = draw(size, title="A very long title " * 40, caption="x" * 500, colouring=colouring)
    np.testing.assert_allclose(where(file, GREEN)[2:], np.multiply(size, 480 / max(size)), atol=1)
    assert CAVEAT in " ".join(lettering)


def test_a_triptych_shows_its_words_as_typed_and_is_tagged_for_print(lettering):
    regions = [
        (Outline.of(Box(10, 10, 90, 90)), "Head"),
        (Outline.of(Box(900, 900, 9, 9)), "Outside the crop"),
    ]
    image = opened(draw(title=AWKWARD, caption="Score 0.61\nInconclusive", regions=regions, panel=1200))
    assert {AWKWARD, "Score 0.61", "Inconclusive", "1. Head"} <= set(lettering)
    assert "Not scored" in " ".join(lettering) and "Outside the crop" not in " ".join(lettering)
    assert image.text["Disclaimer"] == CAVEAT
    assert image.info["dpi"] == pytest.approx((300, 300), abs=5)


@pytest.mark.parametrize("size", [(300, 400), (400, 300), (900, 200)])
@pytest.mark.parametrize("count", [6, 60])
def test_labels_cover_no_paint_and_no_other_label(size, count, lettering):
    plain = draw(size, regions=[(Outline.of(Box(0, 0, 1, 1)), "Corner")])
    photograph = Box(*where(plain, GREEN))
    del lettering[:], lettering.boxes[:]
    draw(size, regions=[(Outline.of(Box(20 + n, 20 + n, 90, 90)), f"Head {n}: 0.96") for n in range(count)])
    assert "6. Head 5: 0.96" in lettering and (count == 6) == (" more" not in " ".join(lettering))
    assert not shared_area(np.array(lettering.boxes), photograph).any()
    assert not any(min(one.within(other).size) for one, other in combinations(lettering.boxes, 2))


def test_a_polygon_is_drawn_along_its_edges_and_an_area_in_dashes(lettering):
    triangle = Outline(((40, 40), (440, 40), (40, 280)))
    left, top, *_ = where(draw((480, 320)), GREEN)

    def marked(xs, ys, **options):
        pixels = np.array(opened(draw((480, 320), **options)))
        return (pixels[top + np.array(ys), left + np.array(xs)] != GREEN).any(axis=1).mean()

    slant = np.arange(440, 40, -5), np.arange(40, 280, 3)
    assert marked(*slant, regions=[(triangle, "")]) == 1
    assert marked([440], [280], regions=[(triangle, "")]) == 0
    assert AREA_KEY not in lettering
    assert 0.5 < marked(*slant, areas=[triangle]) < 0.9
    assert AREA_KEY in lettering


def test_both_charts_carry_a_warning(lettering):
    draw(warning="No better than chance.")
    roc_chart({"toy": Curve([0, 1], [0.7, 0.2], 0)}, "No better than chance.")
    assert lettering.count("No better than chance.") == 2 and lettering.count(CAVEAT) == 2


def test_text_that_no_font_can_show_gives_way_to_the_files_name():
    no_font = "\U00013460\U0001e4d0"  # a hieroglyph and a letter of Nag Mundari, both too new for the fonts
    assert legible(no_font, "images/wave.jpg") == "images/wave.jpg"
    assert legible("", f"a {no_font[0]}\0.jpg") == "a ??.jpg"
    assert legible("مريم العذراء", "images/mary.jpg") == "مريم العذراء"


def test_arabic_letters_are_joined():
    page = Image.new("L", (200, 60))
    write(page, (5, 0), "سسسس", "white", Font(40))
    assert cv2.connectedComponents(np.array(page))[0] == 2  # the paper, and one stroke


def test_the_roc_curve_is_scikit_learns_and_its_auc_is_the_one_given(lettering):
    labels, scores = np.arange(30) % 3 == 0, np.random.default_rng(0).integers(0, 9, 30)
    expected = roc_curve(labels, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_points(labels, scores).T, expected)
    roc_chart({"$\\frac$": Curve(labels, scores, 0.5749999)})
    assert "$\\frac$, AUC 0.57" in lettering


def test_studying_and_scoring_do_not_import_matplotlib():
    script = """
import sys, pinxit.scoring, pinxit.studying
from pinxit.drawing.roc import Curve, roc_chart
roc_chart({"toy": Curve([0, 1], [0.2, 0.7], 1)})
sys.exit("matplotlib" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@given(st.text("iW é\n", max_size=80), st.integers(20, 300), st.integers(1, 4))
def test_wrapped_text_fits_and_loses_nothing_without_saying_so(text, width, most):
    lines = wrap(text, Font(12), width, most)
    assert len(lines) <= most
    assert all(Font(12).width(line) <= width for line in lines)
    assert "…" in "".join(lines) or " ".join(lines).split() == text.split()


def test_a_contact_sheet_hatches_just_what_is_not_paint(lettering):
    thumbnail = np.full((100, 200, 3), GREEN, np.uint8)
    thumbnail[:, 150:] = MAGENTA
    paint = np.ones((100, 200), bool)
    whole = contact_sheet([Slide(thumbnail, paint, ["a.jpg"])])
    paint[:, :50] = False
    part = contact_sheet(
        [Slide(thumbnail, paint, ["a/" * 90 + "b.jpg"], [(Outline.of(Box(150, 0, 50, 50)), "Head")])]
    )
    left, top, width, height = where(whole, GREEN, 60)
    np.testing.assert_allclose(where(part, GREEN, 60), (left + width / 3, top, width * 2 / 3, height), atol=3)
    assert "Head" in lettering
    assert lettering[-1].endswith("b.jpg")


def test_a_contact_sheet_shows_every_card(lettering):
    shapes = [(1 + index * 3, 300 - index * 3) for index in range(100)]
    cards = [Slide(np.zeros((*shape, 3), np.uint8), np.ones(shape, bool), [str(shape)]) for shape in shapes]
    assert opened(contact_sheet(cards)).format == "JPEG"
    assert lettering[-100:] == [str(shape) for shape in shapes]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("plot", "arguments", "words"),
    [
        (sweep_plot, ["$\\frac$", ["$\\x$", "2"], [0.6, 0.9], [0.4, 0.7], [0.8, 1], 0.5], "$\\x$"),
        (
            corroboration_plot,
            [[0, 2], [0.5, 0.8], [1, 0], 0.1, 0.5, 0.81, "$\\x$"],
            "Least squares, R² = 0.81",
        ),
        (corroboration_plot, [[0, 0], [0.5, 0.8], [1, 1], np.nan, np.nan, np.nan, AWKWARD], AWKWARD),
    ],
)
def test_a_plot_shows_the_caveat_and_its_words_as_typed(plot, arguments, words, monkeypatch):
    figures, render = [], Figure.draw
    monkeypatch.setattr(Figure, "draw", lambda self, renderer: figures.append(self) or render(self, renderer))
    assert opened(plot(*arguments)).format == "PNG"
    assert {CAVEAT, words} <= {text.get_text() for text in figures[-1].findobj(Text)}


def test_threads_draw_the_same_files_as_one_does():
    def both(index):
        return draw(title=f"لوحة {index}"), roc_chart({f"Method {index}": Curve([0, 1], [0.2, 0.7], 1)})

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, [0, 1] * 3)) == [both(0), both(1)] * 3
