"""A real Prefect server for a command: the user's own, or one on loopback that this user's commands share.

Prefect reads its settings when it is first imported, so nothing here imports it before they are set.
"""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import httpx
from pinxit.deployments.home import AGAIN, Home
from pinxit.flows.names import REPORTS_URL

from pinxit.errors import BadInput, Failure, ServerLost

# For every process that runs a flow, a worker's too.
FLOW_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30",  # the least that Prefect allows
}
QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL"}
STARTING_SECONDS, WATCHING_SECONDS, FLUSHING_SECONDS, STOPPING_SECONDS = 300, 2, 20, 20


@contextmanager
def prefect_server(port: int = 0) -> Iterator[str]:
    """The address of the API: PREFECT_API_URL, or else the local server's, started on `port` if it is not up."""
    # Over whatever the user has set: with slower heartbeats, a live run would be marked as crashed.
    os.environ.update(FLOW_SETTINGS)
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    logging.raiseExceptions = False  # or Prefect prints a traceback for each log that it cannot deliver
    given = os.environ.get("PREFECT_API_URL", "").strip()
    with nullcontext(given) if given else _local_server(port) as url, _connected(url):
        yield url


def shown(url: str) -> str:
    """Without any password."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


@contextmanager
def _connected(url: str) -> Iterator[None]:
    from pinxit.deployments.crashes import watch_heartbeats
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    cure = "Check PREFECT_API_URL, or unset it to use a local server."
    with temporary_settings({"api.url": url}):
        try:
            with get_client({"timeout": 10}, sync_client=True) as client:
                client.hello()
                watch_heartbeats(client)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise BadInput("PREFECT_API_URL is not an address like http://127.0.0.1:4200/api.") from None
        except httpx.TransportError:
            raise Failure(f"The Prefect server at {shown(url)} does not answer. {cure}") from None
        except httpx.HTTPStatusError as error:
            if error.response.status_code in (401, 403):
                raise BadInput(f"{shown(url)} refused us. Check PREFECT_API_AUTH_STRING.") from None
            raise BadInput(f"{shown(url)} is not Prefect's API, whose address ends in /api. {cure}") from None
        except ValueError:  # a page, where JSON was due
            raise BadInput(f"{shown(url)} is not Prefect's API, whose address ends in /api. {cure}") from None
        try:
            try:
                yield
            finally:
                with get_client({"timeout": FLUSHING_SECONDS}, sync_client=True) as client:
                    client.hello()  # however the block ended, there is no flushing to a server that has gone
                for worker in (APILogWorker, EventsWorker):
                    worker.drain_all(FLUSHING_SECONDS)
        except httpx.TransportError:
            raise ServerLost(f"The Prefect server at {shown(url)} was lost. Run again to resume.") from None


@contextmanager
def _local_server(port: int) -> Iterator[str]:
    home = Home.of_user()
    # A proxy could not reach this address, and must not see the scores.
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
    try:
        with home.used():
            with home.gate:
                if not (home.address.exists() and home.has_server()):
                    _start(home, port)
                url = home.address.read_text()
            os.environ.update(
                {
                    "PREFECT_API_URL": url,
                    "PREFECT_UI_URL": url.removesuffix("/api"),
                    "PREFECT_HOME": str(home.folder),
                    REPORTS_URL: "/reports",
                }
            )
            import prefect.flow_engine  # noqa: F401  # while the server does the same

            try:
                httpx.get(f"{url}/health", timeout=STARTING_SECONDS)
            except httpx.TransportError:
                raise Failure(f"The Prefect server did not start. See {home.log}.") from None
            with _kept_alive(home, httpx.URL(url).port or 0):
                yield url
    finally:
        # The history must be on disk before a container, or a job, ends with this command.
        deadline = time.monotonic() + STOPPING_SECONDS
        while home.has_server() and not home.is_used() and time.monotonic() < deadline:
            time.sleep(0.05)


@contextmanager
def _kept_alive(home: Home, port: int) -> Iterator[None]:
    """Restart a server that dies, or `pinxit serve` would go on for ever with nothing scheduled."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(WATCHING_SECONDS):
            with home.gate, suppress(BadInput, Failure):
                if not home.has_server():
                    _start(home, port, AGAIN)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _start(home: Home, port: int, *flags: str) -> None:
    home.address.unlink(missing_ok=True)
    if not home.has_server():  # or the port may be that of a server which is stopping
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            raise BadInput(
                f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give --port."
            ) from None
    # The user's Prefect settings are for the user's own server.
    ours = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with home.log.open("a" if flags else "w") as log:
        server = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "pinxit.deployments.local_server",
                str(home.folder),
                str(port),
                *flags,
            ],
            env=ours | FLOW_SETTINGS,
            cwd=home.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # other commands may be using it when this one gets Ctrl-C
        )
    while not home.address.exists():
        if server.poll() is not None:
            raise Failure(f"The Prefect server did not start. See {home.log}.")
        time.sleep(0.02)
