import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from pinxit.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = [
    line for page in PAGES for line in re.findall(r"^pinxit [a-z]+ [^\s].*--.*", page.read_text(), re.M)
]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_docs_is_one_that_pinxit_takes(line):
    _, name, *arguments = shlex.split(line, comments=True)
    assert get_command(app).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
