import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image, ImageDraw

from pinxit.drawing.colours import COLOURINGS
from pinxit.drawing.contact_sheet import Slide, contact_sheet
from pinxit.drawing.marks import font, wrap
from pinxit.drawing.plots import corroboration_plot, roc_plot, sweep_plot
from pinxit.drawing.triptych import triptych
from pinxit.geometry import Box, Outline, tile_grid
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


@pytest.fixture
def lettering(monkeypatch):
    """Every piece of text that Pillow draws, having checked that it falls within its picture."""
    drawn, text = [], ImageDraw.ImageDraw.text

    def spy(self, place, words, fill, font, anchor=None):
        left, top, right, bottom = self.textbbox(place, words, font, anchor)
        assert min(left, top) >= 0 and right <= self.im.size[0] and bottom <= self.im.size[1], words
        drawn.append(words)
        text(self, place, words, fill, font, anchor)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", spy)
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
    assert {AWKWARD, "Score 0.61", "Inconclusive", "Head", "Not scored"} <= set(lettering)
    assert "Outside the crop" not in lettering
    assert image.text["Disclaimer"] == CAVEAT
    assert image.info["dpi"] == pytest.approx((300, 300), abs=5)


@given(st.text("iW é\n", max_size=80), st.integers(20, 300), st.integers(1, 4))
def test_wrapped_text_fits_and_loses_nothing_without_saying_so(text, width, most):
    lines = wrap(text, font(12), width, most)
    assert len(lines) <= most
    assert all(font(12).getlength(line) <= width for line in lines)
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
        (roc_plot, [{"$\\frac$": ([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])}], "$\\frac$, AUC 0.75"),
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
        return draw(title=f"Work {index}"), roc_plot({f"Method {index}": ([0, 1], [0.2, 0.7])})

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, [0, 1] * 3)) == [both(0), both(1)] * 3
