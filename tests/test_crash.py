"""kill -9 in each stage, on a server that lives on, as a team's does."""

import signal
import sys

import pytest

from pinxit.results import open_run, pointed_to
from pinxit.storage.addresses import open_store
from servers import running
from studies import pinxit, run_study
from unattended import Api, environment, soon, toy_collection

pytestmark = pytest.mark.slow

# Before which write the command dies: a few steps into each stage, and twice while it publishes.
KILLS = [
    *(rf"5 {stage}/.*\.json" for stage in ("ingest", "compare", "tile", "fit", "predict", "draw")),
    r"1 scores\.csv",
    r"1 latest\.json",
]
ALIVE = """
import time
from pinxit.cli.launch import flowing
with flowing("alive"):
    from prefect import flow
    flow(name="alive")(lambda: time.sleep(3600))()
"""


def test_each_killed_run_shows_as_crashed_and_the_next_redoes_nothing(prefect_api, tmp_path):
    collection, out, api = toy_collection(tmp_path / "collection", 2), tmp_path / "results", Api(prefect_api)
    env, results, finished = (
        environment(PREFECT_API_URL=prefect_api, PREFECT_HOME=tmp_path),
        open_store(str(out)),
        {},
    )
    earlier = {run["id"] for run in api.runs("attribute")}

    def states():
        return [run["state_name"] for run in api.runs("attribute") if run["id"] not in earlier]

    with running([sys.executable, "-c", ALIVE], tmp_path / "alive.log", env=env):
        soon(lambda: api.runs("alive"))
        for kill in KILLS:
            done = pinxit(
                "run", collection, "--out", out, env=env | {"SIGNAL_AT": f"SIGKILL {kill}"}, process_group=0
            )
            assert done.returncode == -signal.SIGKILL, done.stderr
            assert not pointed_to(results)
            steps = {key: file for key, file in results.list("cache").items() if key.endswith(".json")}
            assert finished.items() <= steps.items(), f"a step was done again before {kill}"
            finished = steps
        assert pinxit("run", collection, "--out", out, env=env).returncode == 0
        run = open_run(str(out))
        assert [stage for stage, tally in run.record.steps.items() if tally["computed"]] == []
        assert run.scores.equals(run_study(collection, tmp_path / "unbroken").scores)

        soon(lambda: "Running" not in states(), 300)
        assert states() == ["Crashed"] * len(KILLS) + ["Completed"]
        assert [run["state_name"] for run in api.runs("alive")] == ["Running"]  # older than any of them
