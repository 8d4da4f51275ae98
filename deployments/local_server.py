"""The local server's own process. It stops itself when no command needs it, however they ended."""

import os
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import uvicorn
from filelock import FileLock
from pinxit.deployments.home import AGAIN, Home
from pinxit.deployments.starting import listen

PARTING_SECONDS = 0.3  # for the last events to reach their automations


def serve(home: Home, port: int) -> None:
    listener = listen(port)
    root = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.environ.update(
        PREFECT_HOME=str(home.folder),
        PREFECT_API_URL=f"{root}/api",
        PREFECT_UI_URL=root,
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home.folder / "ui"),  # not in an installation's own folders
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{home.folder / 'prefect.db'}",
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
        # By default each change of a task's state is a write of its own, which costs a run a tenth of its time.
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE="200",
        PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE="200",
    )
    born = datetime.now(UTC)
    # Told before the slow imports: callers queue on the socket, and do their own imports meanwhile.
    (draft := home.address.with_suffix(".new")).write_text(f"{root}/api")
    draft.replace(home.address)

    from pinxit.deployments.app import create_app
    from pinxit.deployments.loopback import LoopbackOnly

    app = LoopbackOnly(create_app())
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
    threading.Thread(target=_watch, args=(home, server, born), daemon=True).start()
    server.run([listener])


def _watch(home: Home, server: uvicorn.Server, born: datetime) -> None:
    from pinxit.deployments.crashes import crash_runs

    try:
        while not server.started:
            time.sleep(0.05)
        if AGAIN not in sys.argv:
            crash_runs(before=born)  # they died with an earlier server
        while True:
            time.sleep(0.1)
            with home.gate:
                if not home.is_used():
                    home.address.unlink()
                    break
        crash_runs(before=datetime.now(UTC))
        time.sleep(PARTING_SECONDS)
    finally:
        server.should_exit = True


if __name__ == "__main__":
    with FileLock((home := Home(Path(sys.argv[1]))).life):  # waits for a server that is still stopping
        serve(home, int(sys.argv[2]))
    os._exit(0)  # the database is written, and taking the interpreter apart would add a second
