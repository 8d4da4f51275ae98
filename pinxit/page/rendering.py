"""The page's templates, in which users' text stays text."""

from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from pinxit.wording.findings import kinds
from pinxit.wording.names import counted

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"counted": counted, "kinds": kinds}
_templates.filters["stem"] = lambda file: PurePosixPath(file).stem


def rendered(template: str, status: int = 200, **facts: object) -> HTMLResponse:
    """A template, filled in. A file's name may hold bytes that are no text."""
    return HTMLResponse(_templates.get_template(template).render(facts).encode(errors="replace"), status)
