import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from pinxit.demo.painter import paint
from pinxit.errors import BadInput
from pinxit.methods.dense_probe.features import WIDTH
from pinxit.methods.dense_probe.method import DenseProbe
from pinxit.methods.dense_probe.probe import fit_probe
from pinxit.methods.method import Picture
from pinxit.methods.scale import Extent, Scale
from pinxit.scoring import score
from studies import run_study
from ways_of_saving import WAYS, greyed


def test_the_probe_does_not_lean_to_the_larger_side():
    rng = np.random.default_rng(0)
    means, fresh = rng.normal(size=(2, 24, 8 * WIDTH)).astype(np.float32)
    slope, intercept = fit_probe(means, fresh[:5] / 9, np.arange(24) < 4, ridge=0.02, shrinkage=1)
    assert abs((fresh[5:] @ slope + intercept).mean()) < 0.1


def test_the_probe_discounts_what_varies_within_pictures():
    rng, autograph = np.random.default_rng(0), np.arange(10) < 5
    hand, subject = rng.normal(size=(2, WIDTH)).astype(np.float32)
    means = np.outer(autograph, hand + subject).astype(
        np.float32
    )  # by chance, the sides differ in subject too
    slope, _ = fit_probe(means, subject[None], autograph, ridge=0.02, shrinkage=1)
    assert abs(slope @ subject) < 0.05 * (slope @ hand)


def test_patches_keep_the_pictures_shape_and_excluded_pixels_reach_none():
    pixels, mask = paint(1, "master", (384, 170)), np.ones((170, 384), bool)
    mask[:40, :60] = False
    painted_over = np.where(mask[..., None], pixels, np.uint8(255))
    first, second = (DenseProbe().prepare(Picture(each, mask), Scale(256)) for each in (pixels, painted_over))
    assert len(first.boxes) == 18 * 8 - 3 * 2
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
    small_collection, tmp_path
):
    run = run_study(small_collection, tmp_path / "results", ["dense-probe"])
    ours, theirs = (run.scores.filter(role=role)["score"].mean() for role in ("autograph", "comparative"))
    # By both hands, so that its score lies where a change would show.
    pixels = np.asarray(Image.open(small_collection / "images/questioned-both.jpg"))
    files = [tmp_path / "colour.png", tmp_path / "grey.png"]
    Image.fromarray(pixels).save(files[0])
    Image.fromarray(greyed(pixels)).save(files[1])
    for number, way in enumerate(WAYS.values()):
        files.append(tmp_path / f"{number}{way.suffix}")
        way.save(pixels, files[-1])
    colour, grey, *scores = score(tmp_path / "results", files).scores["score"]
    moves = {
        name: abs(s - (grey if way.grey else colour)) / (ours - theirs)
        for (name, way), s in zip(WAYS.items(), scores, strict=True)
    }
    print(sorted(moves.items(), key=lambda item: -item[1])[:5])
    assert max(moves.values()) <= 1 / 20
