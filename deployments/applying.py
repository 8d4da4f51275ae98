"""Put the deployments on a server: served by this process, or by the workers of a pool."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pinxit.deployments.definitions import Definition, definitions
from pinxit.deployments.forms import form_of
from pinxit.deployments.plan import Plan
from pinxit.deployments.starting import FLOW_SETTINGS
from pinxit.deployments.webhook import set_webhook
from pinxit.flows.names import REPORTS_URL
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists
from prefect.runner import Runner
from prefect.workers.process import ProcessWorker

from pinxit.errors import BadInput
from pinxit.memory import KEEPING
from pinxit.settings.results_folder import RESULTS_ROOT, results_root

POLL_SECONDS = 2


def _apply(plan: Plan, create: Callable[[Definition], Any]) -> None:
    """`create` makes one deployment, and gives its id."""
    try:
        CronSchedule(cron=plan.regress_cron)
    except ValueError:
        raise BadInput(f'"{plan.regress_cron}" is not a cron schedule. Write it like "0 2 * * *".') from None
    with get_client(sync_client=True) as client:
        for served in plan.studies:
            set_webhook(client, served.name, plan.webhook)
            for definition in definitions(served, plan):
                form = form_of(definition.flow, served, results_root())
                client.update_deployment(create(definition), DeploymentUpdate(parameter_openapi_schema=form))


def serve(plan: Plan, when_ready: Callable[[], None]) -> None:
    """Until Ctrl-C or SIGTERM, after which the schedules are paused."""
    # A flow that is added is handed to its process whole. One that is imported there by name would be
    # looked for in the working directory first, which may have its own flows/ or tasks.py.
    runner = Runner("pinxit", query_seconds=POLL_SECONDS, prefetch_seconds=0)
    _apply(plan, lambda definition: runner.add_flow(definition.flow, **definition.options))
    when_ready()
    asyncio.run(runner.start())


def deploy(plan: Plan, pool: str) -> None:
    """The pool is made, for process workers, if it does not exist."""
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
    settings = FLOW_SETTINGS | KEEPING | {RESULTS_ROOT: results_root()}
    if reports := os.environ.get(REPORTS_URL):
        settings[REPORTS_URL] = reports

    def create(definition: Definition) -> Any:
        deployment: Any = definition.flow.to_deployment(
            **definition.options, work_pool_name=pool, job_variables={"env": settings}, paused=False
        )
        return deployment.apply()

    _apply(plan, create)
