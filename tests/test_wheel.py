"""The wheel, installed away from the checkout, and used in a folder that has its own flows/ and tasks.py."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from pinxit.demo.gallery import BY_COPYIST, BY_MASTER, FRAMED
from pinxit.results import open_run
from servers import free_port, program, running, wait_for

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command. Its libraries are the locked ones, which uv already holds."""
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run(
            [program("uv"), "--quiet", *arguments], cwd=ROOT, check=True, stdout=subprocess.DEVNULL
        )

    uv("build", "--wheel", "--out-dir", folder)
    uv("export", "--locked", "--no-emit-project", "--no-hashes", "--output-file", folder / "locked.txt")
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "-c", folder / "locked.txt", *folder.glob("*.whl"))
    return folder / "venv" / "bin" / "pinxit"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Options that start a process among a user's own modules."""
    folder = tmp_path_factory.mktemp("crowded")
    (folder / "flows").mkdir()
    for name in ("flows/__init__.py", "tasks.py", "pinxit.cli.py", "pinxit.deployments.py"):
        (folder / name).write_text(f"raise SystemExit('the wrong {name}')")
    ours = ("PYTHON", "PREFECT_", "PINXIT_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {"cwd": folder, "env": environment | {"PREFECT_HOME": str(folder / "home")}}


@pytest.fixture(scope="module")
def api(installed, crowded):
    """`pinxit serve`, whose server the other commands share."""
    port, log = free_port(), crowded["cwd"] / "serve.log"
    with running([installed, "serve", "--port", port], log, **crowded) as serve:
        wait_for(lambda: "/deployments" in log.read_text() or serve.poll() is not None, 300)
        assert serve.poll() is None, log.read_text()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60) as client:
            yield client


def test_run_and_serve_each_publish_a_run(installed, crowded, api, small_collection):
    results = crowded["cwd"] / "pinxit-results"
    done = subprocess.run([installed, "run", small_collection], capture_output=True, **crowded)
    assert done.returncode == 0, done.stderr.decode()
    [out] = results.iterdir()
    first = open_run(str(out))
    assert b"<style" in first.store.read("report.html")

    [deployment] = api.post("/deployments/filter", json={"flows": {"name": {"any_": ["attribute"]}}}).json()
    form = {"parameters": {"request": {"collection": str(small_collection)}}}
    run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json=form).json()["id"]

    def state():
        return api.get(f"/flow_runs/{run}").json()["state"]

    wait_for(lambda: state()["type"] in ("COMPLETED", "FAILED", "CRASHED"), 300, pause=1)
    assert state()["type"] == "COMPLETED", state()["message"]
    assert open_run(str(out)).id > first.id


def test_the_demo_catches_the_copy_and_sees_through_the_frame(installed, crowded, api):
    done = subprocess.run([installed, "demo"], capture_output=True, **crowded)
    assert done.returncode == 0, done.stderr.decode()
    assert [
        line for line in done.stderr.decode().splitlines() if "━" not in line and " left." not in line
    ] == []
    scores = open_run(crowded["cwd"] / "pinxit-demo").scores.filter(method="dense-probe", role="questioned")
    verdicts = dict(scores.filter(region="")["file", "verdict"].rows())
    assert verdicts[BY_MASTER] == verdicts[FRAMED] == "consistent"
    assert verdicts[BY_COPYIST] == "inconsistent"
