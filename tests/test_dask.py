"""Tasks, in threads and on a cluster of real Dask processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from dask_cluster import Cluster
from made_steps import FitWhereabouts, Made, MadeFit, MadeTile, Nothing, Whereabouts
from pinxit.cache.entries import NoResult
from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import Ledger, Stage
from pinxit.errors import BadInput, Failure
from pinxit.results import open_run
from pinxit.settings.request import Request
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently
from servers import free_port, wait_for
from studies import run_study
from toy_method import Toy
from unattended import toy_collection

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory, minio, prefect_api):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path_factory.mktemp("dask"))
        cluster.add("plain")
        cluster.add("strong", "--resources", "GPU=2")
        cluster.wait()
        yield cluster


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    monkeypatch.setenv("PINXIT_DASK", shared_cluster.address)
    return shared_cluster


@pytest.fixture(params=["threads", "cluster"])
def anywhere(request):
    if request.param == "cluster":
        request.getfixturevalue("cluster")


@pytest.fixture
def cache(tmp_path):
    return open_store(str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def no_pause_between_tries(prefect_api, monkeypatch):
    monkeypatch.setattr("pinxit.tasks.fan_out.run_steps.retry_delay_seconds", 0)


@pytest.fixture(scope="module")
def carry_out(prefect_api):
    """Runs steps in a flow that was defined before any setting was made."""
    from pinxit.tasks.fan_out import fan_out
    from pinxit.tasks.runner import task_runner
    from prefect import flow

    stages = []

    @flow(task_runner=task_runner(), persist_result=False)
    def made():
        steps = stages.pop()
        name = {"fit": "train"}.get(steps[0].stage, steps[0].stage)
        return fan_out(name, Stage("", Ledger(steps[0].cache), steps, lambda results: [True] * len(results)))

    def carry_out(*steps, **options):
        stages.append(steps)
        return made(**options)

    return carry_out


@contextmanager
def once(condition, action):
    """Meanwhile, in another thread."""
    thread = threading.Thread(target=lambda: action(wait_for(condition)), daemon=True)
    thread.start()
    yield
    thread.join()


def test_a_step_that_fails_is_tried_again(anywhere, carry_out, cache):
    step = Made(cache, "a.jpg", (Failure("The store does not answer."),))
    assert carry_out(step) == [True]
    assert (step.tries, step.result()) == (2, "a.jpg")


@pytest.mark.parametrize(
    ("error", "tries"), [(BadInput("one", "two"), 1), (NoResult("cache", "a.json"), 1), (Failure("Full."), 3)]
)
def test_an_error_arrives_as_itself_and_bad_input_or_damage_is_not_retried(
    anywhere, carry_out, cache, error, tries
):
    step = Made(cache, "a.jpg", (error,) * 9)
    with pytest.raises(type(error)) as caught:
        carry_out(step)
    assert (caught.value.args, step.tries) == (error.args, tries)


def test_task_runs_are_named_after_their_painting(anywhere, carry_out, cache):
    from prefect import get_client

    run = carry_out(Made(cache, "{Anna}.jpg"), Made(cache, "Maria.jpg"), return_state=True).state_details
    with get_client(sync_client=True) as client:

        def completed():
            tasks = [task for task in client.read_task_runs() if task.flow_run_id == run.flow_run_id]
            return {task.name for task in tasks if task.state_name == "Completed"}

        assert wait_for(lambda: completed() == {"ingest {Anna}.jpg", "ingest Maria.jpg"}, 30)


@pytest.mark.parametrize("cause", [BadInput, KeyboardInterrupt])
def test_a_failure_or_ctrl_c_ends_the_running_fits_and_starts_no_more(anywhere, carry_out, cache, cause):
    steps = [MadeFit(cache, str(number), seconds=100) for number in range(16)]

    def under_way():
        """With all submitted: pydantic makes an error of its own of a Ctrl-C that meets it."""
        doing = sys._current_frames()[threading.main_thread().ident].f_code.co_name
        return steps[0].tries and doing == "next_finished"

    with ExitStack() as stack, pytest.raises(cause):
        if cause is BadInput:
            steps.insert(1, MadeFit(cache, "bad", (BadInput(),)))
        else:
            earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
            stack.callback(signal.signal, signal.SIGINT, earlier)
            stack.enter_context(once(under_way, lambda _: os.kill(os.getpid(), signal.SIGINT)))
        carry_out(*steps)
    wait_for(lambda: len(cache.list("ended")) == sum(step.tries for step in steps if step.seconds), 30)
    assert len(cache.list("tries")) < 12
    assert not cache.list("fit")


def test_a_task_costs_the_flow_little(anywhere, carry_out, cache):
    """In processor time, which a busy machine does not stretch."""
    carry_out(Nothing(cache, "first"))
    began = time.process_time()
    assert carry_out(*(Nothing(cache, str(number)) for number in range(16))) == [True] * 16
    each = (time.process_time() - began) / 16
    print(f"{each * 1000:.0f} ms a task")
    assert each < 0.1


def test_fits_go_to_the_worker_with_a_gpu_and_the_rest_to_any(cluster, carry_out, cache, monkeypatch):
    def workers(kind, batch):
        steps = [kind(cache, f"{batch} {number}") for number in range(8)]
        carry_out(*steps)
        return {step.result() for step in steps}

    assert workers(FitWhereabouts, 1) == {"strong"}
    assert "plain" in workers(Whereabouts, 2)
    monkeypatch.setenv("PINXIT_DASK_GPU", "none")
    assert "plain" in workers(FitWhereabouts, 3)


def test_a_resource_that_no_worker_has_is_an_error_before_any_work(cluster, carry_out, cache, monkeypatch):
    monkeypatch.setenv("PINXIT_DASK_GPU", "H100")
    with pytest.raises(BadInput, match=r'No Dask worker .* has the resource "H100"'):
        carry_out(Made(cache, "a.jpg"))
    assert not cache.list("tries")


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("tcp://", "No Dask scheduler answers"),
        ("http://", "No Dask scheduler answers"),
        ("tls://", "Name the certificates"),
        ("tcp://me:hunter2@", "takes no name or password"),
    ],
)
def test_no_scheduler_is_an_error(carry_out, cache, monkeypatch, start, words):
    monkeypatch.setattr("pinxit.tasks.cluster.CONNECT_SECONDS", 0.3)
    monkeypatch.setenv("PINXIT_DASK", f"{start}127.0.0.1:{free_port()}")
    with pytest.raises(BadInput, match=words) as caught:
        carry_out(Made(cache, "a.jpg"))
    assert "hunter2" not in str(caught.value)


def test_the_code_that_is_compared_is_named_as_in_an_installed_package():
    from pinxit.tasks.remote import _sources

    files = {"results.py", "tasks/fan_out.py", "flows/attribute.py", "wording/changes.toml"}
    assert {f"pinxit/{file}" for file in files} < _sources().keys()


@pytest.mark.parametrize("name", ["pinxit", "torch"])
def test_a_worker_with_other_code_writes_nothing(cluster, carry_out, cache, monkeypatch, name):
    from pinxit.tasks import remote

    monkeypatch.setitem(remote.SOFTWARE, name, "a later one")
    with pytest.raises(BadInput, match=f"has another {name} than the flow"):
        carry_out(step := Made(cache, "a.jpg"))
    assert not step.tries


def test_a_folder_that_a_worker_cannot_see_is_an_error(cluster, carry_out, cache, monkeypatch):
    monkeypatch.setattr(Path, "mkdir", lambda *_, **__: None)  # as if on the disk of another machine
    with pytest.raises(BadInput, match=r"cannot see .* Use s3://"):
        carry_out(Made(cache, "a.jpg"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": "x"}, "other weights"),
        ({"precision": "float16"}, "computes in"),
        ({"device": "cuda (H100)"}, "computes on"),
    ],
)
def test_a_worker_unlike_the_one_inspected_tiles_nothing(cluster, carry_out, cache, change, words):
    step = MadeTile(cache, "a.jpg", method=Toy(), machine=replace(inspect_machine(Toy()), **change))
    with pytest.raises(BadInput, match=words):
        carry_out(step)
    assert not step.tries


def test_a_worker_that_cannot_reach_the_prefect_server_still_does_the_work(
    cluster, carry_out, cache, monkeypatch
):
    from pinxit.tasks.cluster import _WithoutSecrets

    def from_afar(context, serialize=_WithoutSecrets.serialize):
        sent = serialize(context)
        sent["settings"]["api"]["url"] = nowhere
        return sent

    nowhere = f"http://127.0.0.1:{free_port()}/api"
    monkeypatch.setattr(_WithoutSecrets, "serialize", from_afar)
    assert carry_out(*(Made(cache, str(number)) for number in range(4))) == [True] * 4


def test_no_credential_travels_in_a_task(cluster, carry_out, bucket, prefect_api, monkeypatch):
    import cloudpickle
    from distributed import Client
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_KEY, PREFECT_API_URL, temporary_settings

    sent, submit = [], Client.submit
    monkeypatch.setattr(
        Client,
        "submit",
        lambda client, *a, **k: sent.append(cloudpickle.dumps((a, k))) or submit(client, *a, **k),
    )
    password = os.environ.get("PREFECT_API_AUTH_STRING", "admin:hunter2")
    secrets = {PREFECT_API_AUTH_STRING: password, PREFECT_API_KEY: "hunter2"}
    with temporary_settings(secrets | {PREFECT_API_URL: prefect_api.replace("://", f"://{password}@")}):
        assert carry_out(Made(open_store(bucket), "a.jpg")) == [True]
    [task] = sent
    assert bucket.encode() in task
    for secret in (
        "hunter2",
        password.partition(":")[2],
        os.environ["AWS_ACCESS_KEY_ID"],
        os.environ["AWS_SECRET_ACCESS_KEY"],
    ):
        assert secret.encode() not in task


def test_dask_is_not_imported_without_the_setting():
    code = "import sys, pinxit.flows.attribute as f; f.attribute.task_runner.duplicate(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"dask", "distributed", "prefect_dask", "prefect"}.intersection(modules) == {"prefect"}


def test_workers_give_the_scores_of_one_machine_though_the_cache_is_damaged_and_one_is_killed(
    cluster, bucket, tmp_path, monkeypatch
):
    from distributed import Client
    from pinxit.flows.attribute import attribute

    folder, collection = open_store(toy_collection(tmp_path / "collection", 2)), open_store(f"{bucket}/in")
    for key in folder.list():
        collection.copy(folder, key, key)
    alone = run_study(collection.address, f"{bucket}/out", folds=2)
    cache = alone.results.inside("cache")
    for stage in ("fit", "predict", "aggregate"):
        concurrently(cache.delete, cache.list(stage))
    tiles = min(key for key in cache.list("tile") if key.endswith(".parquet"))
    cache.write(tiles, cache.read(tiles)[::-1])  # which only a worker will read

    monkeypatch.setenv("PINXIT_DASK_GPU", "none")
    with Client(cluster.address, set_as_default=False) as client:

        def predicting():
            names = {at: worker["name"] for at, worker in client.scheduler_info(-1)["workers"].items()}
            return any(
                names[at] == "plain" and "predict-" in str(keys) for at, keys in client.processing().items()
            )

        with once(predicting, lambda _: cluster.workers.pop("plain").kill()):
            run = open_run(attribute(Request(collection=collection.address, out=f"{bucket}/out", folds=2)))
    assert run.scores.equals(alone.scores)
    assert (run.record.steps["tile"]["computed"], list(cluster.workers)) == (1, ["strong"])


def test_losing_the_last_worker_with_the_resource_or_the_scheduler_is_a_failure(
    cluster, carry_out, cache, monkeypatch
):
    """The last test: it destroys the cluster."""
    import dask.config

    cluster.add("late")
    cluster.wait()
    step = MadeFit(cache, "a", seconds=100)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        once(lambda: step.tries, lambda _: cluster.workers["strong"].kill()),
        pytest.raises(Failure, match=r'No Dask worker .* has the resource "GPU"'),
    ):
        carry_out(step)

    monkeypatch.setattr("pinxit.tasks.cluster.CONNECT_SECONDS", 2)
    monkeypatch.setenv("PINXIT_DASK_GPU", "none")
    step = MadeFit(cache, "b", seconds=100)
    with (
        once(lambda: step.tries, lambda _: cluster.scheduler.kill()),
        pytest.raises(Failure, match="scheduler was lost"),
    ):
        carry_out(step)
