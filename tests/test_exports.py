"""Museums' exports, with a `file` column added: their qualifiers, sizes and dates."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_catalogues import as_csv, as_xlsx, findings, problem, read
from pinxit.catalogue.dimensions import dimensions


def export(**cells):
    """A Raphael, and a second with these cells."""
    cells = {"artist": "Raphael"} | cells
    return read(as_csv([("file", *cells), ("a.jpg", "Raphael"), ("b.jpg", *cells.values())]))


def second(**cells):
    catalogue = export(**cells)
    assert catalogue.problems == ()
    return catalogue.entries[1]


@pytest.mark.parametrize(
    "column", ["qualifier", "Artist Prefix", "artistSuffix", "artistRole", "Attribution"]
)
def test_a_qualifier_in_a_column_of_its_own_counts_as_in_the_name(column):
    expected = {
        ("autograph", ""): ["", "Artist", "Painted by", "Italian, Urbino 1483–1520 Rome", "Raphael", "-"],
        ("comparative", "workshop"): [
            "Workshop of",
            "studio",
            "(Werkstatt)",
            "Hans ateljé",
            "Workshop of Raphael",
        ],
        ("comparative", "copy"): ["after", "Copy after", "d'après"],
        ("comparative", "follower"): ["Pseudo-", "manner of"],
        ("questioned", ""): [
            "Attributed to",
            "(?)",
            "and Workshop",
            "and other artists",
            "formerly attributed to",
        ],
    }
    for stands, cells in expected.items():
        entries = {cell: second(**{column: cell}) for cell in cells}
        assert {cell: (e.role, e.relation) for cell, e in entries.items()} == dict.fromkeys(cells, stands)


def test_several_makers_keep_their_own_qualifiers():
    copy = second(artist="Sassoferrato|Raphael", prefix="|After", role="Artist|Artist")
    assert (copy.artist, copy.relation) == ("Sassoferrato; After Raphael", "copy")
    assert second(artist="Raphael|Perugino", prefix="|After").role == "questioned"


def test_a_work_with_no_artist_stays_questioned_unless_its_suffix_is_an_attribution():
    assert second(artist="", qualifier="Workshop of", attribution="after Raphael").role == "questioned"
    assert second(artist="", suffix="Follower of Raphael").relation == "follower"


def test_a_qualifier_that_is_not_understood_stops_only_the_artists_own_work():
    assert 'row 3: qualifier "Designed by" is not understood' in problem(export(qualifier="Designed by"))
    assert second(artist="Titian", qualifier="Designed by").artist == "Titian"


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *[("Status", cell) for cell in ("after", "School of", "probably", "Raphael, studio", "a later copy")],
        (
            "Notes",
            "Cleaned in 1990 and now generally thought, for all its charm, to have come from the workshop",
        ),
        ("Workshop", "yes"),
        ("", "attributed"),
    ],
)
def test_a_qualifier_in_any_unused_column_is_a_problem_until_the_column_is_set_aside(column, cell):
    assert f'row 3: the column "{column}" is not read, but holds "{cell}"' in problem(
        export(**{column: cell})
    )
    assert second(**{f"# {column}": cell}).role == "autograph"


def test_a_museums_other_columns_stop_nothing():
    catalogue = export(
        **{"Artist Display Bio": "Italian, probably 1483–after 1520", "Other Title": "The School of Athens"},
        **{
            "Location": "Room 2",
            "Gender": "",
            "Weight": "3",
            "State": "Umbria",
            "User": "kp",
            "School": "Roman School",
        },
        provenance="Sold in London in 1850 as a copy after Raphael, and bought there for the museum",
    )
    assert (catalogue.problems, catalogue.entries[1].role) == ((), "autograph")
    assert findings(catalogue) == {"unused-columns": (), "qualifier-in-prose": ("b.jpg",)}


def test_a_museums_names_for_the_columns_are_read():
    header = "file,artistDisplayName,objectDate,objectBeginDate,objectEndDate,Measurements\n"
    catalogue = read(
        header + "a.jpg,Raphael,1505–7,1500,1510,81 x 60 cm\nb.jpg,Titian,High Renaissance,1500,1527,"
    )
    assert [(e.role, e.years, e.height_cm) for e in catalogue.entries] == [
        ("autograph", (1505, 1507), 81),
        ("comparative", (1500, 1527), None),
    ]


STATEMENTS = [
    "overall: 81.2 × 60.4 cm (31 15/16 × 23 3/4 in.)\r\nframed: 100 x 80 x 9 cm",
    "31 15/16 x 23¾in. (81.2 x 60.4cm)",
    "frame: 1000 x 800 x 90 mm support: 812 x 604 mm",
    "Framed: 100 x 80 cm; 39 3/8 x 31 1/2 in.; Unframed: 81.2 x 60.4 cm",
    "Overall 85 x 65 cm; painted surface 81.2 x 60.4 cm",
    "Support: 81.1 (l) 81.3 (r) x 60.4 x 0.5-0.7 cm (thinned) [Cat. 1997, 12]",
    "h 81,2cm × w 60,4cm × d 5cm",
    "H. 0,812 m ; L. 0,604 m",
    "H. 2 ft. 8 in. (81.2 cm); W. 23 3/4 in. (60.4 cm)",
    "W 60.4 x H 81.2 cm",
    "60.4 x 81.2 cm (w x h)",
    "cm 81,2 x 60,4",
]


@pytest.mark.parametrize("cell", STATEMENTS)
def test_one_cell_gives_both_sides_of_the_painting_and_not_of_its_frame(cell):
    assert dimensions(cell) == pytest.approx((81.2, 60.4), abs=0.1)


@pytest.mark.parametrize(
    "cells",
    [
        {"height": "812", "width": "604", "units": "Millimetres"},
        {"Height (mm)": "812", "width_m": "0,604"},
        {"height (in)": "31.97", "Width in.": "23.78"},
        {"dimensions": "81.2 x 60.4", "unit": "cm"},
        {"Dimensions (mm)": "812 x 604"},
        {
            "dimensions": "support: 812 x 604 mm",
            "width": "812",
            "height": "604",
            "units": "mm",
        },  # as Tate has them
        {"height_cm": "81.2", "width_cm": "60.4", "dimensions": "900 x 700 mm", "units": "mm"},
        {"height_cm": "0", "width_cm": "0.0", "dimensions": "81.2 x 60.4 cm"},
    ],
    ids=",".join,
)
def test_a_size_is_read_in_the_unit_that_its_sheet_gives(cells):
    entry = second(**cells)
    assert (entry.height_cm, entry.width_cm) == pytest.approx((81.2, 60.4), abs=0.01)


def test_two_units_for_one_size_are_a_problem():
    assert 'height_cm "812" is in "mm" by the column "units"' in problem(export(height_cm="812", units="mm"))


@pytest.mark.parametrize(
    ("column", "cell", "kind"),
    [
        *[
            ("dimensions", cell, "unread-size")
            for cell in ("81 x 60", "100 x 80 cm (framed)", "10 x 8 in. (81 x 60 cm)")
        ],
        ("dimensions", "central panel 98 x 74 cm; each wing 101 x 32 cm", "unread-size"),
        ("height", "31.5", "unread-size"),
        ("date", "Edo period", "unread-date"),
    ],
)
def test_a_museums_cell_that_is_not_certain_is_named_and_left_unknown(column, cell, kind):
    catalogue = export(**{column: cell})
    assert (catalogue.problems, catalogue.entries[1].height_cm, catalogue.entries[1].years) == (
        (),
        None,
        None,
    )
    assert findings(catalogue) == {kind: ("b.jpg",)}
    assert f'row 3: {column} "{cell}"' in catalogue.findings[0].message


def test_a_workbooks_date_cell_dates_every_photograph_of_its_work():
    rows = [
        ("file", "artist", "work", "date"),
        ("a.jpg", "Raphael", "w", date(1912, 5, 1)),
        ("b.jpg", "Raphael", "w"),
    ]
    assert [entry.years for entry in read(files={"works.xlsx": as_xlsx(rows)}).entries] == [(1912, 1912)] * 2


PIECES = [
    "81",
    "0",
    "1/2",
    "6,4",
    " x ",
    " ",
    "cm",
    "in.",
    "ft",
    "(",
    ")",
    "H. ",
    "W. ",
    "-",
    "diam",
    "\n",
    "frame",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_statement_gives_two_lengths_or_none(cell):
    size = dimensions(cell)
    assert size is None or min(size) > 0
