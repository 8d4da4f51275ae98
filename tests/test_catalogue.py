import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_catalogues import PHOTOGRAPHS, REGIONS, TWO, as_csv, as_xlsx, findings, problem, read, roles
from pinxit.catalogue.entries import Entry
from pinxit.catalogue.files import is_photograph
from pinxit.geometry import Box, Outline


def test_folders_name_artists_and_litter_is_passed_over():
    litter = [
        ".DS_Store",
        "Raphael/Thumbs.db",
        "Raphael/._a.jpg",
        "__MACOSX/Raphael/a.jpg",
        "Titian/notes.txt",
    ]
    photographs = ["Raphael/a.JPG", "Titian/late/b.tif", "Questioned/c.png", "d.heic", "Titian/e.CR2"]
    catalogue = read(photographs=photographs + litter, artist=" raphael")
    assert catalogue.artist == "Raphael"
    assert roles(catalogue) == {
        "Raphael/a.JPG": "autograph",
        "Titian/late/b.tif": "comparative",
        "Questioned/c.png": "questioned",
        "d.heic": "questioned",
    }
    assert findings(catalogue) == {"unlisted": ("d.heic",), "unread-format": ("Titian/e.CR2",)}
    assert not is_photograph("album.jpg/")


def test_every_column_reaches_the_entry():
    catalogue = read(
        "File,Artist,Work,Use,Title,Genre,Source,Height (cm),Width cm,Inventory\n"
        "a.jpg,Raphael,Rosa,Control,=Madonna,sacred,Prado,103,84,P302\nb.jpg,Titian,Rosa,skip\n",
        photographs=("a.jpg", "b.jpg", "c.jpg"),
        regions=REGIONS + "a.jpg,Crop,1,2,30,40\na.jpg,exclude,1,1,2,2\nA.JPG,EXCLUDE,5,5,2,2\n"
        "a.jpg,Joseph's head,3,4,5.2,6 px\nb.jpg,crop,0,0,9,9\n",
    )
    assert catalogue.entries == (
        Entry(
            *(
                "a.jpg",
                "a.jpg",
                "Rosa",
                "Raphael",
                "control",
                "",
                "=Madonna",
                "sacred",
                "Prado",
                None,
                103,
                84,
            ),
            crop=Outline.of(Box(1, 2, 30, 40)),
            excludes=(Outline.of(Box(1, 1, 2, 2)), Outline.of(Box(5, 5, 2, 2))),
            regions={"Joseph's head": Outline.of(Box(3, 4, 5, 6))},
        ),
        Entry("c.jpg", "c.jpg", "c.jpg", "", "questioned"),
    )
    assert findings(catalogue) == {"unused-columns": (), "unlisted": ("c.jpg",)}


def with_height(cell):
    return read(as_csv([("file", "artist", "height_cm"), ("a.jpg", "Raphael", cell)]))


@pytest.mark.parametrize(
    ("cell", "centimetres"),
    [
        *[(cell, 77.5) for cell in ("77,5", "77.5 cm", "775mm", "0,775 m", "77½", "7.75E+1")],
        *[(cell, 76.835) for cell in ("30 1/4 in.", '30¼"', "30-1/4 inches", "76.835")],
        *[(cell, 1234.5) for cell in ("1,234.5", "1.234,5", "1\u202f234,5")],
        ("12.375", 12.375),
        *[(cell, None) for cell in ("n/a", "0")],
    ],
)
def test_sizes_are_read_rightly(cell, centimetres):
    catalogue = with_height(cell)
    assert (catalogue.problems, catalogue.entries[0].height_cm) == ((), centimetres)


@pytest.mark.parametrize("cell", ["1,234", "1.234", "77 x 53", "301/4 in", "c. 77", "-5", "1e999", "7 7"])
def test_a_size_that_is_not_certain_is_named(cell):
    assert problem(with_height(cell)).startswith(f'works.csv, row 2: height_cm "{cell}"')


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "typed", ["images\\Cézanne.JPG", "./images/Ce\u0301zanne.JPG", " IMAGES//cézanne.jpg"]
)
def test_a_file_is_found_however_its_path_is_typed(typed, stored):
    key = unicodedata.normalize(stored, "images/Cézanne.JPG")
    (entry,) = read(f"file,artist\n{typed},Raphael", [key]).entries
    assert (entry.file, entry.key, entry.role) == ("images/Cézanne.JPG", key, "autograph")


@pytest.mark.parametrize(
    "typed", ["../a.jpg", "x/../../a.jpg", "/a.jpg", "C:\\a.jpg", "\\\\x\\a.jpg", "s3://b/a.jpg"]
)
def test_a_file_cannot_reach_outside_its_collection(typed):
    assert f'row 4: "{typed}" reaches outside' in problem(read(f"{TWO}{typed},Raphael"))


def test_a_link_may_lead_within_the_collection_but_not_out(tmp_path):
    (tmp_path / "private.jpg").touch()
    catalogue = read(
        TWO, links={"in.jpg": "a.jpg", "out.jpg": tmp_path / "private.jpg", "Perugino": tmp_path}
    )
    assert [entry.file for entry in catalogue.entries] == ["a.jpg", "b.jpg", "in.jpg"]
    assert [line.partition(" is a link")[0] for line in catalogue.problems] == ['"Perugino"', '"out.jpg"']
    assert "is a link" in problem(read(links={"works.csv": tmp_path / "private.jpg"}))


def test_all_problems_are_told_at_once_with_the_rows_that_a_spreadsheet_shows():
    catalogue = read(
        'Our paintings\n\nfile,artist,use,title\na.jpg,Raphael,,"Two\nlines"\nHoly family.tif,Raphael\n'
        "a.jpg,Raphael\nb.jpg,Titian,contrl\nc.jpg,,control\n,Titian\nd.jpg,Titian,,Venus, asleep\n",
        photographs=("a.jpg", "b.jpg", "c.jpg", "d.jpg", "holy-family.tif"),
        regions=REGIONS
        + "a.jpg,exlude,0,0,1,1\na.jpg,crop,0,0,9,9\na.jpg,crop,0,0,8,8\na.jpg,hand,1.200,0,0,5",
    )
    expected = [
        "works.csv, row 10: there are more cells than columns.",
        'works.csv, row 5: "Holy family.tif" is not in the collection. Did you mean "holy-family.tif"?',
        'works.csv, row 6: "a.jpg" is listed twice (works.csv, row 4).',
        "works.csv, row 9: the row names no file.",
        'works.csv, row 7: the use "contrl" is not known. Did you mean "control"?',
        "works.csv, row 8: a control needs a known artist.",
        'regions.csv, row 2: "exlude" would be scored as a region. Did you mean "exclude"?',
        'regions.csv, row 4: "a.jpg" already has "crop" (regions.csv, row 3).',
        'regions.csv, row 5: left "1.200" could be 1200 or about 1.20.',
        'regions.csv, row 5: width "0" is out of range.',
    ]
    assert [line[: len(start)] for line, start in zip(catalogue.problems, expected, strict=True)] == expected


@pytest.mark.parametrize("second", ["Titian,rosa,", ",Rosa,", "Raphael?,Rosa,", "Raphael,Rosa,control"])
def test_photographs_of_one_work_must_agree(second):
    catalogue = read(f"file,artist,work,use\na.jpg,Raphael,Rosa,\nb.jpg,{second}")
    assert problem(catalogue).startswith('works.csv, row 3: the work "Rosa"')
    assert catalogue.entries == ()


@pytest.mark.parametrize(
    ("first", "second", "works"), [("Rosa", "ROSA ", 1), ("", "a.jpg", 1), ("-", "-", 2)]
)
def test_work_joins_photographs_and_a_dash_does_not(first, second, works):
    catalogue = read(f"file,artist,work\na.jpg,Raphael,{first}\nb.jpg,Raphael,{second}")
    assert len({entry.work for entry in catalogue.entries}) == works


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"works.csv": "file,artsit\na.jpg,Raphael"}, 'Did you mean "artist"?'),
        ({"works.csv": "file,artist,wrok\na.jpg,Raphael,1"}, 'Did you mean "work"?'),
        ({"works.csv": "file,artist,Artist\na.jpg,Raphael,Titian"}, 'two columns "artist"'),
        ({"works.csv": "file\na.jpg"}, 'no column "artist"'),
        ({"works.csv": 'file,artist\na.jpg,"Raphael\nb.jpg,Titian'}, "row 2: a quoted value"),
        ({"works.csv": ""}, "is empty"),
        ({"works.csv": bytes(range(256))}, "not text"),
        ({"works.csv": "file,artist\n" + "a.jpg,Raphael\n" * 100_001}, "more than 100,000 rows"),
        ({"works.csv": TWO, "Works.XLSX": b""}, "both works.csv and Works.XLSX"),
        ({"works.csv": TWO, "regions.csv.txt": REGIONS}, "Save it as regions.csv"),
        ({"works.xlsx": TWO}, "not a workbook"),
        (
            {"works.xlsx": as_xlsx([["file"]], lambda book: book.active.cell(1_048_576, 16_384, 1))},
            "XFD1048576",
        ),
        (
            {"works.xlsx": as_xlsx([["file", "artist"]], lambda b: b.copy_worksheet(b.active))},
            "several sheets",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sheet_that_cannot_be_trusted_gets_one_plain_line(files, cause):
    assert cause in problem(read(files=files))


def test_a_workbooks_numbers_merged_cells_and_cover_sheet_are_understood():
    def change(workbook):
        workbook.active.merge_cells("B2:B3")
        workbook.create_sheet("Notes", 0).append(["Our paintings"])

    rows = [
        ["file", "artist", "work", "height_cm"],
        ["a.jpg", "Raphael", 7, 1.234],
        ["b.jpg", None, "7", "2 m"],
    ]
    catalogue = read(files={"WORKS.xlsx": as_xlsx(rows, change)})
    assert [(e.role, e.work, e.height_cm) for e in catalogue.entries] == [
        ("autograph", "7", 1.234),
        ("autograph", "7", 200),
    ]


ROLES = {
    "Raphael": "autograph",
    "Paul Cézanne": "comparative",
    "after Raphael": "comparative",
    "": "questioned",
}
TITLES = st.sampled_from(["", "Äpfel (détail)", 'The "Rosa"; a copy, cut', "Œuvre – Joseph’s dream", "=1+1"])
WORKS = st.lists(st.tuples(st.sampled_from(list(ROLES)), TITLES, st.integers(50, 9999)), max_size=6)


@given(
    works=WORKS,
    order=st.permutations(range(4)),
    form=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"]),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(".,"),
    above=st.sampled_from([[], [["Paintings, by file; 2024"], []], [["sep=;"]]]),
    typing=st.sampled_from([str, str.upper, str.lower, " {} ".format]),
)
def test_a_catalogue_means_the_same_however_it_is_saved(
    works, order, form, delimiter, newline, mark, above, typing
):
    works = [("Raphael", "", 770), *works]
    keys = [f"images/é {number}.jpg" for number in range(len(works))]
    table = [[typing(column) for column in ("file", "artist", "title", "height_cm")]]
    for key, (artist, title, mm) in zip(keys, works, strict=True):
        table += [[typing(key), typing(artist), title, f"{mm // 10}{mark}{mm % 10}"], [""] * 4]
    rows = above + [[row[index] for index in order] for row in table]
    if form == "xlsx":
        files = {"works.xlsx": as_xlsx([[cell.replace("=1", " =1") for cell in row] for row in rows])}
    else:
        files = {"works.csv": as_csv(rows, delimiter, newline).encode(form)}
    catalogue = read(photographs=keys, files=files)
    assert (catalogue.problems, catalogue.findings) == ((), ())
    assert [(entry.file, entry.role, entry.title, entry.height_cm) for entry in catalogue.entries] == [
        (key, ROLES[artist], title, mm / 10) for key, (artist, title, mm) in zip(keys, works, strict=True)
    ]


CELLS = st.text(max_size=12) | st.sampled_from([*PHOTOGRAPHS, "Raphael", "control", "crop", "12", "1/2"])


@given(st.lists(st.lists(CELLS, min_size=6, max_size=6), max_size=4))
def test_any_cells_give_entries_from_the_listing_or_problems_of_one_line(rows):
    catalogue = read("file,artist,work,use,height_cm,title\n" + as_csv(rows), regions=REGIONS + as_csv(rows))
    assert {entry.key for entry in catalogue.entries} <= set(PHOTOGRAPHS)
    assert all(len(line.splitlines()) == 1 for line in catalogue.problems)
