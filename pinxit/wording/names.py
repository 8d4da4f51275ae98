"""Names in keys and in sentences."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath


def slug(text: str) -> str:
    """Users' text as a safe part of a key: lower-case letters, digits and hyphens."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", "-", plain.lower())[:60].strip("-") or "untitled"


def file_slug(file: str) -> str:
    """A photograph's name in the results. The hash keeps `a/x.jpg` and `b/X.tif` apart."""
    return f"{slug(PurePosixPath(file).stem)}-{hashlib.sha256(file.encode()).hexdigest()[:8]}"


def listed(names: Iterable[str], joint: str = "and", most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 others`."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} others"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """On one line, and of a length that can be read."""
    short = text if len(text) <= 160 else f"{text[:160]}…"
    return json.dumps(short.encode(errors="replace").decode(), ensure_ascii=False).replace("\\\\", "\\")
