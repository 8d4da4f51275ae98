"""Collections of empty files, made and read in one call."""

import csv
import io
import tempfile
from pathlib import Path

import openpyxl

from pinxit.catalogue.reader import read_catalogue
from pinxit.storage.folder import Folder

PHOTOGRAPHS = ("a.jpg", "b.jpg")
REGIONS = "file,region,left,top,width,height\n"
TWO = "file,artist\na.jpg,Raphael\nb.jpg,Titian\n"


def read(works=None, photographs=PHOTOGRAPHS, artist="Raphael", regions=None, files=None, links=None):
    contents = {
        **dict.fromkeys(photographs, b""),
        "works.csv": works,
        "regions.csv": regions,
        **(files or {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for key, content in contents.items():
            if content is not None:
                Path(folder, key).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, key).write_bytes(content.encode() if isinstance(content, str) else content)
        for key, target in (links or {}).items():
            Path(folder, key).symlink_to(target)
        store = Folder(folder)
        return read_catalogue(store, store.list(), artist)


def roles(catalogue):
    assert catalogue.problems == ()
    return {entry.file: entry.role for entry in catalogue.entries}


def problem(catalogue):
    (only,) = catalogue.problems
    return only


def findings(catalogue):
    return {finding.kind: finding.files for finding in catalogue.findings}


def as_csv(rows, delimiter=",", newline="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, change=lambda workbook: None):
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    change(workbook)
    workbook.save(data)
    return data.getvalue()
