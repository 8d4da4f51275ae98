import os
from pathlib import Path

import pytest
from hypothesis import settings

from pinxit.methods.registry import METHODS

pytest_plugins = ["servers"]

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="pinxit-tests",
    AWS_SECRET_ACCESS_KEY="not-a-real-secret",
    AWS_DEFAULT_REGION="us-east-1",
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def paintings():
    """The folder of real collections."""
    folder = Path(os.environ.get("PINXIT_PAINTINGS", Path(__file__).parents[2] / "shared" / "paintings"))
    if not folder.is_dir():
        pytest.skip("no real paintings: set PINXIT_PAINTINGS")
    return folder


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no GPU")


@pytest.fixture(scope="session", autouse=True)
def toy_method():
    """All that a new method needs, beside its module: a line in the table."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, "toy", "toy_method:Toy")
        yield


@pytest.fixture(scope="session")
def demo_paintings(tmp_path_factory):
    """Twelve simulated works a side and three questioned. Shared, so copy it before changing it."""
    from made_collection import BY_BOTH, BY_MASTER, paint_collection
    from studies import AWKWARD_TITLE, edit_catalogue

    folder = tmp_path_factory.mktemp("demo")
    paint_collection(folder)
    edit_catalogue(folder, {BY_BOTH: {"title": AWKWARD_TITLE}})
    with (folder / "regions.csv").open("a") as regions:
        regions.write(f"{BY_MASTER},Sky,100,20,300,160\n{BY_MASTER},A speck,5,5,8,8\n")
    return folder


@pytest.fixture(scope="session")
def small_run(demo_paintings, tmp_path_factory):
    """A finished run of the toy method on the demo's paintings. Shared, so do not change it."""
    from studies import run_study

    return run_study(demo_paintings, tmp_path_factory.mktemp("results"))


@pytest.fixture
def small_collection(tmp_path):
    """A test's own: three simulated works a side, three questioned, and a study.toml that runs in seconds."""
    from made_collection import paint_collection
    from studies import QUICK_STUDY

    folder = tmp_path / "collection"
    paint_collection(folder, works_a_side=3)
    (folder / "study.toml").write_text(QUICK_STUDY)
    return folder
