"""A real Prefect server for a command: the user's own, or one on loopback that this user's commands share.

Prefect reads its settings when it is first imported, so nothing here imports it before they are set.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any
from urllib.request import getproxies

import httpx
from pinxit.deployments.home import Home
from pinxit.deployments.starting import FLOW_SETTINGS, local_server

from pinxit.errors import BadInput, Failure, ServerLost

QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL"}
GREETING_SECONDS, FLUSHING_SECONDS = 10, 20
CURE = "Check PREFECT_API_URL, or unset it to use a local server."


def given_server() -> str:
    """The address of the user's own server, if one is set."""
    return os.environ.get("PREFECT_API_URL", "").strip()


def is_server_up() -> bool:
    """Whether a flow could begin without waiting for a server to start."""
    return bool(given_server()) or Home.located().is_serving()


@contextmanager
def prefect_server(port: int = 0) -> Iterator[str]:
    """The address of the API: PREFECT_API_URL, or else the local server's, started on `port` if it is not up."""
    _require_usable_proxies()
    # Over whatever the user has set: with slower heartbeats, a live run would be marked as crashed.
    os.environ.update(FLOW_SETTINGS)
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    logging.raiseExceptions = False  # or Prefect prints a traceback for each log that it cannot deliver
    with nullcontext(given) if (given := given_server()) else local_server(port) as url, _connected(url):
        yield url


def shown(url: str) -> str:
    """Without any password."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


def _require_usable_proxies() -> None:
    """httpx sets up every proxy, even for an address that needs none."""
    for scheme, proxy in getproxies().items():
        try:
            if scheme in ("http", "https", "all"):
                httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
        except (ValueError, httpx.InvalidURL):
            raise BadInput(
                f"{scheme}_proxy is not an http:// or socks5:// address. Correct it, or unset it."
            ) from None


def refusal(url: str, status: int) -> BadInput | Failure:
    """What it means that the server at an address, or a proxy before it, answers with this status."""
    if status in (401, 403):
        return BadInput(f"{shown(url)} refused us. Check PREFECT_API_AUTH_STRING.")
    if status == 407:
        return BadInput(
            f"The proxy before {shown(url)} refused us. Check its password in http_proxy or https_proxy."
        )
    if status in (408, 429) or status >= 500:
        reason = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        return Failure(f"The Prefect server at {shown(url)} is busy or down ({reason}). Try again later.")
    return BadInput(f"{shown(url)} is not Prefect's API, whose address ends in /api. {CURE}")


@contextmanager
def _connected(url: str) -> Iterator[None]:
    from pinxit.deployments.crashes import watch_heartbeats
    from prefect.context import SyncClientContext
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    settings: dict[Any, str | None] = {
        "api.url": url,
        "api.auth_string": os.environ.get("PREFECT_API_AUTH_STRING"),
    }
    with ExitStack() as stack:
        stack.enter_context(temporary_settings({name: value for name, value in settings.items() if value}))
        try:
            # One client for the whole command, since each loads the root certificates.
            client = stack.enter_context((shared := SyncClientContext()).client)
            client.request("GET", "/hello", timeout=GREETING_SECONDS)
            watch_heartbeats(client)
            stack.enter_context(shared)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise BadInput("PREFECT_API_URL is not an address like http://127.0.0.1:4200/api.") from None
        except httpx.TransportError:
            raise Failure(f"The Prefect server at {shown(url)} does not answer. {CURE}") from None
        except httpx.HTTPStatusError as error:
            raise refusal(url, error.response.status_code) from None
        except ValueError:  # a page, where JSON was due
            raise refusal(url, 200) from None
        try:
            try:
                yield
            finally:
                # However the block ended, there is no flushing to a server that has gone.
                client.request("GET", "/hello", timeout=FLUSHING_SECONDS)
                for worker in (APILogWorker, EventsWorker):
                    worker.drain_all(FLUSHING_SECONDS)
        except (httpx.TransportError, httpx.HTTPStatusError) as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code not in (
                429,
                502,
                503,
                504,
            ):
                raise
            raise ServerLost(f"The Prefect server at {shown(url)} was lost. Run again to resume.") from None
