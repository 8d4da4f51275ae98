"""A post to a study's webhook, tried again until it is taken."""

from typing import Any

import httpx
from pinxit.flows import log
from pinxit.flows.names import webhook_block
from pinxit.flows.outcome import without_traceback
from prefect import flow, task
from prefect.blocks.webhook import Webhook
from prefect.cache_policies import NO_CACHE

from pinxit.errors import Failure

ANSWERING_SECONDS = 5
RETRY_SECONDS: list[float] = [1, 5, 30, 120, 600]


@task(
    retries=len(RETRY_SECONDS), retry_delay_seconds=RETRY_SECONDS, cache_policy=NO_CACHE, persist_result=False
)
def post(study: str, message: str) -> None:
    """The address is a secret, so it is no parameter, and no error repeats it."""
    webhook: Any = Webhook.load(webhook_block(study))
    url, headers = webhook.url.get_secret_value(), webhook.headers.get_secret_value()
    try:
        answer = httpx.post(url, content=message, headers=headers, timeout=ANSWERING_SECONDS)
    except httpx.HTTPError as error:
        raise Failure(f"The webhook did not answer ({type(error).__name__}).") from None
    if not answer.is_success:
        raise Failure(f"The webhook answered {answer.status_code} {answer.reason_phrase}.")


@flow(persist_result=False)
@without_traceback
def notify(study: str, message: str) -> str:
    """Post a message, in JSON, to the study's webhook."""
    post(study, message)
    log.say(outcome := "The webhook took the message.")
    return outcome
