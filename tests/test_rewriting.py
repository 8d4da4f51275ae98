"""regions.csv, rewritten for one photograph."""

import codecs
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from pinxit.catalogue.files import Files
from pinxit.catalogue.regions import read_regions
from pinxit.catalogue.rewriting import RegionsSheet, Shape
from pinxit.catalogue.sheet import Remarks
from pinxit.errors import BadInput, Failure
from pinxit.geometry import Box, Outline
from pinxit.storage.addresses import open_store
from pinxit.storage.store import Stored

BOX, TRIANGLE = Outline.of(Box(1, 2, 30, 40)), Outline(((0, 0), (90, 0), (40, 70)))
KEYS = ("images/a.jpg", "images/b.jpg", "=c.jpg")
A, B, FORMULA = KEYS
HERS = (
    "Regions for the spring show\r\n"
    "Note;File;Region;Left;Top;Width;Height\r\n"
    '"cleaned;\r\n1998";Images\\A.JPG;Head;10;20;30;40\r\n'
    ' as is ;"images/b.jpg";Händ;1.0;2;3;4\r\n'
    "\r\n"
    "gone;images/missing.jpg;Sky;5;5;5;5\r\n"
    "unread;images/a.jpg;Foot;ten;1;1;1"
)


def sheet_of(data, name="regions.csv"):
    files = Files(open_store("nowhere"), {key: Stored(key, 0, "", 0) for key in KEYS}, Remarks())
    return RegionsSheet(files, data, name)


def test_a_moved_region_keeps_its_note_and_every_other_row_stays_as_typed():
    sheet = sheet_of(HERS.encode())
    head, foot = sheet.shapes(A)
    assert (head.outline.bounds, foot.outline) == ((10, 20, 30, 40), None)
    sheet.replace(A, [replace(head, name="Face", outline=BOX), foot])
    assert sheet.content().decode() == HERS.replace("Head;10;20", "Face;1;2") + "\r\n"


def test_an_outline_adds_its_column_and_changes_no_other_photographs_version():
    sheet = sheet_of(HERS.encode())
    before = {key: sheet.version(key) for key in KEYS}
    sheet.replace(A, [replace(sheet.shapes(A)[0], outline=TRIANGLE)])
    assert sheet.content().decode().split("\r\n")[1:] == [
        "Note;File;Region;Left;Top;Width;Height;points",
        '"cleaned;',
        '1998";Images\\A.JPG;Head;;;;;0,0 90,0 40,70',
        ' as is ;"images/b.jpg";Händ;1.0;2;3;4;',
        "",
        "gone;images/missing.jpg;Sky;5;5;5;5;",
        "",
    ]
    assert [key for key in KEYS if sheet_of(sheet.content()).version(key) != before[key]] == [A]


@pytest.mark.parametrize(
    ("encoding", "written"),
    [("utf-8", "utf-8"), ("utf-8-sig", "utf-8-sig"), ("utf-16", "utf-16"), ("cp1252", "utf-8-sig")],
)
def test_accents_survive_in_an_encoding_that_the_spreadsheet_reads(encoding, written):
    sheet = sheet_of(HERS.encode(encoding))
    sheet.replace(B, [*sheet.shapes(B), Shape("頭", BOX)])
    text = HERS.replace("3;4\r\n", "3;4\r\n;images/b.jpg;頭;1;2;30;40\r\n") + "\r\n"
    assert sheet.content() == text.encode(written)


@given(
    st.lists(st.text('aé ,;"\t|', min_size=1).map(lambda end: f"Part {end}x"), max_size=4),
    st.sampled_from(KEYS),
)
def test_what_is_written_is_what_a_study_reads(tmp_path_factory, names, key):
    shapes = [Shape(f"{n} {name}", (BOX, TRIANGLE)[n % 2]) for n, name in enumerate(names)]
    (sheet := sheet_of(None)).replace(key, [Shape("crop", TRIANGLE), *shapes])
    (path := tmp_path_factory.getbasetemp() / "regions.csv").write_bytes(sheet.content())
    read = read_regions(path, [key])[key]
    assert (read.crop, read.regions) == (TRIANGLE, {" ".join(s.name.split()): s.outline for s in shapes})
    assert b"\n=" not in sheet.content()
    assert sheet.content().startswith(codecs.BOM_UTF8) == ("é" in "".join(names))


def test_a_workbooks_rows_become_a_csv_file(tmp_path):
    workbook = Workbook()
    workbook.active.append(["file", "region", "left", "top", "width", "height", "note"])
    workbook.active.append([B, "Head", 1, 2, 3, 4, "a, b"])
    workbook.save(tmp_path / "regions.xlsx")
    sheet = sheet_of((tmp_path / "regions.xlsx").read_bytes(), "regions.xlsx")
    sheet.replace(A, [Shape("exclude", BOX)])
    assert sheet.content().decode().splitlines()[1:] == [
        f'{B},Head,1,2,3,4,"a, b"',
        f"{A},exclude,1,2,30,40,",
    ]


@pytest.mark.parametrize("data", [b"picture,part\na.jpg,Head\n", b'file,region\n"images/a.jpg,Head\n'])
def test_a_sheet_that_is_no_table_of_regions_is_not_rewritten(data):
    with pytest.raises(BadInput, match=r"regions\.csv"):
        sheet_of(data)


@pytest.mark.parametrize("place", ["tmp_path", pytest.param("bucket", marks=pytest.mark.slow)])
def test_a_file_that_was_made_changed_or_deleted_meanwhile_is_not_overwritten(place, request):
    store = open_store(request.getfixturevalue(place))
    assert not store.write_if_unchanged("a.csv", b"mine", b"deleted")
    assert store.write_if_unchanged("a.csv", b"theirs", None)
    assert not store.write_if_unchanged("a.csv", b"mine", None)
    assert not store.write_if_unchanged("a.csv", b"mine", b"older")
    assert store.write_if_unchanged("a.csv", b"mine", b"theirs")
    assert ([*store.list()], store.read("a.csv")) == (["a.csv"], b"mine")


@pytest.mark.slow
@pytest.mark.parametrize("before", [None, b"old"])
def test_on_s3_a_change_in_the_very_last_moment_is_not_overwritten(bucket, monkeypatch, before):
    store = open_store(bucket)
    if before:
        store.write("a.csv", before)
    put = type(store)._put
    monkeypatch.setattr(type(store), "_put", lambda *a, **k: put(store, "a.csv", b"theirs") and put(*a, **k))
    assert not store.write_if_unchanged("a.csv", b"mine", before)
    assert store.read("a.csv") == b"theirs"


def test_a_file_keeps_its_permissions_and_one_that_is_read_only_is_left_alone(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"old")
    path.chmod(0o660)
    assert open_store(tmp_path).write_if_unchanged("a.csv", b"new", b"old")
    assert path.stat().st_mode & 0o777 == 0o660
    path.chmod(0o444)
    with pytest.raises(Failure, match="read-only"):
        open_store(tmp_path).write_if_unchanged("a.csv", b"newer", b"new")
