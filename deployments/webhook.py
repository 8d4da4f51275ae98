"""The automations that tell a webhook of a regression, or of a check or a refresh that could not finish.

They start the flow `notify`, since the server's own post is made once, and is content with any answer.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from pinxit.flows.names import REGRESSED, webhook_block
from prefect.blocks.webhook import Webhook
from prefect.client.orchestration import SyncPrefectClient
from prefect.events import DeploymentEventTrigger
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.types import SecretDict
from pydantic import SecretStr

UNFINISHED = {"prefect.flow-run.Failed", "prefect.flow-run.Crashed"}
# Chat services show `text`.
MESSAGE = """\
{%- set why = event.resource.get("prefect.state-message", "") -%}
{{ {
  "text": event.payload.text or "The JOB of STUDY could not finish. " ~ why,
  "study": "STUDY",
  "event": event.event,
  "files": event.payload.files or [],
  "page": flow_run | ui_url
} | tojson }}"""


def _runs_of(flow: str, study: str) -> Any:
    return [
        {"prefect.resource.role": "flow", "prefect.resource.name": flow},
        {"prefect.resource.id": f"prefect.tag.{study}"},
    ]


def notify_triggers(study: str) -> list[DeploymentEventTrigger]:
    """What starts a study's `notify`."""

    def trigger(flow: str, job: str, **when: Any) -> DeploymentEventTrigger:
        return DeploymentEventTrigger(
            name=f"pinxit: tell the webhook if the {job} of {study} fails",
            match_related=_runs_of(flow, study),
            parameters={"message": MESSAGE.replace("JOB", job).replace("STUDY", study)},
            **when,
        )

    # A refresh fails anew every few minutes, so each reason is told once a day.
    daily = {"for_each": {"prefect.state-message"}, "within": timedelta(days=1)}
    return [
        trigger("regress", "regression check", expect={REGRESSED, *UNFINISHED}),
        trigger("refresh", "refresh", expect=UNFINISHED, **daily),
    ]


def set_webhook(client: SyncPrefectClient, study: str, url: str) -> None:
    """Keep the address in a block, which the server encrypts. With no address, remove any earlier webhook."""
    name = f"pinxit: tell the webhook if {study} regresses"
    for automation in client.read_automations_by_name(name):
        client.delete_automation(automation.id)
    if not url:
        with suppress(ObjectNotFound):
            notify = client.read_deployment_by_name(f"notify/{study}").id
            client.delete_resource_owned_automations(f"prefect.deployment.{notify}")
            client.delete_deployment(notify)
        with suppress(ObjectNotFound):
            client.delete_block_document(
                client.read_block_document_by_name(webhook_block(study), "webhook").id
            )
        return
    block = Webhook(url=SecretStr(url), headers=SecretDict({"Content-Type": "application/json"}))
    saved: Any = block.save(webhook_block(study), overwrite=True)
    # What has failed may be the only worker. The server then makes the first post itself.
    unclaimed = EventTrigger(expect={"prefect.flow-run.Late"}, match_related=_runs_of("notify", study))
    action = CallWebhook(block_document_id=saved, payload="{{ flow_run.parameters.message }}")
    client.create_automation(AutomationCore(name=name, trigger=unclaimed, actions=[action]))
