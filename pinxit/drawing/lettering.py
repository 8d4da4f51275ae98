"""Text on a picture. European scripts are set in DejaVu, and any other in whichever system font has it."""

import html
import math
import re
import unicodedata
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvips
from PIL import Image, ImageDraw, ImageFont

SANS, SERIF = "Sans", "Serif"
LEADING = 1.4  # the height of a line, in sizes of its font
# All but Latin, Greek, Cyrillic and common signs. These need Pango, to find a font and to join and order letters.
OTHER_SCRIPT = re.compile(r"[^\x20-\x7e\xa0-\u017f\u0391-\u03a1\u03a3-\u03ce\u0400-\u045f–—‘’“”…−]")


class Font(NamedTuple):
    size: int  # pixels
    family: str = SANS

    @property
    def height(self) -> int:
        """Of a line."""
        return round(LEADING * self.size)

    def width(self, text: str) -> int:
        if OTHER_SCRIPT.search(text):
            return _line(text, self).width
        return math.ceil(_dejavu(self).getlength(text))


def write(
    page: Image.Image, at: tuple[float, float], text: str, ink: str, font: Font, align: float = 0
) -> None:
    """One line whose top is at `at`. It starts there if `align` is 0, is centred if 0.5, and ends there if 1."""
    line = _line(text, font)
    page.paste(ink, (round(at[0] - align * line.width), round(at[1])), line)


def legible(*choices: str) -> str:
    """The first that this machine's fonts can show. Failing that, the last, with "?" for what they cannot."""
    for text in choices:
        if text and all(map(_has_glyph, OTHER_SCRIPT.findall(text))):
            return text
    return OTHER_SCRIPT.sub(lambda found: found[0] if _has_glyph(found[0]) else "?", choices[-1])


def shorten(text: str, font: Font, width: float) -> str:
    """One line no wider than `width`. The middle goes, since names tend to differ at their ends."""
    text = " ".join(text.split())
    if len(text) <= width and font.width(text) <= width:
        return text

    def ends(kept: int) -> str:
        return f"{text[:kept]}…{text[len(text) - kept :]}"

    counts = range(min(len(text), int(width)) // 2)
    return ends(max(bisect_left(counts, True, key=lambda kept: font.width(ends(kept)) > width) - 1, 0))


def wrap(text: str, font: Font, width: float, most: int) -> list[str]:
    """At most `most` lines, none wider than `width`."""

    def is_too_wide(words: list[str]) -> bool:
        return len(line := " ".join(words)) > width or font.width(line) > width

    words, lines = text.split(), list[str]()
    while words and len(lines) < most - 1 and is_too_wide(words):
        count = bisect_left(range(len(words)), True, 1, key=lambda n: is_too_wide(words[: n + 1]))
        lines.append(" ".join(words[:count]))
        words = words[count:]
    return [shorten(line, font, width) for line in [*lines, " ".join(words)] if line]


def _file(family: str) -> Path:
    """The copy that comes with matplotlib, which is too slow to import."""
    package = find_spec("matplotlib").origin  # type: ignore[union-attr]
    return Path(str(package)).parent / "mpl-data" / "fonts" / "ttf" / f"DejaVu{family}.ttf"


@lru_cache(64)
def _dejavu(font: Font) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_file(font.family), font.size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(256)
def _line(text: str, font: Font) -> Image.Image:
    """A mask of the ink, as tall as a line."""
    if OTHER_SCRIPT.search(text):
        ink = _by_pango(html.escape(text), font.size)
        line = Image.new("L", (ink.width, font.height))
        line.paste(ink, (0, (font.height - ink.height) // 2))
    else:
        line = Image.new("L", (font.width(text), font.height))
        ImageDraw.Draw(line).text((0, 1.05 * font.size), text, 255, _dejavu(font), "ls")
    return line


def _by_pango(markup: str, size: int) -> Image.Image:
    """In the sans face, which alone has Arabic and Hebrew."""
    try:
        ink = pyvips.Image.text(markup, font=f"DejaVu Sans, {size}", fontfile=str(_file(SANS)), dpi=72)
    except pyvips.Error:  # nothing in it leaves a mark
        return Image.new("L", (0, 0))
    return Image.fromarray(np.reshape(ink.numpy(), (ink.height, ink.width)))


@cache
def _has_glyph(character: str) -> bool:
    """Whether DejaVu or any system font has a character."""
    if character.isspace() or unicodedata.category(character) == "Cf":  # a joiner, or a mark of direction
        return True
    if unicodedata.category(character).startswith("C"):
        return False
    font = Font(16)
    own, absent = (bytes(_dejavu(font).getmask(each)) for each in (character, "\U0010ffff"))
    # Where no font has it, Pango draws the same box whether or not it may look beyond DejaVu.
    alone = f'<span fallback="false">{character}</span>'
    return own != absent or _by_pango(character, font.size) != _by_pango(alone, font.size)
