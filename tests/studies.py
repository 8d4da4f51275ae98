"""Ways to run a small study in a test."""

import csv
import subprocess
import sys
from pathlib import Path

from made_collection import ARTIST
from pinxit import studying

AWKWARD_TITLE = '<b>Anna</b> & "Maria"'

# The least that a real method will do, for runs in other processes, which do not know the toy.
QUICK_STUDY = f"""\
artist = "{ARTIST}"
methods = ["window-cnn"]
folds = 2

[window-cnn]
epochs = 1
overlap = 0
"""


def run_study(collection, out, methods=("toy",), artist=ARTIST, **request):
    return studying.run_study(collection, artist, methods, out, **request)


def pinxit(*arguments, **options):
    """Run the installed command."""
    command = [Path(sys.executable).with_name("pinxit"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def edit_catalogue(collection, changes=None, added=()):
    """Change cells of works.csv, given by file and column, and add rows."""
    with (collection / "works.csv").open(encoding="utf-8") as file:
        rows = [row | (changes or {}).get(row["file"], {}) for row in csv.DictReader(file)] + list(added)
    with (collection / "works.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
