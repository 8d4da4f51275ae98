from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_catalogues import TWO, as_csv, findings, problem, read, roles
from pinxit.catalogue.standing import Artist, Authority, Standing


def beside(artist, other):
    return read(as_csv([("file", "artist"), ("a.jpg", artist), ("b.jpg", other)]), artist=artist)


@pytest.mark.parametrize(
    ("artist", "other"),
    [
        ("Raphael", "RAPHAEL "),
        ("Raphael", "Raphaël"),
        ("Vincent van Gogh", "Gogh, Vincent van"),
        ("Vincent van Gogh", "vincent_van\u00a0gogh\u200b"),
    ],
)
def test_case_spacing_accents_and_order_make_no_second_artist(artist, other):
    assert [(entry.artist, entry.role) for entry in beside(artist, other).entries] == [
        (artist, "autograph")
    ] * 2


FOLLOWERS = [
    "Workshop of Raphael",
    "after Raphael",
    "Raphael (copy)",
    "Raphael, school of",
    "Circle of Rafael",
]
FOLLOWERS += ["Werkstatt Raffael", "d'après Raphaël", "workshop", "Sassoferrato after Raphael"]


@pytest.mark.parametrize("other", [*FOLLOWERS, "Workshop of Titian", "not Raphael", "Titian and workshop"])
def test_a_follower_is_comparative_and_marked_only_if_of_this_artist(other):
    entry = beside("Raphael", other).entries[1]
    assert (entry.artist, entry.role, bool(entry.relation)) == (other, "comparative", other in FOLLOWERS)


@pytest.mark.parametrize(
    "other",
    [
        *("Raphael?", "Raphael (?)", "attributed to Raphael", "Raphael (attr.)", "Titian?", "Unknown", "-"),
        *("Raphael and workshop", "Giulio Romano & Raphael", "Raphael after Perugino", "questionned"),
    ],
)
def test_an_unsettled_attribution_is_questioned_and_the_run_says_so(other):
    catalogue = beside("Raphael", other)
    assert (roles(catalogue)["b.jpg"], catalogue.entries[1].artist) == ("questioned", "")
    assert findings(catalogue) == {"uncertain-attribution": ("b.jpg",)}


@pytest.mark.parametrize(
    ("artist", "other"),
    [
        *[("Raphael", other) for other in ("Rafael", "Rapheal", "Raffaello Sanzio")],
        *[
            ("Vincent van Gogh", other)
            for other in ("van Gogh", "V. van Gogh", "VanGogh", "Vincent van Gough")
        ],
        ("Titian", "Tiziano Vecellio"),
        ("Leonardo da Vinci", "Leonardo"),
        ("Claude Monet", "Claude Monnet"),
    ],
)
def test_a_likely_variant_of_the_artist_is_never_a_comparative(artist, other):
    catalogue = beside(artist, other)
    assert problem(catalogue).startswith(f'works.csv, row 3: "{other}"')
    assert f'Did you mean "{artist}"?' in problem(catalogue)
    assert [entry.file for entry in catalogue.entries] == ["a.jpg"]


@pytest.mark.parametrize(
    ("artist", "other"),
    [
        ("Monet", "Manet"),
        ("Claude Monet", "Édouard Manet"),
        ("Giovanni Bellini", "Gentile Bellini"),
        ("Filippo Lippi", "Filippino Lippi"),
        ("Pieter Bruegel the Elder", "Pieter Brueghel the Younger"),
        ("Frans Francken II", "Frans Francken III"),
        ("Paolo Veronese", "Paolo Uccello"),
        ("Artist A", "Artist B"),
        ("hand1", "hand2"),
        ("Workshop of Raphael", "Raphael"),
        ("葛飾北斎", "歌川広重"),
    ],
)
def test_painters_with_like_names_stay_two(artist, other):
    assert roles(beside(artist, other)) == {"a.jpg": "autograph", "b.jpg": "comparative"}


def test_an_unknown_or_empty_artist_is_told_who_is_there():
    assert problem(read(TWO, artist="Rafael")) == (
        'No work is by "Rafael". Did you mean "Raphael"? The collection has "Raphael" and "Titian".'
    )
    assert problem(read(TWO, artist=" ")).endswith('--artist. The collection has "Raphael" and "Titian".')


def related(artist, relation, use=""):
    return read(
        as_csv(
            [("file", "artist", "relation", "use"), ("a.jpg", "Raphael"), ("b.jpg", artist, relation, use)]
        )
    )


@pytest.mark.parametrize(
    ("artist", "cell", "relation"),
    [
        ("Studio of Raphael", "", "workshop"),
        ("Raphael (replica)", "", "copy"),
        ("pupil of Raphael", "", "pupil"),
        ("imitator of Raphael", "", "follower"),
        ("fake Raphael", "", "forgery"),
        ("Workshop of Titian", "", ""),
        ("Giulio Romano", "Pupil ", "pupil"),
        ("Workshop of Raphael", "copy", "copy"),
    ],
)
def test_a_relation_comes_from_its_column_or_else_the_wording_and_controls_have_it_too(
    artist, cell, relation
):
    entries = [related(artist, cell, use).entries[1] for use in ("", "control")]
    assert [(entry.role, entry.relation) for entry in entries] == [
        ("comparative", relation),
        ("control", relation),
    ]


@pytest.mark.parametrize(
    ("artist", "cell"), [("Raphael", "copy"), ("", "copy"), ("Raphael?", "pupil"), ("Titian", "rival")]
)
def test_a_relation_that_cannot_hold_is_named(artist, cell):
    line = problem(related(artist, cell))
    assert line.startswith("works.csv, row 3: ") and "relation" in line


def stands(artist, wording):
    catalogue = beside(artist, wording)
    return "asked" if catalogue.problems else catalogue.entries[1].relation or catalogue.entries[1].role


MUSEUMS = {
    "Titian": {
        "autograph": [
            "Titian (Italian, Pieve di Cadore ca. 1485/90?–1576 Venice)",
            "Titian (Tiziano Vecellio)",
            "Titian\nItalian, 1488–1576",
            "Tiziano Vecellio, called Titian",
        ],
        "comparative": [
            *("Italian School", "Italian 16th Century", "Flemish workshop"),
            "Workshop of Perugino (Italian, probably 1450-1523)",
        ],
        "questioned": ["unknown Flemish", "Anonymous, Italian School", "Okänd", "Titian (?) (1488-1576)"],
        "copy": ["Titian (17th century copy)", "anonyme;TITIEN (d'après)", "Venetian School, after Titian"],
        "follower": ["Titian, Hans skola", "Titian (genre de)"],
        "asked": ["Titian (dílna)", "Titian (Later Hand)", "Titian (dílna, 1550)"],
    },
    "Pieter Bruegel the Elder": {
        "autograph": [
            "Pieter Bruegel I",
            "Bruegel, Pieter, d.Ä.",
            "BRUEGEL Pieter l'Ancien",
            "Pieter (I) Bruegel",
        ],
        "comparative": ["Pieter Bruegel II", "Workshop of Pieter Bruegel d.y.", "Jan Bruegel the Elder"],
        "copy": ["after Pieter Bruegel I", "Pieter Bruegel the Younger after Pieter Bruegel the Elder"],
        "workshop": ["Anonymous Master from the Bruegel Workshop", "Bruegel, Workshop of Pieter, the Elder"],
        "asked": ["Pieter Bruegel", "Peeter Breughel de Oude"],
    },
    "Bicci di Lorenzo": {
        "autograph": ["Lorenzo, Bicci di"],
        "comparative": ["Lorenzo di Bicci", "Bicci, Lorenzo di"],
    },
    "Sir Peter Paul Rubens": {
        "autograph": ["Rubens, Peter Paul"],
        "comparative": ["Paulus Potter", "Workshop of Paulus Potter"],
        "questioned": ["Frans Snyders, Peter Paul Rubens", "Rubens (pupil of Otto van Veen)"],
        "asked": ["Petrus Paulus Rubens"],
    },
    "Raphael": {"comparative": ["Anton Raphael Mengs", "Workshop of Raffaellino del Garbo"]},
    "Canaletto": {
        "comparative": ["Bernardo Bellotto (Canaletto)"],
        "asked": ["Canaletto (Bernardo Bellotto)"],
    },
    "Veronese": {"asked": ["Caliari, Paolo"]},
    "Master of 1518": {"comparative": ["Master of 1540"], "workshop": ["Workshop of the Master of 1518"]},
}


@pytest.mark.parametrize("artist", MUSEUMS)
def test_museums_wordings_get_their_roles_or_are_put_to_the_user(artist):
    expected = {wording: role for role, wordings in MUSEUMS[artist].items() for wording in wordings}
    assert {wording: stands(artist, wording) for wording in expected} == expected


def many(artist, *wordings):
    files = [f"{number}.jpg" for number in range(len(wordings))]
    return read(as_csv([("file", "artist"), *zip(files, wordings, strict=True)]), files, artist)


def test_the_user_says_which_names_are_the_artists_and_every_spelling_is_listed_with_its_role():
    artist = Artist("Tintoretto", also_known_as=("Il Furioso",), different_from=("Marietta Tintoretto",))
    others = ["Marietta Tintoretto", "after Marietta Tintoretto", "Titian", "Titian", "TITIAN (Italian)"]
    catalogue = many(artist, "Furioso, il", "after Il Furioso", "Il Furioso?", *others)
    assert (catalogue.problems, catalogue.artist) == ((), "Tintoretto")
    assert [astuple(spelling) for spelling in catalogue.spellings] == [
        ("Furioso, il", "autograph", "", 1),
        ("after Il Furioso", "comparative", "copy", 1),
        ("Marietta Tintoretto", "comparative", "", 1),
        ("TITIAN (Italian)", "comparative", "", 1),
        ("Titian", "comparative", "", 2),
        ("after Marietta Tintoretto", "comparative", "", 1),
        ("Il Furioso?", "questioned", "", 1),
    ]
    assert [entry.artist for entry in catalogue.entries[-3:]] == ["Titian"] * 3


def test_a_father_and_son_who_differ_only_in_their_dates_are_not_joined():
    father, son = "Pieter Bruegel (1525–1569)", "Pieter Bruegel (1564–1638)"
    assert "their dates differ" in problem(many("Pieter Bruegel", father, son))
    assert roles(many(father, father, son)) == {"0.jpg": "autograph", "1.jpg": "comparative"}


PIECES = [
    "Raphael",
    "Titian",
    "after",
    "and",
    "the",
    "I",
    "di",
    "unknown",
    "Italian",
    "school",
    "called",
    "1500",
    *"(),;?",
]


@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join))
def test_no_wording_with_a_qualifier_beside_the_name_is_autograph(noise):
    authority = Authority(Artist("Raphael"))
    for wording in (f"workshop of {noise}", f"{noise} (attributed)", f"Raphael (copy {noise})"):
        assert authority.standing(wording)[0] is not Standing.OWN
