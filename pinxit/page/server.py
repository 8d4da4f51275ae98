"""The page's server, on 127.0.0.1."""

import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import uvicorn

from pinxit.deployments.home import Home
from pinxit.deployments.starting import listen, require_free
from pinxit.page.access import guarded
from pinxit.page.checking import Checker
from pinxit.page.routes import Page
from pinxit.settings.request import Request


def serve(
    request: Request, run_command: Sequence[str], port: int, ready: Callable[[str, Home], None]
) -> None:
    """Until Ctrl-C or SIGTERM, which also stop its run. `ready` is given the address, and the password's home."""
    require_free(port)
    home = Home.of_user()
    sys.setswitchinterval(0.0005)  # or each read for a request waits 5 ms for the threads of the check
    # uvicorn raises the signal again once it has stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        listen(port) as listener,
        closing(Page(Checker(request), run_command)) as page,
    ):
        site = guarded(page.app, home.password(), page.results.address)
        ready(f"http://127.0.0.1:{listener.getsockname()[1]}", home)
        config = uvicorn.Config(
            site, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=2
        )
        uvicorn.Server(config).run([listener])
