import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.linear_model import Ridge

from pinxit.demo.painter import paint
from pinxit.errors import BadInput
from pinxit.methods.backbones import pretrained
from pinxit.methods.dense_probe.cells import is_plain, stretched
from pinxit.methods.dense_probe.method import DenseProbe
from pinxit.methods.dense_probe.probe import Whitening, leave_out_ridge
from pinxit.methods.dense_probe.transformer import Linear, transformer
from pinxit.methods.dense_probe.views import DETAIL, WIDTH
from pinxit.methods.method import Picture
from pinxit.methods.scale import Extent, Scale
from pinxit.scoring import score
from pinxit.training.device import device, precision
from pinxit.training.examples import Example, PatchSet
from studies import run_study
from ways_of_saving import WAYS, greyed


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_leaving_works_out_in_closed_form_is_ridge_regression_without_them(shape):
    points, positive = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 3 == 0
    folds = [np.isin(np.arange(shape[0]), rows) for rows in ([0], [1, 3, 4], [], [5], [0, 2, 4])]
    for fold, slope, intercept in zip(folds, *leave_out_ridge(points, positive, 0.5, folds), strict=True):
        plain = Ridge(0.5).fit(points[~fold], 2 * positive[~fold] - 1).coef_
        np.testing.assert_allclose(slope / np.linalg.norm(slope), plain / np.linalg.norm(plain), atol=1e-4)
        alone = leave_out_ridge(points[~fold], positive[~fold], 0.5, [fold[~fold]])
        np.testing.assert_allclose([*slope, intercept], [*alone[0][0], *alone[1]], atol=1e-6)


def test_many_folds_and_labellings_together_give_what_each_gives_alone(monkeypatch):
    monkeypatch.setattr("pinxit.methods.dense_probe.probe.AT_ONCE", 200)
    points, folds = np.random.default_rng(0).normal(size=(30, 8)), [*np.eye(30, dtype=bool)]
    labellings = np.arange(30) % 3 == np.arange(3)[:, None]
    slopes, intercepts = leave_out_ridge(points, labellings, 0.5, folds)
    for fold, labelling in np.ndindex(intercepts.shape):
        [slope], [intercept] = leave_out_ridge(points, labellings[labelling], 0.5, [folds[fold]])
        together = [*slopes[fold, labelling], intercepts[fold, labelling]]
        np.testing.assert_allclose(together, [*slope, intercept], atol=1e-6)


def made_example(work, autograph, rng, *more):
    arrays = {
        "mean": rng.normal(size=2 * WIDTH).astype(np.float32),
        "departures": rng.normal(size=(4, 2 * WIDTH)),
    } | {name: rng.normal(size=2 * WIDTH) for name in more}
    contrasts = () if autograph else (f"rival {int(work) % 2}",)
    return Example(PatchSet(np.zeros((0, 4)), np.zeros(0), arrays=arrays), work, autograph, contrasts)


def test_nothing_of_a_held_out_work_reaches_its_model_though_folds_are_fitted_together():
    rng, folds = np.random.default_rng(0), [frozenset("0"), frozenset("7")]
    examples = [made_example(str(number), number < 5, rng, "retake") for number in range(10)]
    before = DenseProbe().fit_folds(examples, folds)
    after = DenseProbe().fit_folds([made_example("0", False, rng, "retake"), *examples[1:]], folds)
    for name in ("whole", "map"):
        np.testing.assert_allclose(after[0][name], before[0][name], atol=1e-6)
        assert abs(after[1][name] - before[1][name]).max() > 1e-3


def test_the_probe_does_not_lean_to_the_larger_side():
    points, fresh = np.random.default_rng(0).normal(size=(2, 24, 3000)) / 3000**0.5
    [slope], [intercept] = leave_out_ridge(points, np.arange(24) < 4, 0.05, [np.zeros(24, bool)])
    assert abs((fresh @ slope + intercept).mean()) < 0.1


def test_whitening_discounts_what_varies_within_pictures():
    hand, subject = np.random.default_rng(0).choice([-1, 1], size=(2, WIDTH)).astype(np.float32)
    whitening = Whitening(np.stack([hand, -hand]), [subject[None]] * 2, np.zeros((0, WIDTH)), shrinkage=1)
    along_hand, along_subject = np.linalg.norm(whitening.points(np.stack([hand, subject])), axis=1)
    assert along_subject < 0.05 * along_hand


def test_a_poorer_photograph_moves_a_score_far_less_once_the_probe_has_seen_retakes():
    """The sides differ in the hand, and also in the direction in which a camera moves a picture."""
    rng = np.random.default_rng(0)
    hand, camera = rng.normal(size=(2, 2 * WIDTH)).astype(np.float32)
    examples = [made_example(str(number), number < 5, rng) for number in range(10)]
    for example in examples:
        example.tiles.arrays["mean"] += (hand + camera) * example.autograph

    def leaning():
        slope = DenseProbe().fit(examples, 0)["whole"][0, :-1]
        return abs(slope @ camera) / (slope @ hand)

    before = leaning()
    examples[0].tiles.arrays["retake"] = camera / 2
    assert before > 0.8 and leaning() < 0.05


def test_the_transformer_is_timms():
    images = torch.randn(1, 3, 42, 70, generator=torch.Generator().manual_seed(0))
    ours, theirs = (
        transformer(DETAIL, "", 12, WIDTH // 2),
        pretrained(DETAIL, "", dynamic_img_size=True).eval(),
    )
    with torch.inference_mode():
        found = ours.normed([*ours.layers(images.to(device(), precision()))][-1]).float().cpu()
        assert torch.cosine_similarity(found, theirs.forward_features(images), dim=2).min() > 0.99


def test_a_layer_in_float32_keeps_its_weights_when_their_file_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr("pinxit.methods.dense_probe.transformer.precision", lambda: torch.float32)
    save_file({"weight": torch.ones(64, 64), "bias": torch.ones(64)}, path := tmp_path / "layer.safetensors")
    layer = Linear(**load_file(path))
    path.write_bytes(bytes(path.stat().st_size))
    assert layer(torch.ones(1, 64, device=device())).tolist() == [[65] * 64]


def test_a_linear_colour_cast_is_undone_and_a_blank_passage_is_plain():
    pixels = paint(1, "master", (224, 224))
    pixels[:84, :84] = 20
    clean, yellowed = (
        stretched(Picture(each.astype(np.uint8), np.ones((224, 224), bool)))
        for each in (pixels, pixels * [1, 0.9, 0.6] + 0.5)
    )
    assert np.abs(clean.astype(int) - yellowed).mean() < 1.5
    plain = is_plain(clean, (16, 16)).reshape(16, 16)
    assert plain[:4, :4].all() and plain[8:].mean() < 0.1


def test_a_sliver_of_frame_reaches_no_network():
    clean = paint(1, "master", (300, 200))
    edged = np.pad(clean[3:-3, 5:-5], ((3, 3), (5, 5), (0, 0)), constant_values=255)
    first, second = (stretched(Picture(each, np.ones((200, 300), bool))) for each in (clean, edged))
    assert first.shape == (192, 288, 3) and (first == second).all()


def test_patches_keep_the_pictures_shape_and_excluded_pixels_reach_none():
    pixels, mask = paint(1, "master", (384, 170)), np.ones((170, 384), bool)
    mask[:40, :60] = False
    painted_over = np.where(mask[..., None], pixels, np.uint8(255))
    first, second = (DenseProbe().prepare(Picture(each, mask), Scale(256)) for each in (pixels, painted_over))
    assert 0.9 * 36 * 16 < len(first.boxes) <= 36 * 16 - 6 * 4
    assert (first.boxes[:, :2] + first.boxes[:, 2:]).max(axis=0).tolist() == [384, 170]
    assert (first.features == second.features).all()


def test_large_scans_are_seen_at_a_finer_scale():
    steps = [DenseProbe().choose_scale([Extent(side, side)] * 4).step for side in (256, 900, 4000)]
    assert steps == [256, 672, 1344]
    assert DenseProbe(finest=2688).choose_scale([Extent(4000, 3000)] * 4).step == 2688


def test_a_folder_without_the_weights_says_what_to_put_there(tmp_path):
    with pytest.raises(BadInput, match=r"huggingface\.co/timm/vit_base_patch14_dinov2"):
        DenseProbe(weights=str(tmp_path)).weights_hash()


def test_with_no_network_and_no_copy_it_says_what_to_do(tmp_path):
    ask = "from pinxit.methods.dense_probe.method import DenseProbe; DenseProbe().weights_hash()"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", ask], env=offline, capture_output=True, text=True, check=False
    )
    assert "BadInput" in done.stderr and "--set weights=FOLDER" in done.stderr


@pytest.mark.slow
def test_however_a_picture_is_saved_its_score_moves_by_a_twentieth_of_the_gap_at_most(
    small_collection, tmp_path, monkeypatch
):
    monkeypatch.setattr("pinxit.stages.views.ALTERATIONS", ())  # which would take eight times as long
    run = run_study(small_collection, tmp_path / "results", ["dense-probe"])
    ours, theirs = (run.scores.filter(role=role)["score"].mean() for role in ("autograph", "comparative"))
    # By both hands, so that its score lies where a change would show.
    pixels = np.asarray(Image.open(small_collection / "images/questioned-both.jpg"))
    files = [tmp_path / "colour.png", tmp_path / "grey.png"]
    Image.fromarray(pixels).save(files[0])
    Image.fromarray(greyed(pixels)).save(files[1])
    ways = dict([*WAYS.items()][::4])  # test_decode.py compares the pixels of them all
    for number, way in enumerate(ways.values()):
        files.append(tmp_path / f"{number}{way.suffix}")
        way.save(pixels, files[-1])
    colour, grey, *scores = score(tmp_path / "results", files).scores["score"]
    moves = {
        name: abs(s - (grey if way.grey else colour)) / (ours - theirs)
        for (name, way), s in zip(ways.items(), scores, strict=True)
    }
    print(sorted(moves.items(), key=lambda item: -item[1])[:5])
    assert max(moves.values()) <= 1 / 20
