"""`pinxit run` as the page starts it: it tells its progress in lines of JSON, and stops when its input is closed."""

import _thread
import json
import os
import signal
import sys
import threading
from contextlib import suppress

from pinxit import progress
from pinxit.errors import BadInput, Failure
from pinxit.pace import Timeline


def _tell(**news: object) -> None:
    with suppress(OSError):  # the page has gone
        os.write(1, f"\n{json.dumps(news)}\n".encode())


def _stop_with_the_page() -> None:
    os.read(0, 1)
    _thread.interrupt_main()


def run(request_json: str) -> None:
    from pinxit.cli.launch import launching
    from pinxit.settings.request import Request

    timeline, request = Timeline(), Request.model_validate_json(request_json)
    progress.listeners += [timeline.hear, lambda _: _tell(stages=timeline.rows)]
    try:
        with launching(request):
            from pinxit.flows.attribute import attribute

            address = attribute(request)
    except (BadInput, Failure) as error:
        _tell(problems=str(error).splitlines())
        os._exit(1)  # as after `ServerLost`
    _tell(published=address.rpartition("/")[2])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job is born ignoring it
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_stop_with_the_page, daemon=True).start()
        run(sys.argv[1])
