"""One Prefect task for each stage. A step caches itself in the store, by content and code, so Prefect does not."""

import threading
from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.futures import PrefectFuture
from prefect.states import Cancelled
from prefect.utilities.annotations import quote

from pinxit import progress
from pinxit.errors import BadInput
from pinxit.methods.method import Method
from pinxit.steps.machine import Machine, inspect_machine
from pinxit.steps.step import Step, next_finished
from tasks.abandoning import Abandoned, abandoned_when, stop_if_unwanted


def _worth_retrying(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return not isinstance(state.data, BadInput)


@task(
    task_run_name="{step.stage} {step.label}",
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[1, 4],
    retry_condition_fn=_worth_retrying,
)
def run_step(step: Step[Any]) -> bool | State[Any]:
    try:
        stop_if_unwanted()
        return step.run()
    except Abandoned:
        return Cancelled(message="Its run was over.")


def fan_out(steps: Sequence[Step[Any]]) -> list[bool]:
    """A task for each step of one stage. If one fails, or the run is interrupted, the rest are cancelled."""
    # No tags: each would cost a request to the server, and a lease that a long fit can lose.
    stage, over = run_step.with_options(name=steps[0].stage), threading.Event()
    futures, finished = [], SimpleQueue[PrefectFuture[bool]]()
    try:
        with abandoned_when(over.is_set):
            for step in steps:
                futures.append(stage.submit(quote(step)))  # type: ignore[call-overload]
                futures[-1].add_done_callback(finished.put)
        for _ in futures:
            next_finished(finished).result()
            progress.tell(progress.Advanced())
    except BaseException:
        over.set()
        for future in reversed(futures):
            future.wrapped_future.cancel()
        raise
    return [future.result() for future in futures]


@task(name="inspect machine", cache_policy=NO_CACHE, persist_result=False)
def _inspect(methods: Sequence[Method]) -> Machine:
    return inspect_machine(methods)


def inspect(methods: Sequence[Method]) -> Machine:
    """Submitted, so that it tells of the machine where the steps will run."""
    return _inspect.submit(methods).result()
