"""The words of catalogues, which are data: each .toml file beside this one."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def vocabulary(name: str) -> dict[str, Any]:
    """The content of one of the files."""
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def any_of(terms: str) -> str:
    """A pattern for any of the terms, as whole words. A term is itself a pattern, with `_` for a space."""
    return rf"\b(?:{'|'.join(terms.split()).replace('_', ' ')})\b"
