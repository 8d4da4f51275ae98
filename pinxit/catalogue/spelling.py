"""Comparing what people type, and quoting it back to them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import takewhile
from operator import eq

from pinxit.wording.names import quoted


def tidy(text: str) -> str:
    """In NFC, with single spaces, and without the invisible marks that come with pasted text."""
    visible = re.sub("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def folded(text: str) -> str:
    """Without letter case or accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", tidy(text)).casefold())


@lru_cache(maxsize=10_000)
def words(text: str) -> tuple[str, ...]:
    """Without letter case, accents or punctuation."""
    return tuple("".join(" " if unicodedata.category(c)[0] in "PSZC" else c for c in folded(text)).split())


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the longest common prefix."""
    return len([*takewhile(bool, map(eq, first, second))])


def is_slip(typed: str, meant: str) -> bool:
    """Whether one letter, not the first, is missing, added, wrong, or swapped with the next."""
    same = shared_start(typed, meant)
    a, b = typed[same:], meant[same:]
    return same > 0 and (a[1:] in (b, b[1:]) or a == b[1:] or a[1::-1] + a[2:] == b)


def nearest(typed: str, choices: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The choice that `typed` is likely a slip for."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed.casefold(), by_fold, n=1, cutoff=cutoff)
    return by_fold[close[0]] if close else None


def did_you_mean(choice: str | None, otherwise: str = "") -> str:
    return f"Did you mean {quoted(choice)}?" if choice else otherwise
