"""A flow run's log: its stages and its result, without Prefect's line for every step."""

import logging

from prefect import get_run_logger, runtime
from prefect.context import FlowRunContext

from pinxit import progress
from pinxit.errors import BadInput, Failure
from pinxit.wording.names import counted

_ours: set[str] = set()  # flow runs' ids: the process may run other people's flows too


def begin() -> None:
    """Take charge of the log of the current flow run."""
    _ours.add(runtime.flow_run.id)


def say(*lines: str, level: int = logging.INFO) -> None:
    """Add one entry to the log."""
    get_run_logger().log(level, "%s", "\n".join(lines))


def _is_worth_reading(record: logging.LogRecord) -> bool:
    if getattr(record, "flow_run_id", None) not in _ours:
        return True
    if record.exc_info and isinstance(record.exc_info[1], BadInput | Failure):
        record.exc_info = None  # its message says it all
    return not str(record.msg).startswith("Finished in state")


def _tell_stage(event: progress.Event) -> None:
    if isinstance(event, progress.Begun) and FlowRunContext.get() and runtime.flow_run.id in _ours:
        say(f"{event.stage}: {counted(event.total, 'step')}.")


progress.listeners.append(_tell_stage)
for name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(name).addFilter(_is_worth_reading)
