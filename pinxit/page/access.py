"""The page's door: it lets in only those who have the password, and no other site's pages."""

import hmac
from urllib.parse import parse_qs

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pinxit.deployments.loopback import LoopbackOnly
from pinxit.page.rendering import rendered

COOKIE = "pinxit-page"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MOST_FORM_BYTES = 1000


def guarded(page: ASGIApp, password: str, study: str) -> ASGIApp:
    """A site with a form for the password at its root, and `page` behind it.

    A browser sends a cookie to every port of a host, and another user may be listening on one. So the page
    lies under a secret path, to which its cookie is confined.
    """
    path, cookie = (hmac.digest(password.encode(), f"{use} {study}".encode(), "sha256").hex() for use in "ab")
    path = f"/{path[:20]}"

    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return rendered("sign-in.html", is_wrong=False)
        is_short = 0 < int(request.headers.get("content-length", 0)) < MOST_FORM_BYTES
        [given, *_] = parse_qs((await request.body()).decode("latin-1") if is_short else "").get(
            "password", [""]
        )
        if not hmac.compare_digest(given.strip().encode(), password.encode()):
            return rendered("sign-in.html", 401, is_wrong=True)
        response = RedirectResponse(f"{path}/", 303)
        response.set_cookie(COOKIE, cookie, path=path, httponly=True, samesite="strict")
        return response

    async def signed_in(scope: Scope, receive: Receive, send: Send) -> None:
        is_known = hmac.compare_digest(Request(scope).cookies.get(COOKIE, "").encode(), cookie.encode())
        await (page if is_known else rendered("sign-in.html", 401, is_wrong=False))(scope, receive, send)

    assets = [("pinxit.page", "assets"), ("pinxit.report", "assets"), ("xstatic.pkg.leaflet", "data")]
    site = Starlette(
        routes=[
            Route("/", sign_in, methods=["GET", "POST"]),
            Mount("/assets", StaticFiles(packages=[*assets])),
            Mount(path, signed_in),
        ]
    )

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def adding(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await site(scope, receive, adding)

    return LoopbackOnly(with_headers)
