"""The wheel, installed away from the checkout, and used in a folder that has its own flows/ and tasks.py."""

import os
import re
import subprocess
import sys
from importlib.metadata import distributions
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

import pytest

from pinxit.demo.gallery import BY_COPYIST, BY_MASTER, FRAMED
from pinxit.results import open_run
from servers import program, running, wait_for
from unattended import TESTS, Api, toy_collection

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
EVERYTHING = """
import importlib, pkgutil, pinxit, timm, flows.mine
for module in pkgutil.walk_packages(pinxit.__path__, "pinxit."):
    if not module.name.endswith("_kernels"):  # which need a GPU's build of torch
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, with only the libraries that the wheel requires. They are linked from those of the tests."""
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        return subprocess.check_output([program("uv"), "--quiet", *arguments], cwd=ROOT, text=True)

    uv("build", "--out-dir", folder)  # the wheel is built from the source archive, so with no stale build/
    uv("venv", "--python", sys.executable, folder / "venv")
    uv(
        "pip",
        "install",
        "--python",
        folder / "venv",
        "--no-deps",
        "--compile-bytecode",
        *folder.glob("*.whl"),
    )
    required = re.findall(r"(?m)^([\w.-]+)==", uv("export", "--frozen", "--no-dev", "--no-emit-project"))
    [packages] = folder.glob("venv/lib/python*/site-packages")
    for library in chain.from_iterable(distributions(name=name) for name in required):
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(library.locate_file(top))
    return folder / "venv" / "bin" / "pinxit"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, prefect_api):
    """Options that start a process among a user's own modules. It joins this process's local server."""
    folder = tmp_path_factory.mktemp("crowded")
    (folder / "flows").mkdir()
    for name in ("tasks.py", "deployments.py"):
        (folder / name).write_text(f"raise SystemExit('the wrong {name}')")
    (folder / "flows" / "mine.py").write_text("print('mine')")  # with no __init__.py
    ours = ("PYTHON", "PREFECT_", "PINXIT_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {
        "cwd": folder,
        "env": environment | {"PREFECT_HOME": str(Path(os.environ["PREFECT_HOME"]).parent)},
    }


@pytest.fixture(scope="module")
def api(installed, crowded, prefect_api):
    """`pinxit serve`, for any collection."""
    log = crowded["cwd"] / "serve.log"
    with_toy = crowded["env"] | {"PYTHONPATH": f"{TESTS / 'site'}{os.pathsep}{TESTS}"}
    with running([installed, "serve"], log, cwd=crowded["cwd"], env=with_toy) as serve:
        wait_for(lambda: "/deployments" in log.read_text() or serve.poll() is not None, 300)
        assert serve.poll() is None, log.read_text()
        yield Api(prefect_api)


def test_the_wheel_holds_one_package_that_imports_whole_and_leaves_a_users_flows_alone(installed, crowded):
    [wheel] = installed.parents[2].glob("*.whl")
    held = {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = [
        path for top in ("pinxit", "deployments", "flows", "tasks") for path in (ROOT / top).rglob("*.*")
    ]
    names = {path.relative_to(ROOT).as_posix() for path in sources if path.suffix != ".pyc"}
    assert held == {f"pinxit/{name.removeprefix('pinxit/')}" for name in names}
    both = [installed.with_name("python"), "-c", EVERYTHING]
    assert subprocess.check_output(both, **crowded) == b"mine\n"


def test_the_form_for_any_collection_publishes_a_run(crowded, api, tmp_path):
    collection = toy_collection(tmp_path / "poplars", works_a_side=2)
    refused = api.start("attribute/any-collection", request={"collection": "collection"})
    assert "A full path on the server" in refused.json()["detail"]
    flow_run = api.run("attribute/any-collection", request={"collection": str(collection)})
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    [out] = (crowded["cwd"] / "pinxit-results").iterdir()
    assert flow_run["name"].startswith(out.name)
    assert b"<style" in open_run(out).store.read("report.html")


@pytest.mark.skipif(not os.environ.get("PINXIT_TEST_DEMO"), reason="minutes of a CPU: set PINXIT_TEST_DEMO=1")
def test_the_demo_catches_the_copy_and_sees_through_the_frame(installed, crowded):
    done = subprocess.run([installed, "demo"], capture_output=True, **crowded)
    assert done.returncode == 0, done.stderr.decode()
    assert [
        line for line in done.stderr.decode().splitlines() if "━" not in line and " left." not in line
    ] == []
    scores = open_run(crowded["cwd"] / "pinxit-demo").scores.filter(method="dense-probe", role="questioned")
    verdicts = dict(scores.filter(region="")["file", "verdict"].rows())
    assert verdicts[BY_MASTER] == verdicts[FRAMED] == "consistent"
    assert verdicts[BY_COPYIST] == "inconsistent"
