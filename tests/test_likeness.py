from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load, save

from benchmarks.likeness import FIVE, ORIGINAL, search, shortlisted, signatures
from pinxit.audit import shortlist
from pinxit.audit.likeness import Pair, agreement, compare, keypoint_matches, keypoints_only, signature
from pinxit.cache.entries import Cache
from pinxit.cache.stage import Ledger
from pinxit.stages import duplicates
from pinxit.stages.ingest import SIGNATURE
from pinxit.storage.addresses import open_store

WIDTH, HEIGHT = 400, 500


@cache
def painting(design, hand=0):
    """Forms that follow `design`, each a little astray, under brushwork that follows `hand`."""
    forms, strokes = np.random.default_rng(design), np.random.default_rng([design, hand, 1])
    canvas = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
    for _ in range(120):
        centre = forms.uniform(0, (WIDTH, HEIGHT)) + strokes.normal(0, 2, 2)
        shape = centre.tolist(), forms.uniform(20, 110, 2).tolist(), forms.uniform(0, 180)
        cv2.ellipse(canvas, shape, forms.integers(20, 235, 3).tolist(), -1)
    brushwork = cv2.GaussianBlur(strokes.normal(0, 45, (HEIGHT, WIDTH, 1)), (0, 0), 1.3)
    return (cv2.GaussianBlur(canvas, (0, 0), 1.5) + brushwork[..., None]).clip(0, 255).astype(np.uint8)


def signed(pixels):
    return signature(pixels, np.ones(pixels.shape[:2], bool))


@cache
def gallery():
    return [signed(painting(design)) for design in range(16)]


def resized(pixels, size):
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def framed(pixels):
    frame = painting(99).copy()
    frame[80:-80, 70:-70] = resized(pixels, (WIDTH - 140, HEIGHT - 160))
    return frame


def with_colour_bar(pixels):
    return np.vstack([pixels, painting(99)[:110]])


def watermarked(pixels):
    marked = pixels // 6  # on a dark picture the lettering is the boldest thing
    for line in range(40, HEIGHT, 80):
        cv2.putText(marked, "PICTURE LIBRARY", (5, line), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (150, 150, 150), 2)
    return marked


def oval(pixels):
    inside = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), (200, 250), (190, 240), 0, 0, 360, 1, -1)
    return np.where(inside[..., None], pixels, np.uint8(255))


SURROUNDS = [framed, with_colour_bar, watermarked, oval]
REPRODUCTIONS = {
    "cropped": lambda pixels: pixels[60:, :-70],
    "detail": lambda pixels: resized(pixels[130:380, 150:350], (WIDTH, HEIGHT)),
    "recoloured": lambda pixels: (255 * (pixels / 255) ** np.array([0.6, 1.3, 2.0])).astype(np.uint8),
    "black and white": lambda pixels: pixels[..., [0, 0, 0]],
    "small and squashed": lambda pixels: resized(pixels, (200, 200)),
    "mirrored and cropped": lambda pixels: pixels[90:, :40:-1],
    "tilted": lambda pixels: cv2.warpAffine(pixels, cv2.getRotationMatrix2D((200, 250), 6, 1), (400, 500)),
    "framed": framed,
    "with a colour bar": with_colour_bar,
}


@pytest.mark.parametrize("way", REPRODUCTIONS)
def test_another_photograph_of_a_painting_is_shortlisted_and_is_the_same_work(way):
    second = signed(REPRODUCTIONS[way](painting(3)))
    assert (3, 16) in shortlisted([*gallery(), second])
    assert compare(gallery()[3], second).likeness == "same-work"
    assert keypoint_matches(second, [keypoints_only(item) for item in gallery()]) == [3]


@pytest.mark.parametrize("size", [(400, 500), (256, 256), (130, 160)])
def test_a_copy_is_the_same_composition_however_small_its_photograph(size):
    copy = signed(resized(painting(3, hand=1), size))
    assert (3, 16) in shortlisted([*gallery(), copy])
    assert compare(gallery()[3], copy) == Pair("same-composition")
    assert keypoint_matches(copy, [keypoints_only(item) for item in gallery()]) == [3]


def test_each_of_many_copies_is_shortlisted_with_the_original():
    pairs = shortlisted([*gallery(), *(signed(painting(3, hand)) for hand in range(1, 9))])
    assert {(3, copy) for copy in range(16, 24)} <= set(pairs)


@pytest.mark.parametrize("surround", SURROUNDS)
def test_what_two_photographs_share_besides_the_painting_joins_nothing(surround):
    first = signed(surround(painting(1)))
    assert compare(first, signed(surround(painting(2)))) is None
    assert agreement(first, signed(surround(painting(1, hand=1)))).likeness != "same-work"


def test_unrelated_paintings_give_few_pairs_and_none_is_joined():
    pairs = shortlisted(gallery())
    assert len(pairs) <= 3 * len(gallery()) and all(i < j for i, j in pairs)
    assert not any(compare(gallery()[i], gallery()[j]) for i, j in pairs)


def test_a_close_up_is_placed_on_the_whole_in_either_order():
    whole, detail = gallery()[3], signed(REPRODUCTIONS["detail"](painting(3)))
    pair = compare(whole, detail)
    assert pair.close_up == 1 and compare(detail, whole) == pair.reversed()
    corners = np.divide([(150, 130), (350, 130), (350, 380), (150, 380)], (WIDTH, HEIGHT))
    np.testing.assert_allclose(pair.corners, corners, atol=0.01)


@pytest.mark.parametrize("way", ["cropped", "tilted", "small and squashed"])
def test_a_photograph_of_most_of_a_painting_is_no_close_up(way):
    assert compare(gallery()[3], signed(REPRODUCTIONS[way](painting(3)))) == Pair("same-work")


@cache
def with_copies():
    return [*gallery()[:6], signed(painting(3, hand=1)), signed(painting(5, hand=1))]


def test_among_keeps_only_the_pairs_of_those_photographs():
    assert shortlisted(with_copies(), among=[5]) == [(5, 7)]


def test_the_shortlist_is_the_same_in_small_blocks(monkeypatch):
    whole = shortlisted(with_copies())
    monkeypatch.setattr(shortlist, "INDEXED", 3)
    monkeypatch.setattr(shortlist, "ASKED", 2)
    assert shortlisted(with_copies()) == whole == [(3, 6), (5, 7)]


def test_only_an_added_photograph_is_sought_and_the_earlier_pairs_stay(tmp_path, monkeypatch):
    store, sought = Cache.at(open_store(str(tmp_path))), []
    for number, item in enumerate(with_copies()):
        store.write_entry(f"ingest/{number}", b"0", {SIGNATURE: save(item)})

    def spied(sketches, among):
        sought.append(list(among))
        return shortlist.shortlist(sketches, among)

    def found(*numbers):
        return list(duplicates.find_pairs({f"{n}.jpg": f"ingest/{n}" for n in numbers}, Ledger(store)))

    monkeypatch.setattr(duplicates, "shortlist", spied)
    assert found(0, 3, 5, 6) == [("3.jpg", "6.jpg")]
    assert found(7, 6, 5, 3) == [("7.jpg", "5.jpg"), ("6.jpg", "3.jpg")]
    assert sought == [[0, 1, 2, 3], [0]]


def test_a_signature_of_keypoints_only_is_small_and_holds_no_picture():
    stripped = keypoints_only(gallery()[3])
    assert stripped.keys() == {"points", "codes"} and len(save(stripped)) < 6000


def test_a_signature_is_small_and_compares_the_same_after_storing_and_in_either_order():
    copy = signed(painting(3, hand=1))
    assert len(save(copy)) < 110_000
    assert agreement(load(save(copy)), gallery()[3])[:2] == agreement(gallery()[3], copy)[:2]


@given(st.integers(1, 120), st.integers(1, 120), st.sampled_from([0, 1, 255]), st.booleans())
def test_blank_and_tiny_pictures_are_like_nothing(width, height, contrast, painted):
    pixels = np.random.default_rng(0).integers(0, contrast + 1, (height, width, 3), np.uint8)
    odd = load(save(signature(pixels, np.full((height, width), painted))))
    assert shortlisted([odd]) == [] and shortlisted([odd, odd]) in ([], [(0, 1)])
    assert keypoint_matches(gallery()[0], [load(save(keypoints_only(odd)))]) == []
    assert compare(odd, gallery()[0]) is None
    assert compare(odd, odd) is None or (painted and contrast)


@pytest.mark.paintings
def test_the_van_goghs_photographed_twice_are_found_and_no_others_joined(paintings):
    pairs = search(signatures(paintings / "van-gogh-twice"))
    joined = [names for names, pair in pairs.items() if pair.likeness == "same-work"]
    assert len(joined) >= 27 and all(a[:-1] == b[:-1] for a, b in joined)


@pytest.mark.paintings
def test_every_bridgewater_copy_is_a_copy_and_none_the_same_work(paintings):
    versions = signatures(paintings / "bridgewater")
    pairs = search(versions | signatures(paintings / "raphael"))
    assert {pairs[ORIGINAL, copy].likeness for copy in versions.keys() - {ORIGINAL}} == {"same-composition"}
    assert [names for names, pair in pairs.items() if pair.likeness == "same-work"] == [
        (ORIGINAL, "raphael-20")
    ]


@pytest.mark.paintings
@pytest.mark.parametrize("collection", FIVE)
def test_no_two_paintings_of_a_collection_are_joined(paintings, collection):
    assert all(pair.likeness != "same-work" for pair in search(signatures(paintings / collection)).values())


@pytest.mark.paintings
def test_a_freehand_replica_has_its_originals_design(paintings):
    every = signatures(paintings / "cezanne")
    assert compare(every["cezanne-10"], every["replica-34"]).likeness == "same-composition"
    assert compare(every["cezanne-10"], every["replica-15"]) is None
