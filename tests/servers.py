"""Real servers on loopback, as fixtures."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest


def program(name):
    """Its path. CI installs every program, so there a missing one is a failure."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition.__qualname__}"
        time.sleep(pause)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, port=None, **options):
    """A process, once it listens on `port`, with its output in the file `log`."""
    with log.open("ab") as file:
        process = subprocess.Popen([*map(str, command)], stdout=file, stderr=file, **options)
    try:
        if port:
            wait_for(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """A boto3 client of a MinIO, to which this process and its children are pointed."""
    import boto3

    from pinxit.storage import s3

    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    user, password = f"user{secrets.token_hex(6)}", secrets.token_hex(16)
    command = [program("minio"), "server", folder / "data", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs"]
    server = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    server |= {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
    with (
        running(command, folder / "log", port, env=os.environ | server),
        pytest.MonkeyPatch.context() as environment,
    ):
        environment.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        environment.setenv("AWS_ACCESS_KEY_ID", user)
        environment.setenv("AWS_SECRET_ACCESS_KEY", password)
        client = boto3.Session().client("s3")
        client.list_buckets()  # boto3 retries until it is ready
        s3.client.cache_clear()
        yield client


@pytest.fixture
def bucket(minio):
    """The s3:// address of a fresh bucket."""
    name = f"test-{secrets.token_hex(6)}"
    minio.create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory, request):
    """The API address of a Prefect server, to which this process and its children are pointed."""
    from pinxit.deployments.server import prefect_server

    if shutil.which("minio"):  # first, or the server would look for a bucket's reports on AWS
        request.getfixturevalue("minio")
    with patch.dict(os.environ, PREFECT_HOME=str(tmp_path_factory.mktemp("prefect"))):
        os.environ.pop("PREFECT_API_URL", None)
        with prefect_server() as url:
            yield url
