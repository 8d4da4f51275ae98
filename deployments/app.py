"""Prefect's server, which also serves each run's report: a browser can follow no link to a folder or a bucket.

A team's server gets the same from `uvicorn --factory pinxit.deployments.app:create_app`.
"""

import hmac
from base64 import b64encode
from uuid import UUID

from pinxit.deployments.loopback import SANDBOX
from pinxit.deployments.retrying import RetryWhenBusy
from pinxit.flows.names import HEATMAPS_KEY, RUN_KEY
from prefect.server.api import server
from prefect.server.database import provide_database_interface
from prefect.server.models.artifacts import read_artifacts
from prefect.server.models.flow_runs import read_flow_run
from prefect.server.schemas.filters import ArtifactFilter
from prefect.settings import get_current_settings
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pinxit.errors import BadInput, Failure
from pinxit.storage.addresses import open_store

# The UI keeps its password in localStorage, which a link does not carry. So a report's link first gives a page
# that puts it in a cookie: for that one address and a few seconds, since cookies go to every port of a host.
RELAY = """<!doctype html><title>Signing in</title><script>
document.cookie = `pinxit=${localStorage["prefect-password"]}; max-age=10; path=${location.pathname}; samesite=strict`;
if (document.cookie.includes("pinxit=")) location.reload();
</script>Sign in as for Prefect."""
# /sign-in#PASSWORD. A fragment stays in the browser, and so reaches no log.
SIGN_IN = """<!doctype html><title>Signing in</title><script>
localStorage["prefect-password"] = btoa(decodeURIComponent(location.hash.slice(1)));
location.replace("/deployments");
</script>"""


def _refusal(request: Request) -> Response | None:
    """Prefect guards only its API."""
    if not (password := get_current_settings().server.api.auth_string):
        return None
    wanted = b64encode(password.get_secret_value().encode())
    given = request.headers.get("authorization", "").removeprefix("Basic ") or request.cookies.get(
        "pinxit", ""
    )
    if hmac.compare_digest(given.encode(), wanted):
        return None
    if not given and request.headers.get("sec-fetch-mode") == "navigate":
        return HTMLResponse(RELAY, 401)
    return PlainTextResponse("Sign in as for Prefect.", 401, {"WWW-Authenticate": "Basic"})


async def _places(flow_run: UUID) -> dict[str, object]:
    """The addresses that a flow run has left: in its artifact or, in an older history, in its labels."""
    its_own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run]}})
    async with provide_database_interface().session_context() as session:
        artifacts = await read_artifacts(session, artifact_filter=its_own)  # type: ignore[attr-defined]
        run = await read_flow_run(session, flow_run)  # type: ignore[attr-defined]
    places = dict((run and run.labels) or {})
    for artifact in sorted(artifacts, key=lambda artifact: artifact.created):  # a retry adds another
        places |= artifact.metadata_ or {}
    return places


async def report(request: Request) -> Response:
    """A flow run's report, or one of its heatmaps."""
    if refusal := _refusal(request):
        return refusal
    heatmap = request.path_params.get("heatmap", "").replace("\\", "")
    place, key = (HEATMAPS_KEY, f"heatmaps/{heatmap}.png") if heatmap else (RUN_KEY, "report.html")
    if not (address := (await _places(request.path_params["flow_run"])).get(place)):
        return PlainTextResponse("That run has no report.", 404)
    try:
        content = await run_in_threadpool(lambda: open_store(str(address)).read(key))
    except FileNotFoundError:
        return PlainTextResponse(f"{address} has been pruned or moved.", 404)
    except (BadInput, Failure) as error:
        return PlainTextResponse(str(error), 502)
    return Response(content, headers=SANDBOX, media_type="image/png" if heatmap else "text/html")


def create_app() -> ASGIApp:
    app = server.create_app()
    app.router.routes[:0] = [
        Route("/reports/{flow_run:uuid}", report),
        Route("/reports/{flow_run:uuid}/heatmaps/{heatmap}.png", report),
        Route("/sign-in", lambda _: HTMLResponse(SIGN_IN)),
    ]
    return RetryWhenBusy(app)
