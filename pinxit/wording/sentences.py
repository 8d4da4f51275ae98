"""Facts become sentences here, and last. Each .toml file beside this one holds Jinja templates, by kind."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from pinxit.wording.names import counted, listed, quoted

_environment = Environment(undefined=StrictUndefined)
_environment.filters |= {"counted": counted, "listed": listed, "quoted": quoted, "percent": "{:.0%}".format}


@cache
def table(name: str) -> dict[str, Any]:
    """The content of one of the files."""
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


@cache
def _compiled(template: str) -> Template:
    return _environment.from_string(" ".join(template.split()))


def worded(template: str, /, **facts: Any) -> str:
    """A template, filled in. Its line breaks are spaces."""
    return _compiled(template).render(facts).strip()


def page_templates(package: str, folder: str = "templates") -> Environment:
    """A package's HTML templates, in which users' text stays text."""
    loader = PackageLoader(package, folder)
    pages = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals |= {"counted": counted, "listed": listed}
    return pages
