"""What tests of servers, schedules and crashes share."""

import json
import os
import re
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
from playwright.sync_api import expect, sync_playwright

from made_collection import ARTIST, paint_collection
from servers import program

PINXIT = Path(sys.executable).with_name("pinxit")
TESTS = Path(__file__).parent
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def toy_collection(folder, works_a_side=3):
    paint_collection(folder, works_a_side)
    (folder / "study.toml").write_text(f'artist = "{ARTIST}"\nmethods = ["toy"]\n')
    return folder


def environment(**more):
    """For a command that knows the toy method, and no Prefect server unless it is given `prefect_api`'s."""
    dropped = ("PREFECT_", "PINXIT_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    if password := os.environ.get("PREFECT_API_AUTH_STRING"):
        kept["PREFECT_API_AUTH_STRING"] = password
    path = os.pathsep.join(map(str, [TESTS / "site", TESTS, TESTS.parent]))
    return kept | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"} | {name: str(v) for name, v in more.items()}


def soon(condition, seconds=120, pause=0.5):
    """Polls gently, since each look is a request to a server that shares the test's cores."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition.__qualname__}"
        time.sleep(pause)
    return found


def without_bars(errors):
    return [
        line
        for line in errors.splitlines()
        if line and not re.search(r"\d+/\d+ +\d:\d\d|about .* left", line)
    ]


class Api:
    def __init__(self, url, password=""):
        self.url, self.root = url, url.removesuffix("/api")
        self.password = password or os.environ["PREFECT_API_AUTH_STRING"]
        auth = tuple(self.password.split(":"))
        self.http = httpx.Client(base_url=url, auth=auth, timeout=60)

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def find(self, kind, **filters):
        return self.http.post(f"/{kind}/filter", json=filters).raise_for_status().json()

    def runs(self, flow, **filters):
        return self.find(
            "flow_runs", flows={"name": {"any_": [flow]}}, flow_runs=filters, sort="START_TIME_ASC"
        )

    def start(self, deployment, **parameters):
        found = self.get(f"/deployments/name/{deployment}")
        return self.http.post(f"/deployments/{found['id']}/create_flow_run", json={"parameters": parameters})

    def ended(self, run_id):
        return soon(lambda: (run := self.get(f"/flow_runs/{run_id}"))["state_type"] in FINAL and run)

    def run(self, deployment, **parameters):
        return self.ended(self.start(deployment, **parameters).raise_for_status().json()["id"])

    def page(self, run):
        [artifact] = self.find("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return artifact["data"]

    def logs(self, run):
        """Its entries, the oldest first."""
        return [log["message"] for log in self.find("logs", logs={"flow_run_id": {"any_": [run["id"]]}})]


@contextmanager
def webhook():
    """Its `url`, the `calls` posted to it, and the `answers` for the next of them: a status, or None to hang."""
    hook, over = SimpleNamespace(calls=[], answers=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            hook.calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.do_GET()

        def do_GET(self):
            if status := hook.answers.pop(0) if hook.answers else 204:
                self.send_response(status)
                self.end_headers()
            else:
                over.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            hook.url = f"http://127.0.0.1:{server.server_port}"
            yield hook
        finally:
            over.set()
            server.shutdown()


@contextmanager
def chromium():
    """A page in a window of 1,280 px. It fails the test if it has an error, or asks for anything off this machine."""
    strangers, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"),
            lambda to: (strangers.append(to.request.url), to.abort()),
        )
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: errors.append(error.error))
        expect.set_options(timeout=60_000)
        yield context.new_page()
    assert (strangers, errors) == ([], []), (strangers, errors)
