"""Approving a run, as the one that later replays must agree with."""

from pathlib import PurePosixPath

from pinxit.errors import BadInput
from pinxit.results import Run, open_run, point_to
from pinxit.storage.addresses import open_store
from pinxit.storage.pointers import read_pointer
from pinxit.storage.store import Store

ACCEPTED, EVER_ACCEPTED = "accepted.json", "accepted"


def accept(address: str) -> Run:
    """Approve the latest run in a results folder, or the very run that the address names."""
    run = open_run(address)
    point_to(run, f"{EVER_ACCEPTED}/{run.id}.json")  # first, so that it is safe from pruning
    point_to(run, ACCEPTED)
    return run


def accepted_run(results: str) -> Run:
    store = open_store(results)
    if (run_id := read_pointer(store, ACCEPTED)) == "":
        raise BadInput(
            f"{store.address_of(ACCEPTED)} is damaged. Accept the run again. "
            f"{store.address_of(EVER_ACCEPTED)} lists those that ever were."
        )
    if not run_id:
        run = open_run(results)  # which says so, if there is not even a run
        if run.results.address != store.address:
            raise BadInput(f"{store.address} is one run. Give its results folder, {run.results.address}.")
        raise BadInput(
            f"No run in {store.address} has been accepted, so there is nothing to compare with. "
            f"Read the report, and then: pinxit accept {store.address}"
        )
    return open_run(Run(store, run_id).store.address)


def ever_accepted(results: Store) -> set[str]:
    return {PurePosixPath(key).stem for key in results.list(EVER_ACCEPTED)}
