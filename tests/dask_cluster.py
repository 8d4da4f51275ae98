"""Real Dask processes on loopback."""

import os
import sys
from pathlib import Path

from servers import free_port, running, wait_for

DASK = Path(sys.executable).with_name("dask")
TESTS = Path(__file__).parent


class Cluster:
    """A scheduler and its workers, each in a working directory of its own."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers, port = stack, folder, {}, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start("scheduler", ["scheduler", "--port", port], port)

    def _start(self, name, arguments, port=None):
        (home := self.folder / name).mkdir()
        path = os.pathsep.join(map(str, [TESTS / "site", TESTS]))  # which has the toy method
        environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
        command = [
            DASK,
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        process = self.stack.enter_context(running(command, home / "log", port, env=environment, cwd=home))
        self.stack.callback(process.kill)  # a worker lingers for a scheduler that has gone
        return process

    def add(self, name, *options):
        arguments = ["worker", self.address, "--name", name, "--nthreads", 2, "--no-nanny", *options]
        self.workers[name] = self._start(name, [*arguments, "--preload", "pinxit.tasks.cluster"])

    def wait(self):
        for name in self.workers:
            wait_for(lambda name=name: "Registered to" in (self.folder / name / "log").read_text(), 300)
