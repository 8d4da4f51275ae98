from unittest.mock import Mock

import pytest
from PIL import Image

from made_collection import BY_MASTER
from pinxit.demo.painter import paint
from pinxit.errors import Failure
from pinxit.stages import tile
from studies import run_study


def repaint(file, seed):
    """With a seed that no other test uses, so that this process has not decoded it."""
    Image.fromarray(paint(seed, "master", (480, 360))).save(file)


def test_a_questioned_photograph_is_decoded_once_whole_and_once_trimmed_for_all_its_alterations(
    small_collection, tmp_path, monkeypatch
):
    repaint(small_collection / BY_MASTER, 7001)
    monkeypatch.setattr(tile, "decode_within", decoding := Mock(wraps=tile.decode_within))
    run = run_study(small_collection, tmp_path / "results", folds=2)
    assert sum(call.args[1] == BY_MASTER for call in decoding.call_args_list) == 2
    assert run.survival.filter(file=BY_MASTER, region="")["score"].n_unique() == 7


@pytest.mark.parametrize("file", [BY_MASTER, "images/master-01.jpg"])
def test_a_photograph_that_changes_between_ingest_and_tiling_is_refused(
    small_collection, tmp_path, monkeypatch, file
):
    repaint(small_collection / file, 7002)
    original = tile.hash_file(small_collection / file)

    def change_and_read(cache, photograph, read=tile.read_paint):
        if photograph.sha256 == original:
            repaint(small_collection / file, 7003)
        return read(cache, photograph)

    monkeypatch.setattr(tile, "read_paint", change_and_read)
    with pytest.raises(Failure, match=f"{file} changed while the study was running"):
        run_study(small_collection, tmp_path / "results", folds=2)
