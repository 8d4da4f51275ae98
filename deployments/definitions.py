"""The deployments of a study, defined once for `pinxit serve` and for a work pool."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pinxit.deployments.forms import NOT_FOR_RANKING
from pinxit.deployments.plan import Plan, Served
from pinxit.deployments.webhook import notify_triggers
from pinxit.flows.attribute import attribute
from pinxit.flows.names import CHANGED, TAG, resource_id
from pinxit.flows.notify import notify
from pinxit.flows.rank import rank
from pinxit.flows.refresh import refresh
from pinxit.flows.regress import regress
from pinxit.flows.score import score
from prefect import Flow
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

# A refresh that is turned away loses nothing, since the next looks at the whole collection.
ALONE = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


@dataclass(frozen=True)
class Definition:
    flow: Flow[..., Any]
    options: dict[str, Any]  # for Flow.to_deployment and for Runner.add_flow alike


def definitions(served: Served, plan: Plan) -> list[Definition]:
    def define(flow: Flow[..., Any], description: str, parameters: dict[str, Any], **more: Any) -> Definition:
        options = {
            "name": served.name,
            "description": description,
            "parameters": parameters if served.request else {},
            "tags": [TAG, served.name],
            "entrypoint_type": EntrypointType.MODULE_PATH,  # the code is installed, so nothing is fetched
        }
        return Definition(flow, options | (more if served.request else {}))

    request = served.request.model_dump(exclude_defaults=True) if served.request else {}
    results = {"results": request.get("out")}
    defined = [
        define(
            attribute,
            "Score every questioned work in the collection. Choose Run, then Custom run for the form. "
            "The scores, the heatmaps and the link to the report are under the run's Artifacts.",
            {"request": request},
        ),
        define(
            score,
            "Score new photographs against the latest run, with no training. Choose Run, then Custom run.",
            results,
        ),
        define(
            rank,
            "Say which of the collection's painters each questioned work is closest to. "
            "The answers and the link to the page are under the run's Artifacts.",
            {"request": {name: value for name, value in request.items() if name not in NOT_FOR_RANKING}},
        ),
        define(
            refresh,
            "Run the study again if a photograph, a label or a setting has changed, and say what moved.",
            {"request": request, "quiet_seconds": plan.quiet_seconds},
            schedule=Interval(timedelta(minutes=plan.refresh_minutes)),
            triggers=[
                DeploymentEventTrigger(
                    name=f"pinxit: refresh {served.name} when told of a change",
                    expect={CHANGED},
                    match={"prefect.resource.id": resource_id(served.name)},
                )
            ],
            concurrency_limit=ALONE,
        ),
        define(
            regress,
            "Replay the accepted run from its photographs, and fail if a known attribution has moved.",
            results,
            schedule=Cron(plan.regress_cron, timezone=plan.timezone),
            concurrency_limit=ALONE,
        ),
    ]
    if plan.webhook:
        telling = define(notify, "Started by a regression or a failure, to tell the webhook of it.", {})
        telling.options.update(parameters={"study": served.name}, triggers=notify_triggers(served.name))
        defined.append(telling)
    return defined
