"""One body over every method, on the demo's two hands."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import Ledger, in_threads
from pinxit.demo.painter import paint
from pinxit.evidence import splits
from pinxit.methods.registry import METHODS, method_class
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.audit import audit_collection
from pinxit.stages.ingest import open_collection, plan_ingest
from pinxit.stages.predict import plan_predictions
from pinxit.stages.tile import plan_tiles
from pinxit.stages.train import MODEL, plan_training
from pinxit.stages.views import view_study
from pinxit.storage.addresses import open_store

QUICK = [
    *("window-cnn.epochs=3", "window-cnn.batch=32", "window-cnn.overlap=0.5"),
    *("mobilenet.overlap=0", "mobilenet.epochs=30", "mobilenet.batch=16", "resnet-svm.copies=2"),
    *(f"slices-{n}.{setting}" for n in (5, 8) for setting in ("tile=100", "overlap=0", "epochs=1")),
]
SIZE = 384, 384
# As in the demo, the two hands share their palettes and subjects, so only the brushwork tells them apart.
HANDS = {"master": range(1_000_000, 1_000_014), "workshop": range(2_000_000, 2_000_014)}
CHANGED = "master/1000000.png"
HELD_OUT = frozenset(f"{hand}/{seeds[index]}.png" for hand, seeds in HANDS.items() for index in range(3))


def hang(folder, file, seed, hand):
    (folder / file).parent.mkdir(exist_ok=True)
    Image.fromarray(paint(seed, hand, SIZE)).save(folder / file, compress_level=1)


def fold(folder, name, cache):
    """One fold, through the product's own steps."""
    study = read_study(
        Request(collection=str(folder), artist="master", methods=[name], out=str(cache), settings=QUICK)
    )
    ledger, method = Ledger(open_store(str(cache))), study.method(name)
    audited = audit_collection(in_threads(plan_ingest(open_collection(study, ledger))))
    tiled = in_threads(plan_tiles(view_study(method, audited, inspect_machine(method))))
    models = in_threads(plan_training(tiled, [splits.Split("fold", "fold", HELD_OUT, 0)]))
    held_out = replace(tiled, tiles={file: tiled.tiles[file] for file in sorted(HELD_OUT)})
    return replace(in_threads(plan_predictions(held_out, models)), tiled=tiled)


def weights(predicted):
    return predicted.models.store.read(predicted.models.keys["fold"] + MODEL)


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    """Two that differ in one held-out work's pixels, and their one cache."""
    folders = [tmp_path_factory.mktemp(name) for name in ("first", "second", "cache")]
    for folder in folders[:2]:
        for hand, seeds in HANDS.items():
            for seed in seeds:
                hang(folder, f"{hand}/{seed}.png", seed, hand)
    hang(folders[1], CHANGED, 300, "workshop")
    return folders


@pytest.fixture(
    scope="module", params=[*(pytest.param(name, marks=pytest.mark.slow) for name in METHODS), "toy"]
)
def fitted(request, collections):
    """The fold, and its model as `fit` returned it."""
    kind, models = method_class(request.param), []
    fit_model = kind.fit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, "fit", lambda *given: models.append(fit_model(*given)) or models[-1])
        return fold(collections[0], request.param, collections[2]), models[0]


@pytest.fixture
def predicted(fitted):
    return fitted[0]


def test_it_learns_the_two_hands(predicted):
    if predicted.tiled.method.name.startswith("slices"):
        pytest.skip("minutes of a CPU at this size: test_slices.py shows that they learn")
    scores = {
        hand: [r.score() for file, r in predicted.predictions.items() if file.startswith(hand)]
        for hand in HANDS
    }
    assert predicted.predictions.keys() == HELD_OUT
    assert min(scores["master"]) > max(scores["workshop"])
    assert np.mean(scores["master"]) > 0.5 > np.mean(scores["workshop"])


def test_changing_a_held_out_works_pixels_leaves_its_folds_weights_unchanged(predicted, collections):
    before = weights(predicted)
    predicted.models.store.delete(
        predicted.models.keys["fold"] + ".json"
    )  # so that it is really fitted again
    again = fold(collections[1], predicted.tiled.method.name, collections[2])
    assert weights(again) == before
    assert again.predictions[CHANGED].score() != predicted.predictions[CHANGED].score()


def test_it_gives_the_same_scores_after_saving_and_loading(fitted):
    predicted, never_saved = fitted
    for step in predicted.steps.values():
        expected = predicted.tiled.method.predict(never_saved, step.tile.tiles()).patches
        np.testing.assert_allclose(step.patches()[1], expected, atol=1e-6)
