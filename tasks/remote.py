"""A step on a Dask worker. Its key was made on the flow's machine, so the worker must compute as that would."""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import Any

from distributed import get_worker
from pinxit.tasks.abandoning import abandoned_when

from pinxit.cache.code_version import library_versions
from pinxit.cache.machine import Machine, inspect_machine
from pinxit.cache.step import Step
from pinxit.errors import BadInput
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder
from pinxit.storage.store import Store


def _sources() -> dict[str, str]:
    """The code and the wording, by path in the package. In a checkout, three of its parts lie beside the rest."""
    found = {}
    for package in ("pinxit", "pinxit.deployments", "pinxit.flows", "pinxit.tasks"):
        root = Path(import_module(package).__path__[0])
        for path in (*root.rglob("*.py"), *root.rglob("*.toml")):
            found["/".join([*package.split("."), *path.relative_to(root).parts])] = path.read_text("utf-8")
    return found


def _software() -> dict[str, str]:
    # Without the build, as in 2.11.0+cpu: the flow's machine needs no CUDA.
    releases = {name: version.partition("+")[0] for name, version in library_versions().items()}
    return {"pinxit": hashlib.sha256(repr(sorted(_sources().items())).encode()).hexdigest(), **releases}


SOFTWARE = _software()  # as it was imported: the files may be upgraded under a running worker


class Remote:
    """No dataclass, which Prefect would search for futures: Dask unwraps the `quote` that prevents that."""

    def __init__(self, step: Step[Any]) -> None:
        self.step, self.stage, self.label = step, step.stage, step.label
        self.software = SOFTWARE  # the flow's

    def run(self) -> bool:
        worker = get_worker()
        if problem := self._problem():
            raise BadInput(f"The Dask worker {worker.name} {problem}")
        task = worker.state.tasks[worker.get_current_task()]
        with abandoned_when(lambda: task.state == "cancelled"):
            return self.step.run()

    def _problem(self) -> str:
        if others := [name for name, ours in SOFTWARE.items() if self.software.get(name) != ours]:
            return f"has another {' and '.join(others)} than the flow. Install the same, and restart it."
        for store in (open_store(v.address) for v in vars(self.step).values() if isinstance(v, Store)):
            if isinstance(store, Folder) and not store.root.is_dir():
                return (
                    f"cannot see {store.address}. Use s3:// addresses, or a folder that every worker mounts."
                )
        if isinstance(planned := getattr(self.step, "machine", None), Machine):
            method = self.step.method  # type: ignore[attr-defined]
            name, here = method.name, inspect_machine(method)
            if here.weights != planned.weights:
                return f"has other weights for {name} than another worker. Give them all the same file."
            if here.precision != planned.precision:
                return f"computes in {here.precision}, and another in {planned.precision}. Use one kind."
            if here.device != planned.device:
                return f"computes on {here.device}, and another on {planned.device}. Use one kind."
        return ""
