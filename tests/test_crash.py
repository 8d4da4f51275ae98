"""kill -9 in each stage, and on a server that lives on, as a team's does."""

import multiprocessing
import os
import signal
from datetime import timedelta
from unittest.mock import Mock

import pytest

from made_steps import run_until_killed
from pinxit.results import pointed_to
from pinxit.runs.pruning import prune
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.storage import leases
from pinxit.storage.addresses import open_store
from studies import pinxit, run_study
from unattended import Api, environment, soon, toy_collection

pytestmark = pytest.mark.slow

# Before which write the process dies: a few steps into each stage, and three times while it publishes.
KILLS = [
    *((5, rf"{stage}/.*\.json") for stage in ("ingest", "tile", "fit", "predict", "draw")),
    *((1, rf"{name}\.\w+") for name in ("scores", "run", "latest")),
]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return toy_collection(tmp_path_factory.mktemp("crash") / "collection", 2)


def test_wherever_a_run_is_killed_the_next_redoes_nothing(collection, tmp_path, monkeypatch):
    forking = multiprocessing.get_context("forkserver")  # so that the slow imports are done once
    forking.set_forkserver_preload(
        ["pinxit.studying", "pinxit.training.device", "matplotlib.figure", "scipy.stats", "sklearn.metrics"]
    )
    results, finished = open_store(tmp_path / "results"), {}
    for kill in KILLS:
        (
            process := forking.Process(target=run_until_killed, args=(collection, results.address, *kill))
        ).start()
        process.join()
        assert process.exitcode == -signal.SIGKILL, kill
        assert not pointed_to(results)
        steps = {key: file for key, file in results.list("cache").items() if key.endswith(".json")}
        assert finished.items() <= steps.items(), f"a step was done again before {kill}"
        finished = steps
    run = run_study(collection, results.address)
    assert [stage for stage, tally in run.record.steps.items() if tally["computed"]] == []
    assert run.scores.equals(run_study(collection, tmp_path / "unbroken").scores)

    monkeypatch.setattr(leases, "STALE_SECONDS", 1e-6)
    prune(results.address, keep=1)
    assert {key.split("/")[1] for key in results.list("runs")} == {run.id}


def test_a_killed_run_shows_as_crashed_and_an_older_one_that_lives_does_not(
    collection, prefect_api, tmp_path, monkeypatch
):
    """With a second automation that is ten times as quick, and watches only this study's tag."""
    from pinxit.deployments import crashes
    from prefect import flow, flow_engine, get_client, tags

    assert crashes.SILENCE.total_seconds() >= 4 * int(os.environ["PREFECT_FLOWS_HEARTBEAT_FREQUENCY"])
    api, tag = (
        Api(prefect_api),
        read_study(Request(collection=str(collection), out=str(tmp_path / "results"))).name,
    )
    monkeypatch.setattr(crashes, "TAG", tag)
    monkeypatch.setattr(crashes, "SILENCE", timedelta(seconds=12))
    monkeypatch.setattr(flow_engine, "MINIMUM_HEARTBEAT_INTERVAL", 1)
    monkeypatch.setattr(flow_engine.BaseFlowRunEngine, "heartbeat_seconds", 1)
    crashes.watch_heartbeats(watcher := Mock(read_automations_by_name=lambda name: []))
    [automation], _ = watcher.create_automation.call_args

    def states(flow):
        return [run["state_name"] for run in api.runs(flow, tags={"all_": [tag]})]

    @flow
    def alive():
        env = environment(PREFECT_API_URL=prefect_api, PREFECT_HOME=tmp_path, SIGNAL_AT="SIGKILL 1 ingest/.*")
        done = pinxit("run", collection, "--out", tmp_path / "results", env=env, process_group=0)
        assert done.returncode == -signal.SIGKILL, done.stderr
        soon(lambda: states("attribute") == ["Crashed"])
        return states("alive")

    with get_client(sync_client=True) as client, tags(tag):
        made = client.create_automation(automation.model_copy(update={"name": tag}))
        try:
            assert alive() == ["Running"]
        finally:
            client.delete_automation(made)
