"""Tasks on a Dask cluster. Dask waits for ever for a worker that fits; here that is an error."""

import threading
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cached_property
from time import monotonic
from typing import Any, Self
from uuid import uuid4
from weakref import WeakSet

import dask.config
import httpx
from dask.utils import parse_timedelta
from distributed import Future, KilledWorker
from distributed.client import FutureCancelledError
from pinxit.tasks.remote import Remote
from prefect import Task
from prefect.context import SettingsContext, get_settings_context
from prefect.states import State
from prefect.task_runners import TaskRunner
from prefect_dask.client import PrefectDaskClient
from prefect_dask.task_runners import PrefectDaskFuture

from pinxit.errors import BadInput, Failure
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder

ON_GPU = {"inspect machine", "tile", "train", "predict"}
CONNECT_SECONDS = 10
LOST = "The Dask scheduler was lost."
RESUME = "Finished steps are kept, so run it again."
CERTIFICATES = (
    "Name the certificates in DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT "
    "and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
)


class _Future(PrefectDaskFuture[Any]):
    """Puts Dask's own errors in plain words. A task's error is inside its state, and passes as itself."""

    ended: State[Any] | None = None

    def result(self, timeout: float | None = None, raise_on_failure: bool = True) -> Any:
        if not self.ended:
            try:
                self.ended = self.wrapped_future.result(timeout)
            except KilledWorker:
                raise Failure(
                    f"One step killed several Dask workers. Give them more memory. {RESUME}"
                ) from None
            except (CancelledError, ConnectionError) as error:
                is_ours = isinstance(error, FutureCancelledError) and error.reason == "no worker"
                cause = error.msg if is_ours else LOST  # type: ignore[union-attr]
                raise Failure(f"{cause} {RESUME}") from None
            except (ImportError, RuntimeError) as error:  # from unpickling it
                raise Failure(
                    f"The Dask cluster could not load a task ({type(error).__name__}). Install the same pinxit "
                    "on its scheduler and its workers."
                ) from error
            self.wrapped_future.release()  # or Dask would run it again when its worker dies
        return self.ended.result(raise_on_failure=raise_on_failure)


class _WithoutSecrets(SettingsContext):
    """Prefect sends all its settings with each task, passwords too. A worker has its own for what is left out."""

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        url = self.settings.api.url
        api = {"url": url and str(httpx.URL(url).copy_with(userinfo=b"", query=None))}
        # With no version check, a worker that cannot reach the server loses its history, but not its work.
        settings = {"api": api, "client": {"server_version_check_enabled": False}}
        return {"profile": {"name": "pinxit"}, "settings": settings}


class Cluster(TaskRunner[PrefectDaskFuture[Any]]):
    """`gpu` names the resource that tasks which use torch ask for. With None, any worker may take them.

    It connects at the first task. prefect-dask's own runner cannot ask for a resource.
    """

    def __init__(self, address: str, gpu: str | None) -> None:
        super().__init__()
        self.address, self.gpu = address, gpu
        self.futures: WeakSet[Future[Any]] = WeakSet()
        self.lock, self.closing = threading.Lock(), ExitStack()

    def duplicate(self) -> Self:
        return type(self)(self.address, self.gpu)

    def __exit__(self, *raised: Any) -> None:
        self.closing.close()
        super().__exit__(*raised)

    def submit(
        self, task: Task[..., Any], parameters: dict[str, Any], wait_for: Any = None, dependencies: Any = None
    ) -> PrefectDaskFuture[Any]:
        if self.client.status != "running":
            raise Failure(f"{LOST} {RESUME}")
        if "steps" in parameters:
            steps = parameters["steps"].unwrap()
            if isinstance(cache := open_store(steps[0].cache.address), Folder):
                cache.root.mkdir(parents=True, exist_ok=True)  # for workers to look for
            parameters = parameters | {"steps": [*map(Remote, steps)]}
        with _WithoutSecrets.model_construct(**dict(get_settings_context())):
            future = self.client.submit(
                task,
                parameters=parameters,
                wait_for=[each.wrapped_future for each in wait_for or ()],
                dependencies=dependencies,
                return_type="state",
                resources={self.gpu: 1} if self.gpu and task.name in ON_GPU else None,
                key=f"{task.name}-{uuid4().hex}",  # Dask learns how long tasks take by the first part
            )
        with self.lock:
            self.futures.add(future)
        return _Future(future.task_run_id, future)

    @cached_property
    def client(self) -> PrefectDaskClient:
        if "@" in self.address:  # not repeated, since it may hold a password
            raise BadInput("Write PINXIT_DASK like tcp://10.0.0.5:8786. Dask takes no name or password.")
        try:
            client = PrefectDaskClient(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
            self.closing.callback(client.close)
            lack = self._lack(client)
        except (OSError, ValueError, TypeError, RuntimeError):
            problem = (
                f"No Dask scheduler answers at {self.address}. Start it, or correct or unset PINXIT_DASK."
            )
            is_secure = self.address.startswith(("tls:", "wss:"))
            raise BadInput(f"{problem} {CERTIFICATES}" if is_secure else problem) from None
        if lack:
            raise BadInput(lack)
        over = threading.Event()
        self.closing.callback(over.set)
        threading.Thread(target=self._watch, args=[client, over], daemon=True).start()
        return client

    def _lack(self, client: PrefectDaskClient) -> str:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        if not workers:
            return f"The Dask cluster at {self.address} has no worker. Start one."
        if self.gpu and not any(worker["resources"].get(self.gpu, 0) >= 1 for worker in workers):
            return (
                f'No Dask worker at {self.address} has the resource "{self.gpu}". Start one with '
                f"--resources {self.gpu}=1, or set PINXIT_DASK_GPU=none for a cluster of CPUs."
            )
        return ""

    def _watch(self, client: PrefectDaskClient, over: threading.Event) -> None:
        """Cancel everything once a needed worker has been gone for longer than it takes to restart."""
        patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        last_whole = monotonic()
        while not over.wait(1):
            with suppress(Exception):  # the scheduler is lost, and Dask cancels the futures itself
                if not (lack := self._lack(client)):
                    last_whole = monotonic()
                elif monotonic() > last_whole + patience:
                    with self.lock:
                        futures = list(self.futures)
                    client.cancel(futures, reason="no worker", msg=lack)
