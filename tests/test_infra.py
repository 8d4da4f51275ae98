"""The Compose stack: its files as Compose reads them, and its services as plain processes on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import pytest

from pinxit.errors import BadInput
from pinxit.results import open_run
from pinxit.storage import s3
from pinxit.storage.addresses import open_store
from servers import free_port, program, running, wait_for
from unattended import PINXIT, environment, toy_collection, without_bars

INFRA = Path(__file__).parents[1] / "infra"


def compose_config(env_file):
    command = [
        program("docker-compose"),
        "-f",
        INFRA / "compose.yaml",
        "--env-file",
        env_file,
        "--profile",
        "*",
    ]
    return subprocess.run([*command, "config", "--format", "json"], capture_output=True, text=True, env={})


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("infra") / ".env"
    subprocess.run([sys.executable, INFRA / "passwords.py", path], check=True)
    return path


@pytest.fixture(scope="module")
def services(env_file):
    done = compose_config(env_file)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_the_stack_refuses_to_start_without_any_one_password(env_file, tmp_path):
    assert env_file.stat().st_mode & 0o077 == 0
    for line in (lines := env_file.read_text().splitlines()):
        (tmp_path / ".env").write_text("\n".join(other for other in lines if other != line))
        done = compose_config(tmp_path / ".env")
        assert done.returncode
        assert line.partition("=")[0] in done.stderr


def test_only_the_ui_is_exposed_and_only_on_loopback(services):
    ports = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert ports == [("prefect", "127.0.0.1")]


def test_pinxit_never_holds_the_stores_admin_password(services):
    password = services["s3"]["environment"]["MINIO_ROOT_PASSWORD"]
    assert {name for name, service in services.items() if password in str(service)} == {
        "s3",
        "s3-setup",
        "mc",
    }


def test_the_image_is_built_from_files_that_exist_and_never_from_the_passwords():
    rules = (INFRA.parent / ".dockerignore").read_text().splitlines()
    admitted = [rule[1:] for rule in rules if rule.startswith("!")]
    copied = " ".join(re.findall(r"^COPY (.+) \S+$", (INFRA / "Dockerfile").read_text(), re.M)).split()
    assert "*" in rules
    assert "infra" not in admitted
    assert set(copied) - {"."} <= set(admitted)
    assert all((INFRA.parent / name).exists() for name in admitted)


class Stack:
    """Runs a service's own command and environment, with loopback for its hosts and a folder for its paths."""

    def __init__(self, services, folder, exits):
        self.services, self.folder, self.exits = services, folder, exits
        self.ports = {port: str(free_port()) for port in ("4200", "5432", "8786", "9000")}

    def local(self, text):
        text = re.sub(rf"\b({'|'.join(self.services)})(?=:\d{{4}}\b)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)
        return re.sub(r"^/(data|home|tmp)\b", rf"{self.folder}/\1", text).replace("/setup/", f"{INFRA}/")

    def environment(self, name):
        (home := self.folder / "homes" / name).mkdir(parents=True, exist_ok=True)
        machine = {key: environment()[key] for key in ("PYTHONPATH", "OMP_NUM_THREADS")}
        machine |= {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        return machine | {key: self.local(value) for key, value in self.services[name]["environment"].items()}

    def start(self, name, *arguments):
        service, environment = self.services[name], self.environment(name)
        command = [*map(self.local, service.get("entrypoint") or []), *(arguments or self.command(name))]
        log = self.folder / f"{name}.log"
        return self.exits.enter_context(running(command, log, env=environment, cwd=environment["HOME"]))

    def command(self, name):
        return map(self.local, self.services[name].get("command") or [])

    def finish(self, name, *arguments):
        assert self.start(name, *arguments).wait(300) == 0, (self.folder / f"{name}.log").read_text()

    def await_health(self, name):
        check = [self.local(word) for word in self.services[name]["healthcheck"]["test"][1:]]
        options = {"env": self.environment(name), "capture_output": True, "timeout": 60}
        wait_for(lambda: subprocess.run(check, **options).returncode == 0, 300, pause=2)

    def start_postgres(self):
        """What its image's entrypoint does."""
        settings, data, port = self.environment("postgres"), self.folder / "postgres", self.ports["5432"]
        user, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"]
        (self.folder / "password").write_text(password)
        not_root = ["unshare", "--user"] if os.geteuid() == 0 else []  # PostgreSQL refuses to be root
        initdb = [program("initdb"), data, "-U", user, "--pwfile", self.folder / "password", "--no-sync"]
        subprocess.run([*not_root, *initdb, "--auth", "scram-sha-256", "-E", "UTF8"], check=True)
        postgres = [program("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        self.start("postgres", *not_root, *postgres)
        self.await_health("postgres")
        createdb = [program("createdb"), "-h", "127.0.0.1", "-p", port, "-U", user, user]
        subprocess.run(createdb, check=True, env=settings | {"PGPASSWORD": password})


@pytest.fixture
def stack(services, tmp_path, monkeypatch):
    """With its store up, and this process using it as the workers do."""
    for name in ("minio", "mc"):
        program(name)
    with ExitStack() as exits:
        stack = Stack(services, tmp_path, exits)
        stack.start("s3")
        stack.await_health("s3")
        for _ in range(2):  # it runs at every start
            stack.finish("s3-setup")
        for name, value in stack.environment("worker").items():
            if name.startswith("AWS_"):
                monkeypatch.setenv(name, value)
        s3.client.cache_clear()
        yield stack
        s3.client.cache_clear()


@pytest.mark.slow
def test_the_policy_lets_pinxit_change_results_and_nothing_else(stack):
    (photograph := stack.folder / "a.jpg").write_bytes(b"paint")
    stack.finish("mc", "cp", photograph, "s3/collections/a.jpg")
    stack.finish("mc", "mb", "s3/payroll")
    collections, results = open_store("s3://collections"), open_store("s3://results")
    results.copy(collections, "a.jpg", "b")
    assert results.read("b") == b"paint"
    results.delete("b")
    with pytest.raises(FileNotFoundError):
        results.read("b")
    for forbidden in (
        lambda: collections.write("a.jpg", b""),
        lambda: collections.delete("a.jpg"),
        lambda: collections.write_if_unchanged("regions.csv", b"", None),
        open_store("s3://payroll").list,
    ):
        with pytest.raises(BadInput, match="AccessDenied"):
            forbidden()


@pytest.mark.slow
def test_a_study_deployed_to_the_stack_runs_on_its_pool_and_dask_workers_and_its_servers_loss_is_one_line(
    stack, tmp_path
):
    collection = toy_collection(tmp_path / "poplars", works_a_side=2)
    stack.start_postgres()
    server, *_ = map(stack.start, ("prefect", "dask-scheduler", "dask-worker"))
    stack.finish("mc", "mirror", collection, "s3/collections/poplars")
    stack.await_health("prefect")
    stack.finish("deploy", "s3://collections/poplars", "--refresh-every", "600")
    worker = stack.start("worker")

    settings = stack.environment("worker")
    url, password = settings["PREFECT_API_URL"], settings["PREFECT_API_AUTH_STRING"].partition(":")[2]
    assert httpx.post(f"{url}/deployments/filter", trust_env=False).status_code == 401
    assert "<html" in httpx.get(url.removesuffix("api"), trust_env=False, follow_redirects=True).text
    with httpx.Client(base_url=url, auth=("admin", password), trust_env=False, timeout=60) as api:
        [study] = api.post("/deployments/filter", json={"flows": {"name": {"any_": ["attribute"]}}}).json()
        run = api.post(f"/deployments/{study['id']}/create_flow_run", json={}).json()["id"]
        wait_for(lambda: api.get(f"/flow_runs/{run}").json()["end_time"], 400, pause=1)
        state = api.get(f"/flow_runs/{run}").json()["state"]
        assert state["type"] == "COMPLETED", state["message"]
        logs = api.post("/logs/filter", json={}).json()
        assert not any("Finished in state" in log["message"] for log in logs)
        # Only a Dask worker with its own password can have reported this.
        assert wait_for(
            lambda: api.post("/task_runs/count", json={"task_runs": {"name": {"like_": "train "}}}).json()
        )
    published = open_run(study["parameters"]["request"]["out"])
    assert published.scores["file"].n_unique() == 7
    worker.kill()

    link, right = f"{url.removesuffix('/api')}/reports/{run}", ("admin", password)
    assert [httpx.get(link, auth=auth).status_code for auth in (None, ("admin", "wrong"))] == [401, 401]
    assert httpx.get(link, auth=right).content == published.store.read("report.html")
    published.store.delete("report.html")
    assert "pruned or moved" in httpx.get(link, auth=right).text

    team = {name: settings[name] for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")}
    team = environment(**team, PREFECT_CLIENT_MAX_RETRIES=0, SIGNAL_AT=r"SIGSTOP 1 ingest/.*\.json")
    command = [PINXIT, "run", collection, "--out", tmp_path / "out"]
    with running(command, log := tmp_path / "run.log", env=team, start_new_session=True) as process:
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        server.kill()
        process.send_signal(signal.SIGCONT)
        assert process.wait(120) == 1
    [line] = without_bars(log.read_text())
    assert line.endswith("/api was lost. Run again to resume.")
