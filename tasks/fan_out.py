"""Running a stage as Prefect tasks. A step caches itself in the store, by content and code, so Prefect does not."""

import threading
from collections.abc import Sequence
from typing import Any, TypeVar

from pinxit.tasks.abandoning import Abandoned, abandoned_when, stop_if_unwanted
from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.states import Cancelled
from prefect.utilities.annotations import quote

from pinxit import progress
from pinxit.cache.entries import Damaged
from pinxit.cache.stage import Stage, as_finished
from pinxit.cache.step import Step
from pinxit.errors import BadInput

T = TypeVar("T")
FEW_TASKS, MANY_TASKS = 12, 48


def _worth_retrying(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return not isinstance(state.data, BadInput | Damaged)


def _run(step: Step[Any]) -> bool:
    stop_if_unwanted()
    return step.run()


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[1, 4],
    retry_condition_fn=_worth_retrying,
)
def run_steps(label: str, steps: Sequence[Step[Any]]) -> list[bool] | State[Any]:
    try:
        return [_run(step) for step in steps]
    except Abandoned:
        return Cancelled(message="Its run was over.")


def fan_out(name: str, stage: Stage[T], most_tasks: int | None = None) -> T:
    """A task of this name for each step that is not cached. If one fails, or on Ctrl-C, the rest are cancelled.

    Steps that take less time than a task does are dealt out among `most_tasks`.
    """
    # No tags: each would cost a request to the server, and a lease that a long fit can lose.
    named = run_steps.with_options(name=name, task_run_name=name + " {label}")
    futures, over = [], threading.Event()
    try:
        with stage.missing() as (steps, computed), abandoned_when(over.is_set):
            count = min(most_tasks or len(steps), len(steps))
            for batch in (steps[start::count] for start in range(count)):
                label = batch[0].label + (f", and {len(batch) - 1:,} more" if batch[1:] else "")
                futures.append(named.submit(label, quote(batch)))
            for finished in as_finished(futures):
                for each in finished:
                    computed.append(each)
                    progress.tell(progress.Advanced())
    except BaseException:
        over.set()
        for future in reversed(futures):
            future.wrapped_future.cancel()
        raise
    return stage.result()
