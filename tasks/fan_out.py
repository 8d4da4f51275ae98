"""Running a stage as Prefect tasks. A step caches itself in the store, by content and code, so Prefect does not."""

import threading
from typing import Any, TypeVar

from pinxit.tasks.abandoning import Abandoned, abandoned_when, stop_if_unwanted
from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.states import Cancelled
from prefect.utilities.annotations import quote

from pinxit.cache.entries import Damaged
from pinxit.cache.stage import Stage, as_finished
from pinxit.cache.step import Step
from pinxit.errors import BadInput

T = TypeVar("T")


def _worth_retrying(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return not isinstance(state.data, BadInput | Damaged)


@task(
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


def fan_out(name: str, stage: Stage[T]) -> T:
    """A task of this name for each step that is not cached. If one fails, or on Ctrl-C, the rest are cancelled."""
    # No tags: each would cost a request to the server, and a lease that a long fit can lose.
    named = run_step.with_options(name=name, task_run_name=name + " {step.label}")
    futures, over = [], threading.Event()
    try:
        with stage.missing() as (steps, computed), abandoned_when(over.is_set):
            for step in steps:
                futures.append(named.submit(quote(step)))  # type: ignore[call-overload]
            computed += as_finished(futures)
    except BaseException:
        over.set()
        for future in reversed(futures):
            future.wrapped_future.cancel()
        raise
    return stage.result()
