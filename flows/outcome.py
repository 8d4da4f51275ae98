"""How every flow ends: in a state whose message is plain words."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import get_run_logger, runtime
from prefect.context import TagsContext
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
        try:
            with TagsContext():  # a task with the flow's tags would cost a request to the server
                outcome = recomputing(work)(*args, **kwargs)
        except (BadInput, Failure) as error:
            get_run_logger().error("%s", error)
            outcome = Failed(data=error, message=str(error))
        if study := runtime.deployment.name:  # for the terminal of `pinxit serve`, or a worker's log
            said = f"{outcome.name}. {outcome.message}" if isinstance(outcome, State) else outcome
            print(f"{time.strftime('%F %T')} {work.__name__}/{study}: {said}", flush=True)
        return outcome

    return flow
