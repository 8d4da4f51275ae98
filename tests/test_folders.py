import pytest

from made_catalogues import problem, read
from pinxit.settings.listing import list_collection

RUN = "20250101-120000-000001"
HASH = "0123456789abcdef" * 2
A_RUN = ["run.json", "patches.parquet", "roc.png", "heatmaps/a-0123abcd.toy.png", f"kept/ingest/{HASH}.jpg"]
RESULTS = [
    *(f"runs/{RUN}/{key}" for key in A_RUN),
    *(f"scored/{RUN}/scores.csv", f"scored/{RUN}/heatmaps/a-0123abcd.toy.map.png", f"sweeps/{RUN}/sweep.png"),
    *(f"cache/ingest/{HASH}.preview.jpg", "cache/running", "check/contact-sheet-1.jpg", "latest.json"),
]


def test_a_folder_that_names_no_painter_is_no_comparative_and_a_sub_folder_may_qualify_one():
    expected = {
        ("autograph", ""): [
            "Raphael",
            "Raphael/late/details",
            "Raphael/The School of Athens",
            "Raphael/1505",
        ],
        ("comparative", ""): ["Other painters", "Titian/copies"],
        ("comparative", "workshop"): ["Raphael/Workshop of Raphael", "Raphael/late/studio"],
        ("comparative", "copy"): ["Raphael/copies"],
        ("questioned", ""): [
            *("To check", "scored", "New folder (2)", "2024-05-01", "questioned/Raphael"),
            *(
                "Raphael/questioned",
                "Raphael/attributed",
                "Raphael/to check",
                "Raphael/unknown",
                "Titian/Raphael?",
            ),
        ],
    }
    stands = {f"{folder}/x.jpg": each for each, folders in expected.items() for folder in folders}
    catalogue = read(photographs=[*stands, "$RECYCLE.BIN/S-1/x.jpg", "System Volume Information/x.jpg"])
    assert catalogue.problems == ()
    assert {entry.file: (entry.role, entry.relation) for entry in catalogue.entries} == stands


@pytest.mark.parametrize("folder", ["Raphael/Titian", "Raphael/Giulio Romano", "Titian/Raphael"])
def test_one_painters_folder_within_anothers_is_a_problem(folder):
    line = problem(read(photographs=["Raphael/a.jpg", "Titian/b.jpg", f"{folder}/c.jpg"]))
    assert line.startswith(f'The folder "{folder}" names two painters.')


@pytest.mark.parametrize("out", ["", "questioned", "Raphael"])
def test_results_among_the_photographs_are_passed_over_and_hide_none(tmp_path, out):
    own = [
        "Raphael/a.jpg",
        "questioned/b.jpg",
        f"Raphael/runs/{RUN}/c.png",
        "Titian/cache/ingest/d.jpg",
        "study.toml",
    ]
    own += ["questioned/check/e.jpg", "Last year/f.png", "questioned/g.CR2"]
    results = [f"{out}/{key}".lstrip("/") for key in RESULTS] + [f"Last year/{key}" for key in A_RUN]
    for key in own + results:
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).touch()
    assert sorted(list_collection(str(tmp_path), out and str(tmp_path / out))) == sorted(own)
