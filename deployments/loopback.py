"""Guards for a server on 127.0.0.1. Imports no Prefect."""

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# For a report: it gets an origin of its own, from which it can neither use the server nor read the password.
SANDBOX = {"Content-Security-Policy": "sandbox allow-scripts allow-modals allow-downloads"}


class LoopbackOnly:
    """Refuses other sites' pages, which a browser on this machine would otherwise let use the server."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan":
            host, origin = (Headers(scope=scope).get(name, "") for name in ("host", "origin"))
            is_local = host.partition(":")[0] in ("127.0.0.1", "localhost")
            if not is_local or origin not in ("", f"http://{host}"):
                app = PlainTextResponse("This server answers only its own pages, at 127.0.0.1.", 403)
        await app(scope, receive, send)
