import pytest

from pinxit.errors import BadInput
from pinxit.settings.request import Request
from pinxit.settings.study import read_study

CLEAN = """artist = "Cézanne"
methods = ["window-cnn"]
folds = 5

[window-cnn]
learning_rate = 0.01
protocol = "paper"
"""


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
