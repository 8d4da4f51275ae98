"""Prefect's server, which also serves each run's report: a browser can follow no link to a folder or a bucket.

A team's server gets the same from `uvicorn --factory pinxit.deployments.app:create_app`.
"""

import hmac
from base64 import b64encode

from pinxit.flows.names import RUN_LABEL
from prefect.server.api import server
from prefect.server.database import provide_database_interface
from prefect.server.models.flow_runs import read_flow_run
from prefect.settings import get_current_settings
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pinxit.errors import BadInput, Failure
from pinxit.storage.addresses import open_store

# The page gets an origin of its own, from which it cannot use the API.
SANDBOX = {"Content-Security-Policy": "sandbox allow-scripts allow-modals allow-downloads"}


async def report(request: Request) -> Response:
    if password := get_current_settings().server.api.auth_string:
        wanted = b"Basic " + b64encode(password.get_secret_value().encode())
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), wanted):
            return PlainTextResponse("Sign in as for Prefect.", 401, {"WWW-Authenticate": "Basic"})
    async with provide_database_interface().session_context() as session:
        flow_run = await read_flow_run(session, request.path_params["flow_run"])  # type: ignore[attr-defined]
    address = ((flow_run and flow_run.labels) or {}).get(RUN_LABEL)
    if not address:
        return PlainTextResponse("That run has no report.", 404)
    try:
        page = await run_in_threadpool(lambda: open_store(str(address)).read("report.html"))
    except FileNotFoundError:
        return PlainTextResponse(f"{address} has been pruned or moved.", 404)
    except (BadInput, Failure) as error:
        return PlainTextResponse(str(error), 502)
    return HTMLResponse(page, headers=SANDBOX)


def create_app() -> ASGIApp:
    app = server.create_app()
    app.router.routes.insert(0, Route("/reports/{flow_run:uuid}", report))
    return app


class LoopbackOnly:
    """Refuses other sites' pages, which a browser on this machine would otherwise let use the API."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan":
            host, origin = (Headers(scope=scope).get(name, "") for name in ("host", "origin"))
            if host.partition(":")[0] not in ("127.0.0.1", "localhost") or origin not in (
                "",
                f"http://{host}",
            ):
                app = PlainTextResponse("This server answers only its own pages, at 127.0.0.1.", 403)
        await app(scope, receive, send)
