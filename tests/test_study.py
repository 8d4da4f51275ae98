import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pinxit.errors import BadInput
from pinxit.settings.request import Request
from pinxit.settings.results_folder import claim_results_folder, study_name
from pinxit.settings.study import read_study
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder

CLEAN = """artist = "Cézanne"
methods = ["window-cnn"]
folds = 5

[window-cnn]
learning_rate = 0.01
protocol = "paper"
"""


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("PINXIT_RESULTS", str(tmp_path / "results"))
    return tmp_path / "results"


@pytest.fixture
def study(tmp_path):
    def read(content=CLEAN, name="study.toml", **request):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            return read_study(Request(collection=str(tmp_path), **request))
        finally:
            (tmp_path / name).unlink()

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.encode("cp1252"),
        'Artist=" Cézanne "\nMethod = "Window CNN"\nFOLDS = "5"\n'
        '[Window_CNN]\nLearning-Rate = 1e-2\nProtocol = "Paper "',
        'artist = "Cézanne"\nmethods = "window-cnn"\nfolds = 5\nprotocol = "paper"\n"window-cnn.learning_rate" = 0.01',
    ],
)
def test_a_study_file_as_people_save_it_gives_the_same_study(study, content):
    assert study(content) == study()


@pytest.mark.parametrize("name", ["Study.TOML", "study.toml.txt"])
def test_the_study_file_is_found_as_windows_names_it(study, name):
    assert study(name=name) == study()


def test_the_command_line_wins_over_the_study_file(study):
    settled = study(artist="Monet", folds=3, settings=["window-cnn.learning_rate=0.5", "seed=7"])
    assert (settled.artist, settled.folds, settled.seed) == ("Monet", 3, 7)
    assert (settled.method("window-cnn").learning_rate, settled.method("window-cnn").protocol) == (
        0.5,
        "paper",
    )


def test_a_shared_setting_on_the_command_line_wins_over_a_methods_own_in_the_file(study):
    assert study(settings=["protocol=pinxit"]).method("window-cnn").protocol == "pinxit"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("0.01", "0,01"), "line 6.*decimals with a point"),
        (CLEAN.replace('"Cézanne"', "“Cézanne”"), "line 1.*straight quotes"),
        (CLEAN.replace("folds = 5", "folds = 5\nFolds = 6"), "twice"),
        (CLEAN.replace("folds", "fold"), 'no setting "fold". Did you mean "folds"'),
        (CLEAN.replace("folds = 5", "folds = 1"), "folds.*greater than or equal to 2"),
        (CLEAN.replace("folds = 5", 'out = "s3://elsewhere"'), 'no setting "out"'),
        (CLEAN.replace('artist = "Cézanne"', ""), "No artist is named"),
        (CLEAN + "epochs = true", "window-cnn.epochs"),
        (CLEAN + "seed = 3", 'no setting "window-cnn.seed"'),
    ],
)
def test_an_ambiguous_study_file_names_the_cause(study, content, cause):
    with pytest.raises(BadInput, match=cause):
        study(content)


def test_every_wrong_setting_is_told_at_once(study):
    settings = ["window-cnn.epoch=5", "window-cnn.overlap=2", "protocol=papers", "slices-5.tile=big"]
    with pytest.raises(BadInput) as raised:
        study(methods=["window-cnn", "dense-prob"], settings=settings)
    assert len(raised.value.args) == 5
    assert 'Did you mean "window-cnn.epochs"?' in str(raised.value)
    assert 'Did you mean "dense-probe"?' in str(raised.value)


def test_results_may_not_be_the_collection_itself(study, tmp_path):
    with pytest.raises(BadInput, match="mixed with the photographs"):
        study(out=str(tmp_path))


def test_settings_may_come_one_a_line_with_empty_rows(study):
    settled = study(settings=["seed=7\r\n\nwindow-cnn.epochs = 2\n", None, " "])
    assert (settled.seed, settled.method("window-cnn").epochs) == (7, 2)
    assert Request(collection="x", settings="a=1\nb=2").settings == ["a=1", "b=2"]


def test_the_files_other_names_are_only_its_own_artists(study):
    content = 'artist = "Titian"\nalso_known_as = ["Vecellio, Tiziano"]\ndifferent_from = "Tizianello"'
    assert study(content, artist="TITIAN").artist_with_names[1:] == (("Vecellio, Tiziano",), ("Tizianello",))
    assert study(content, artist="Giorgione").also_known_as == ()
    assert study(content, artist="Giorgione", settings=["also_known_as=A; B"]).also_known_as == ("A", "B")


def test_weights_in_the_file_are_relative_to_the_collection_and_on_the_command_line_to_the_user(
    study, tmp_path
):
    content = 'artist = "Titian"\nweights = "nets"'
    assert study(content).methods["dense-probe"]["weights"] == str(tmp_path / "nets")
    assert study(content, settings=["weights=nets"]).methods["dense-probe"]["weights"] == str(
        Path.cwd() / "nets"
    )


def test_reading_the_settings_lists_nothing_below_the_top(study, tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "broken").symlink_to("nowhere")  # which a listing refuses
    assert study().folds == 5


def test_two_studies_never_get_one_results_folder_and_each_keeps_its_own(results):
    long = "x" * 70
    studies = [
        ("/a/images", "Titian"),
        ("/b/images", "Titian"),
        (f"/{long}", "Titian"),
        (f"/{long}", "Lotto"),
    ]
    folders = [claim_results_folder(*study) for study in studies]
    assert len(set(folders)) == 4 and folders[0] == str(results / "images-titian")
    assert [claim_results_folder(collection, artist.upper()) for collection, artist in studies] == folders
    assert len({study_name(*study, out) for study, out in zip(studies, folders, strict=True)}) == 4
    shutil.rmtree(folders[0])
    assert claim_results_folder(*studies[1]) == folders[1]


def test_studies_that_start_together_get_different_folders():
    with ThreadPoolExecutor(8) as pool:
        assert (
            len({*pool.map(lambda number: claim_results_folder(f"/{number}/images", "Titian"), range(8))})
            == 8
        )


def test_results_of_an_earlier_release_stay_with_the_study_that_made_them(results):
    folder, run = Folder(str(results / "images-titian")), "runs/20250101-120000-000001"
    folder.write("latest.json", json.dumps({"run": run}).encode())
    folder.write(f"{run}/run.json", b'{"settings": {"collection": "/b/images", "artist": "Titian"}}')
    assert claim_results_folder("/a/images", "Titian") != folder.address
    assert claim_results_folder("/b/images", "Titian") == folder.address


@pytest.mark.parametrize(
    "collection", ["C:\\Users\\kp\\Venice", "\\\\server\\share\\Venice\\", "s3://art/Venice"]
)
def test_a_study_is_named_after_its_last_folder_on_any_system(collection):
    assert study_name(collection, "Titian") == "venice-titian"


@pytest.mark.slow
def test_on_s3_the_study_file_is_found_and_each_study_has_its_own_results(bucket, monkeypatch):
    monkeypatch.setenv("PINXIT_RESULTS", f"{bucket}/results")
    for key in ("a/images/study.toml", "b/images/Study.toml.txt"):
        open_store(bucket).write(key, b'artist = "Titian"')
    first, second = (read_study(Request(collection=f"{bucket}/{each}/images")) for each in "ab")
    assert first.out == f"{bucket}/results/images-titian" != second.out
    open_store(bucket).write("a/images/study.toml", b'weights = "nets"')
    with pytest.raises(BadInput, match="would be on S3"):
        read_study(Request(collection=f"{bucket}/a/images"))
