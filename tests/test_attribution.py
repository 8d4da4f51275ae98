import pytest

from made_catalogues import TWO, as_csv, findings, problem, read, roles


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
        *[("Raphael", other) for other in ("Rafael", "Rapheal", "Raffaello Sanzio", "Raphael (1483–1520)")],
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


@pytest.mark.parametrize(("artist", "cell"), [("Raphael", "copy"), ("", "copy"), ("Raphael?", "pupil")])
def test_a_relation_that_cannot_hold_is_named(artist, cell):
    line = problem(related(artist, cell))
    assert line.startswith("works.csv, row 3: ") and "relation" in line
