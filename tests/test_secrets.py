"""Whole runs from S3 to S3. An unpublished attribution is a secret, and so are the keys."""

import csv
import os
from urllib.parse import urlsplit

import pytest

from pinxit.results import open_run
from pinxit.settings.request import Request
from pinxit.storage.addresses import open_store
from studies import pinxit
from unattended import TESTS, toy_collection

# Loaded by every Python process of the run, the server included. It lets nothing leave the machine.
WATCHER = """
import sys

from pinxit.methods.registry import METHODS

METHODS["toy"] = "toy_method:Toy"

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        place = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        place = (*arguments, 0)
    else:
        return
    if isinstance(place, tuple):
        with open({log!r}, "a") as log:
            print(f"{{place[0].decode() if isinstance(place[0], bytes) else place[0]}}:{{place[1]}}", file=log)
        if place[0] not in ("127.0.0.1", b"127.0.0.1"):
            raise OSError("not on loopback")

sys.addaudithook(watch)
"""


@pytest.mark.slow
def test_a_run_leaves_no_credential_and_talks_only_to_its_store_and_server(bucket, tmp_path):
    folder, collection = (
        open_store(toy_collection(tmp_path / "collection", 2)),
        open_store(f"{bucket}/collection"),
    )
    for key in folder.list():
        collection.copy(folder, key, key)
    (home := tmp_path / "home").mkdir()
    (tmp_path / "sitecustomize.py").write_text(WATCHER.format(log=str(tmp_path / "connections")))
    # Neither CI nor DO_NOT_TRACK is passed on: pinxit must silence the telemetry by itself.
    environment = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "OMP_"))}
    path = os.pathsep.join(filter(None, [str(tmp_path), str(TESTS), os.environ.get("PYTHONPATH")]))
    environment |= {"HOME": str(home), "PYTHONPATH": path, "PREFECT_LOGGING_LEVEL": "DEBUG"}

    done = pinxit(
        "run", collection.address, "--out", f"{bucket}/out", "--folds", 2, env=environment, cwd=home
    )
    assert done.returncode == 0, done.stderr

    places = set((tmp_path / "connections").read_text().split())
    assert {place.rpartition(":")[0] for place in places} == {"127.0.0.1"}
    [server] = places - {urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc}
    assert len(places) == 2, server

    left = {"terminal": (done.stdout + done.stderr).encode()}
    for store in (open_store(str(home)), open_store(f"{bucket}/out")):
        left |= {key: store.read(key) for key in store.list()}
    database = b"".join(content for name, content in left.items() if "prefect.db" in name)
    assert collection.address.encode() in database  # the flow's parameters are among what is searched
    for secret in (os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert [name for name, content in left.items() if secret.encode() in content] == []


@pytest.mark.paintings
def test_real_paintings_go_from_s3_to_s3(paintings, bucket, prefect_api):
    from pinxit.flows.attribute import attribute

    artist, folder = "Vincent van Gogh", open_store(str(paintings / "van-gogh"))
    collection = open_store(f"{bucket}/van Gogh")
    rows = list(csv.DictReader(folder.read("works.csv").decode().splitlines()))
    his = [row["file"] for row in rows if row["artist"] == artist]
    others = [row["file"] for row in rows if row["artist"] not in (artist, "")]
    questioned = [his[4], others[2]]
    works = (
        dict.fromkeys(his[:4], artist) | dict.fromkeys(others[:2], "Another") | dict.fromkeys(questioned, "")
    )
    for file in works:
        collection.copy(folder, file, file)
    collection.write("works.csv", "\n".join(["file,artist", *map(",".join, works.items())]).encode())

    study = {"artist": artist, "methods": ["toy"], "folds": 2}
    address = attribute(Request(collection=collection.address, out=f"{bucket}/out", **study))

    run = open_run(f"{bucket}/out")
    assert run.store.address == address
    rows = run.scores.rows_by_key("file", named=True, unique=True)
    assert rows.keys() == works.keys()
    assert {file for file, row in rows.items() if row["role"] == "questioned"} == set(questioned)
    assert all(0 <= row["ci_low"] <= row["score"] <= row["ci_high"] <= 1 for row in rows.values())
    assert len(run.store.list("heatmaps")) == 2 * len(works)
    assert artist in run.store.read("report.html").decode()
