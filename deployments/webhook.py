"""The automation that tells a webhook of a regression, or of a check that could not finish."""

from typing import Any

from pinxit.flows.names import REGRESSED
from prefect.blocks.webhook import Webhook
from prefect.client.orchestration import SyncPrefectClient
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.types import SecretDict
from pydantic import SecretStr

# Chat services show `text`.
PAYLOAD = """\
{%- set why = event.resource.get("prefect.state-message", "") -%}
{{ {
  "text": event.payload.text or "The regression check of STUDY could not finish. " ~ why,
  "study": "STUDY",
  "event": event.event,
  "files": event.payload.files or [],
  "page": flow_run | ui_url
} | tojson }}"""


def set_webhook(client: SyncPrefectClient, study: str, url: str) -> None:
    """With no address, remove any earlier one. It is kept in a block, which the server encrypts."""
    name = f"pinxit: tell the webhook if {study} regresses"
    for automation in client.read_automations_by_name(name):
        client.delete_automation(automation.id)
        for action in automation.actions:
            if isinstance(action, CallWebhook) and not url:
                client.delete_block_document(action.block_document_id)
    if not url:
        return
    block = Webhook(url=SecretStr(url), headers=SecretDict({"Content-Type": "application/json"}))
    block_name = f"pinxit-{study}".encode("punycode").decode().strip("-")  # Prefect allows only ASCII
    saved: Any = block.save(block_name, overwrite=True)
    trigger = EventTrigger(
        expect={REGRESSED, "prefect.flow-run.Failed", "prefect.flow-run.Crashed"},
        match_related=[
            {"prefect.resource.role": "flow", "prefect.resource.name": "regress"},
            {"prefect.resource.id": f"prefect.tag.{study}"},
        ],
    )
    action = CallWebhook(block_document_id=saved, payload=PAYLOAD.replace("STUDY", study))
    client.create_automation(AutomationCore(name=name, trigger=trigger, actions=[action]))
