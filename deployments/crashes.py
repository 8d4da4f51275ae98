"""A killed process cannot say so. Two ways in which its run is still shown as Crashed."""

import time
from datetime import datetime, timedelta

from pinxit.flows.names import TAG
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.states import Crashed

SILENCE = timedelta(minutes=2)  # four heartbeats
RECORDING_SECONDS = 1.5  # for the server to write down the last task runs that it was told of
MESSAGE = "Its process was killed or lost. The next run resumes from the steps that it finished."
UNFINISHED = {"state": {"type": {"any_": [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]}}}


def watch_heartbeats(client: SyncPrefectClient) -> None:
    """Have the server crash any run of ours that falls silent."""
    name = "pinxit: mark silent runs as crashed"
    if not client.read_automations_by_name(name):
        trigger = EventTrigger(
            match={"prefect.resource.id": "prefect.flow-run.*"},
            match_related={"prefect.resource.id": f"prefect.tag.{TAG}"},
            after={"prefect.flow-run.Running", "prefect.flow-run.heartbeat"},
            expect={"prefect.flow-run.*"},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            within=SILENCE,
        )
        crash = ChangeFlowRunState(name="Crashed", state=StateType.CRASHED, message=MESSAGE, force=False)
        client.create_automation(AutomationCore(name=name, trigger=trigger, actions=[crash]))


def crash_runs(before: datetime) -> None:
    """For the local server, which knows when no command is left to finish them."""
    with get_client(sync_client=True) as client:
        if runs := client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(UNFINISHED)):
            time.sleep(RECORDING_SECONDS)
        for run in runs:
            if run.state and run.state.timestamp < before:
                client.set_flow_run_state(run.id, Crashed(message=MESSAGE), force=True)
                its_own = TaskRunFilter.model_validate(UNFINISHED | {"flow_run_id": {"any_": [run.id]}})
                for task_run in client.read_task_runs(task_run_filter=its_own):
                    client.set_task_run_state(task_run.id, Crashed(message=MESSAGE), force=True)
