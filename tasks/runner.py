"""Where tasks run: in this machine's threads, or on the Dask cluster that PINXIT_DASK names."""

import os
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from pinxit.cores import THREADS


class _AsSet(ThreadPoolTaskRunner[Any]):
    """Prefect duplicates a flow's runner for each run, so that is when the settings are read."""

    def duplicate(self) -> Any:
        if address := os.environ.get("PINXIT_DASK", "").strip():
            from pinxit.tasks.cluster import Cluster

            gpu = os.environ.get("PINXIT_DASK_GPU", "").strip() or "GPU"
            return Cluster(address, None if gpu.lower() == "none" else gpu)
        return ThreadPoolTaskRunner(max_workers=THREADS)


def task_runner() -> TaskRunner[Any]:
    return _AsSet()
