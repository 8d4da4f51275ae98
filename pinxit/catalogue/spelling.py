"""Comparing what people type, and quoting it back to them."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from pinxit.wording.names import quoted


def tidy(text: str) -> str:
    """In NFC, with single spaces, and without the invisible marks that come with pasted text."""
    visible = re.sub("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def words(text: str) -> tuple[str, ...]:
    """Without letter case, accents or punctuation."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", tidy(text)).casefold())
    return tuple("".join(" " if unicodedata.category(c)[0] in "PSZC" else c for c in bare).split())


def nearest(typed: str, choices: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The choice that `typed` is likely a slip for."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed.casefold(), by_fold, n=1, cutoff=cutoff)
    return by_fold[close[0]] if close else None


def did_you_mean(choice: str | None, otherwise: str = "") -> str:
    return f"Did you mean {quoted(choice)}?" if choice else otherwise
