"""How every flow begins, under its study's name, and ends, in a state whose message is plain words."""

import logging
import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pinxit.flows import log
from pinxit.flows.names import ANY, TAG
from prefect import runtime
from prefect.context import FlowRunContext, TagsContext
from prefect.states import Failed, State

from pinxit.cache.stage import recomputing
from pinxit.errors import BadInput, Failure

P = ParamSpec("P")
R = TypeVar("R")


def without_traceback(work: Callable[P, R]) -> Callable[P, R]:
    """A caller still gets the exception, but the run's page gets its message and no traceback."""

    @wraps(work)
    def flow(*args: P.args, **kwargs: P.kwargs) -> Any:
        outcome: Any
        log.begin()
        if study := _tagged_study():
            name_run(study)
        try:
            with TagsContext():  # a task with the flow's tags would cost a request to the server
                outcome = recomputing(work)(*args, **kwargs)
        except (BadInput, Failure) as error:
            log.say(str(error), level=logging.ERROR)
            outcome = Failed(data=error, message=str(error))
        if study := runtime.deployment.name:  # for the terminal of `pinxit serve`, or a worker's log
            said = f"{outcome.name}. {outcome.message}" if isinstance(outcome, State) else outcome
            print(f"{time.strftime('%F %T')} {work.__name__}/{study}: {said}", flush=True)
        return outcome

    return flow


def name_run(study: str) -> None:
    """Name the flow run after its study, unless its name was chosen: Prefect's own are two random words."""
    context: Any = FlowRunContext.get()
    if re.fullmatch("(?i)[a-z]+-[a-z]+", (run := context.flow_run).name):
        run.name = f"{study}, {time.strftime('%d %b %H:%M')}"
        context.client.set_flow_run_name(run.id, run.name)


def _tagged_study() -> str:
    others = set(runtime.flow_run.tags) - {TAG, "auto-scheduled"}
    return "" if ANY in others or len(others) != 1 else others.pop()
