"""The run that the page starts. It has a process of its own, so that the page stays quick and can stop it."""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from pinxit.deployments.starting import detached
from pinxit.pace import StageRow
from pinxit.settings.request import Request

STOPPING_SECONDS = 30


class StartedRun:
    """`command` takes the request as JSON, and tells of `stages`, `problems` and what it has `published`."""

    def __init__(self, command: Sequence[str], request: Request) -> None:
        self.stages: list[StageRow] = []
        self.problems: list[str] = []
        self.published = ""  # the run's id
        self.is_stopped = False
        self._process = subprocess.Popen(
            [*command, request.model_dump_json()], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **detached()
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive() and not self.published

    def stop(self) -> None:
        """As by Ctrl-C. The next run resumes from the steps that were finished."""
        self.is_stopped = self.is_stopped or self.is_running
        if self.is_stopped and self._process.stdin:
            self._process.stdin.close()
        self._listener.join(STOPPING_SECONDS)
        self._process.kill()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            with suppress(ValueError, TypeError):  # whatever a library has printed
                news = json.loads(line)
                vars(self).update(
                    {name: news[name] for name in ("stages", "problems", "published") if name in news}
                )
        status = self._process.wait()
        if not (self.published or self.problems or self.is_stopped):
            self.problems = [
                f"The run ended early, with status {status}. The terminal may say why. Run again to resume."
            ]
