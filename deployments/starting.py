"""Starting the local Prefect server, or joining the one that this user's other commands have started."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from pinxit.deployments.home import AGAIN, Home
from pinxit.flows.names import REPORTS_URL

from pinxit.errors import BadInput, Failure

# For every process that runs a flow, a worker's too.
FLOW_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30",  # the least that Prefect allows
}
STARTING_SECONDS, WATCHING_SECONDS, STOPPING_SECONDS = 300, 2, 20
NEW_PROCESS_GROUP, NO_WINDOW = 0x200, 0x8000000  # Windows' flags, which `subprocess` names only there


@contextmanager
def local_server(port: int) -> Iterator[str]:
    """The address of its API, to which this process and its children are pointed, with the password."""
    home = Home.of_user()
    # A proxy could not reach this address, and must not see the scores.
    if (unproxied := os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")) != "*":
        os.environ["no_proxy"] = f"127.0.0.1,{unproxied}"
    try:
        with home.used():
            with home.gate:
                if not home.is_serving():
                    _start(home, port)
                url = home.address.read_text()
            os.environ.update(
                {
                    "PREFECT_API_URL": url,
                    "PREFECT_API_AUTH_STRING": home.password(),
                    "PREFECT_UI_URL": url.removesuffix("/api"),
                    "PREFECT_HOME": str(home.folder),
                    REPORTS_URL: "/reports",
                }
            )
            import prefect.flow_engine  # noqa: F401  # while the server does the same

            try:
                # No TLS to load.
                httpx.get(f"{url}/health", timeout=STARTING_SECONDS, trust_env=False, verify=False)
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


def listen(port: int) -> socket.socket:
    """A socket on 127.0.0.1 whose answers are sent at once. By Nagle's algorithm each would wait 40 ms."""
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def require_free(port: int) -> None:
    """Refuse a port of 127.0.0.1 on which this user cannot listen."""
    try:
        listen(port).close()
    except OSError as error:
        raise BadInput(f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give --port.") from None


def detached(platform: str = sys.platform) -> dict[str, Any]:
    """Options for a process that neither Ctrl-C nor the closing of this terminal ends."""
    if platform == "win32":
        return {"creationflags": NEW_PROCESS_GROUP | NO_WINDOW}
    return {"start_new_session": True}


def _start(home: Home, port: int, *flags: str) -> None:
    home.address.unlink(missing_ok=True)
    if not home.has_server():  # or the port may be that of a server which is stopping
        require_free(port)
    # The user's Prefect settings are for the user's own server.
    ours = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    ours |= dict.fromkeys(["PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"], home.password())
    module = "pinxit.deployments.local_server"
    with home.log.open("a" if flags else "w") as log:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(home.folder), str(port), *flags],
            env=ours | FLOW_SETTINGS,
            cwd=home.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            **detached(),  # other commands may be using it
        )
    while not home.address.exists():
        if server.poll() is not None:
            raise Failure(f"The Prefect server did not start. See {home.log}.")
        time.sleep(0.02)
