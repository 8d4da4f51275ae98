"""The page's templates."""

from pathlib import PurePosixPath

from starlette.responses import HTMLResponse

from pinxit.wording.findings import kinds
from pinxit.wording.sentences import page_templates

_templates = page_templates(__package__)
_templates.globals["kinds"] = kinds
_templates.filters["stem"] = lambda file: PurePosixPath(file).stem


def rendered(template: str, status: int = 200, **facts: object) -> HTMLResponse:
    """A template, filled in. A file's name may hold bytes that are no text."""
    return HTMLResponse(_templates.get_template(template).render(facts).encode(errors="replace"), status)
