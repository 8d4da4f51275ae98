"""The local server's life, with commands that start and share it."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from pinxit.deployments.starting import listen

from pinxit.results import pointed_to
from pinxit.storage.addresses import open_store
from servers import free_port
from unattended import PINXIT, environment, soon, toy_collection, webhook, without_bars

pytestmark = pytest.mark.slow

PROFILES = 'active = "mine"\n[profiles.mine]\nPREFECT_LOGGING_LEVEL = "DEBUG"\n'
CONNECTING = """
from pinxit.deployments.server import Failure, prefect_server
try:
    prefect_server().__enter__()
except Failure as error:
    raise SystemExit(error)
"""
WAITING = """
import time
from pinxit.deployments.server import prefect_server
with prefect_server():
    from prefect import flow
    flow(name="{name}")(lambda: (print(flush=True), time.sleep({seconds})))()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "profiles.toml").write_text(PROFILES)
    return folder


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return toy_collection(tmp_path_factory.mktemp("collection"), works_a_side=2)


def start(home, *command, **more):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    return subprocess.Popen(command, env=environment(PREFECT_HOME=home, **more), **options)


def servers(home):
    ours = str(home / ".pinxit")
    return [
        process for process in psutil.process_iter(["cmdline"]) if ours in (process.info["cmdline"] or [])
    ]


def answers(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/health", timeout=60).is_success


def history(home, query):
    with closing(sqlite3.connect(home / ".pinxit" / "prefect.db")) as database:
        return [row[0] for row in database.execute(query)]


def states(home, flow):
    query = f"select state_name from flow_run, flow on flow.id = flow_id where flow.name = '{flow}' order by start_time"
    return history(home, query)


def test_two_first_commands_share_one_server_and_latest_is_never_a_partial_run(home, collection, tmp_path):
    proxy = {"all_proxy": f"socks5://127.0.0.1:{free_port()}"}  # which nothing here may use
    command = PINXIT, "run", collection, "--out", tmp_path
    commands = [start(home, *command, "--seed", seed, **proxy) for seed in "12"]
    results, seen, addresses = open_store(str(tmp_path)), {}, set()
    while any(command.poll() is None for command in commands):
        if (latest := pointed_to(results)) and latest.id not in seen:
            seen[latest.id] = latest.store.list()
        if not addresses:
            addresses = {
                c.laddr.ip for server in servers(home) for c in server.net_connections() if not c.raddr
            }
        time.sleep(0.05 if addresses else 0.5)
    for command in commands:
        errors = command.communicate()[1]
        assert command.returncode == 0, errors
        assert without_bars(errors) == []
    assert all(files == results.inside(f"runs/{run}").list() for run, files in seen.items())
    assert addresses == {"127.0.0.1"}
    assert states(home, "attribute") == ["Completed", "Completed"]
    assert set(history(home, "select state_name from task_run")) == {"Completed"}
    assert len(history(home, "select id from log where message like '%Open the report: http%'")) == 2
    assert "locked" not in (home / ".pinxit" / "server.log").read_text()
    soon(lambda: not servers(home), 5)
    assert sorted(path.name for path in home.iterdir()) == [".pinxit", "profiles.toml"]
    assert (home / "profiles.toml").read_text() == PROFILES


def test_a_killed_command_leaves_no_server_and_is_crashed_even_if_its_server_died_too(home):
    command = start(home, sys.executable, "-c", WAITING.format(name="both", seconds=600))
    command.stdout.readline()
    [server] = psutil.Process(command.pid).children()
    server.suspend()  # so that neither sees the other die
    command.kill()
    server.kill()
    command.communicate()
    assert states(home, "both") == ["Running"]

    command = start(home, sys.executable, "-c", WAITING.format(name="alone", seconds=600))
    command.stdout.readline()
    soon(lambda: states(home, "both") == ["Crashed"], 30)
    address = (home / ".pinxit" / "address").read_text()
    servers(home)[0].kill()  # a command that lives starts it again, and its run is left alone
    soon(lambda: answers(address))
    time.sleep(1)
    assert states(home, "alone") == ["Running"]
    command.send_signal(signal.SIGKILL)
    command.communicate()
    soon(lambda: not servers(home), 30)
    assert states(home, "alone") == ["Crashed"]


def test_ctrl_c_is_one_plain_line(prefect_api, collection, tmp_path):
    home = Path(os.environ["PREFECT_HOME"]).parent  # whose server is up
    command = start(home, PINXIT, "run", collection, "--out", tmp_path, SIGNAL_AT=r"SIGINT 2 fit/.*\.json")
    errors = without_bars(command.communicate()[1])
    assert command.returncode == 130
    assert errors == ["Stopping. Run it again to resume from the steps that are finished."]
    assert states(home, "attribute")[-1] == "Crashed"
    assert not pointed_to(open_store(str(tmp_path)))


def test_no_answer_waits_for_nagles_algorithm():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as ours,
    ):
        assert ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_server_that_does_not_answer_or_is_busy_is_one_plain_line_without_its_password(home):
    with webhook() as proxy:
        proxy.answers += [503]
        for port, cause in (
            (free_port(), "does not answer"),
            (httpx.URL(proxy.url).port, "is busy or down (503"),
        ):
            given = {
                "PREFECT_API_URL": f"http://me:hush@127.0.0.1:{port}/api",
                "PREFECT_CLIENT_MAX_RETRIES": 0,
            }
            command = start(home, sys.executable, "-c", CONNECTING, **given)
            [line] = command.communicate()[1].splitlines()
            assert line.startswith(f"The Prefect server at http://127.0.0.1:{port}/api {cause}")
