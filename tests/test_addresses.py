import os
import shutil
import traceback
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pinxit.errors import BadInput
from pinxit.results import open_run
from pinxit.runs.acceptance import accept, accepted_run
from pinxit.runs.pruning import prune
from pinxit.storage import addresses, folder
from pinxit.storage.addresses import normal_address, open_store

SHAPES = [
    *(f"{start}AKIAKEY:{{}}@bucket/a" for start in ("s3://", "S3://", "s3:/", "s3:", "s3:\\\\", "s3//", "")),
    *(f"{start}me:{{}}@example.org/a" for start in ("https://", "https:/", "'s3://", "/home/me/s3:/")),
    "s3://AKIAKEY:{}",
    "s3://bucket/a?X-Amz-Signature={}",
    "s3://bucket/a?region=eu&secret_key={}",
]


@pytest.mark.parametrize("shape", SHAPES)
@given(st.text("/\\@:?#+=%. \n\0a7é", max_size=4), st.text("/\\@:?#+=%. \n\0a7é", max_size=4))
@example("wJal/", "/bPx+")
def test_an_address_with_a_secret_is_refused_and_not_repeated(shape, before, after):
    with pytest.raises(BadInput) as caught:
        normal_address(shape.format(before + "hunter" + "2" + after))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "address", ["s3:/bucket", Path("s3://bucket"), "s3:bucket", "s3:\\\\bucket", "s3:///a", "s3://", "gs:/a"]
)
def test_a_mistyped_url_is_not_taken_for_a_folder(address):
    with pytest.raises(BadInput, match="s3://bucket/prefix with two slashes"):
        normal_address(address)


@pytest.mark.parametrize("name", ["scan@2x.jpg", "a:b", "Raphael: the heads", "s3", "why?.jpg", "x/me:a@b"])
def test_a_name_that_only_looks_odd_is_kept(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert normal_address(name) == normal_address(normal_address(name)) == f"{tmp_path}/{name}"
    assert normal_address(f" S3://bucket/{name}/") == f"s3://bucket/{name}"


def test_a_tilde_is_a_home_or_a_folder_that_is_there_or_else_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with pytest.raises(BadInput, match="leads to no folder"):  # as for a system's user
        normal_address("~/a")
    for name in ("home", "~drafts"):
        (tmp_path / name).mkdir()
    assert [*map(normal_address, ["~/a", "~drafts"])] == [f"{tmp_path}/home/a", f"{tmp_path}/~drafts"]
    with pytest.raises(BadInput, match="'~no-such-user/a' leads to no folder"):
        normal_address("~no-such-user/a")


class OnWindows(PureWindowsPath):
    def resolve(self):
        return OnWindows("C:\\Users") / self


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("Anna\\Raphael\\", "C:/Users/Anna/Raphael"),
        ("D:\\scans\\a@b", "D:/scans/a@b"),
        ("D://scans", "D:/scans"),
        ("\\\\server\\share\\scans", "//server/share/scans"),
    ],
)
def test_a_windows_path_is_written_with_slashes(typed, address, monkeypatch):
    monkeypatch.setattr(addresses, "Path", OnWindows)
    assert normal_address(typed) == normal_address(address) == address


def test_a_run_is_opened_accepted_and_pruned_by_its_windows_path(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "C:" / "results")
    monkeypatch.chdir(tmp_path)  # where "C:/results" is then that folder
    monkeypatch.setattr(addresses, "Path", OnWindows)
    run = open_run("C:\\results")
    assert open_run(run.store.address) == accept(f"C:\\results\\runs\\{run.id}") == run
    assert prune("C:\\results", keep=1).kept == [accepted_run("C:\\results").id]


def test_on_windows_a_stamp_follows_the_content_though_no_date_does(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "WINDOWS", True)
    (path := tmp_path / "a.tif").write_bytes(b"before")
    store = open_store(tmp_path)
    before, unasked = store.list()["a.tif"].stamp, store.list()["a.tif"]
    assert store.list()["a.tif"].stamp == before
    path.write_bytes(b"edited")
    assert unasked.stamp != before  # with the size and dates of the old listing


def test_a_pipe_is_neither_listed_nor_waited_on(tmp_path):
    os.mkfifo(tmp_path / "works.csv")
    assert open_store(tmp_path).list() == {}
    with pytest.raises(FileNotFoundError):
        open_store(tmp_path).read("works.csv")
