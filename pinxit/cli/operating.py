"""Commands that keep a study running unattended."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pinxit.cli.options import Artist, Folds, Methods, Results, Seed, Settings, request_of
from pinxit.errors import BadInput
from pinxit.wording.names import counted

if TYPE_CHECKING:
    from pinxit.deployments.plan import Served

Collections = Annotated[
    list[str] | None,
    Argument(metavar="[COLLECTION]...", help="A study each. With none, the forms ask for the collection."),
]
Out = Annotated[
    str,
    Option(
        metavar="RESULTS",
        help="A folder or s3:// prefix. Unless there is just one study, each gets a folder in it.",
    ),
]
Every = Annotated[
    float, Option("--refresh-every", metavar="MINUTES", min=0.1, max=1e6, help="Between refreshes.")
]
Quiet = Annotated[
    float,
    Option(
        "--quiet-for", metavar="SECONDS", min=0, max=3600, help="With no new file, before an upload is over."
    ),
]
Nightly = Annotated[str, Option("--regress-at", metavar="CRON", help="When to check for regression.")]
Timezone = Annotated[str, Option(metavar="ZONE", help="That of --regress-at, such as Europe/Amsterdam.")]
Webhook = Annotated[
    str,
    Option(metavar="URL", envvar="PINXIT_WEBHOOK", help="Told of a regression, or of a job that failed."),
]
EVERY, QUIET, NIGHTLY, TIMEZONE = 15, 60, "0 2 * * *", "UTC"


def _studies(
    collections: Collections,
    artist: str,
    methods: Methods,
    out: str,
    folds: Folds,
    seed: Seed,
    settings: Settings,
) -> list["Served"]:
    from pinxit.deployments.plan import served_studies
    from pinxit.settings.results_folder import RESULTS_ROOT
    from pinxit.storage.addresses import normal_address

    collections = collections or []
    if not collections and (artist or methods or settings or folds is not None or seed is not None):
        raise BadInput("Those settings are for a study. Name its collection too.")
    if out and len(collections) != 1:
        os.environ[RESULTS_ROOT], out = normal_address(out), ""
    return served_studies(
        [request_of(each, artist, methods, out, folds, seed, settings) for each in collections]
    )


def _list_studies(studies: list["Served"]) -> None:
    from pinxit.settings.results_folder import results_root

    for served in studies:
        print(f"{served.name}: results in {served.request.out if served.request else results_root()}")


def serve(
    collections: Collections = None,
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    seed: Seed = None,
    settings: Settings = None,
    every: Every = EVERY,
    quiet: Quiet = QUIET,
    nightly: Nightly = NIGHTLY,
    timezone: Timezone = TIMEZONE,
    webhook: Webhook = "",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Of the UI, on 127.0.0.1.")] = 4200,
) -> None:
    """Start the Prefect UI, with forms to attribute and score, a refresh and a nightly regression."""
    from pinxit.deployments.home import Home
    from pinxit.deployments.plan import Plan
    from pinxit.deployments.server import given_server, prefect_server, shown

    studies = _studies(collections, artist, methods, out, folds, seed, settings)
    plan = Plan(studies, every, quiet, nightly, timezone, webhook.strip())
    home = None if given_server() else Home.of_user()
    with prefect_server(port) as url:
        from pinxit.deployments import applying

        def ready() -> None:
            _list_studies(studies)
            root = shown(url).removesuffix("/api")
            if home:
                print(f"The password is in {home.password_file}.")
                if sys.stdout.isatty():  # other people may read a log
                    print(f"This link signs you in: {root}/sign-in#{home.password()}")
            print(f"Open {root}/deployments. Ctrl-C stops serving.", flush=True)

        applying.serve(plan, ready)


def deploy(
    pool: Annotated[str, Option(metavar="NAME", help="The work pool. It is made if it does not exist.")],
    collections: Collections = None,
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    seed: Seed = None,
    settings: Settings = None,
    every: Every = EVERY,
    quiet: Quiet = QUIET,
    nightly: Nightly = NIGHTLY,
    timezone: Timezone = TIMEZONE,
    webhook: Webhook = "",
) -> None:
    """Put the deployments of `serve` on the server at PREFECT_API_URL, for the workers of a pool."""
    from pinxit.deployments.plan import Plan
    from pinxit.deployments.server import prefect_server
    from pinxit.settings.results_folder import RESULTS_ROOT

    if not os.environ.get("PREFECT_API_URL"):
        raise BadInput("Set PREFECT_API_URL to the server that the workers use, or try `pinxit serve`.")
    if not re.fullmatch(r"(?i)(?!prefect)\w[\w .-]*", pool):
        raise BadInput(
            f'"{pool}" cannot name a pool. Use letters, digits and hyphens, not beginning "prefect".'
        )
    if not out and not os.environ.get(RESULTS_ROOT):
        raise BadInput("Give --out, a place for the results that every worker can reach.")
    studies = _studies(collections, artist, methods, out, folds, seed, settings)
    plan = Plan(studies, every, quiet, nightly, timezone, webhook.strip())
    with prefect_server():
        from pinxit.deployments import applying

        applying.deploy(plan, pool)
    _list_studies(studies)
    print(f"Deployed. Start a worker with: prefect worker start --type process --pool {pool}")


def accept(
    results: Results,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say how it differs from the accepted run.")
    ] = False,
) -> None:
    """Approve the latest run, or the one named, as the one that `regress` compares with."""
    from pinxit.results import open_run, pointed_to
    from pinxit.runs import acceptance
    from pinxit.runs.changes import since

    run = open_run(results)
    if (before := pointed_to(run.results, acceptance.ACCEPTED)) and before.store.list():
        differences = since(before, run) or ["No photograph, setting or known work's verdict has changed."]
        print(f"Since run {before.id} was accepted:", *differences, sep="\n  ")
    if dry_run:
        print(f"Would accept {run.store.address}.")
    else:
        acceptance.accept(run.store.address)
        print(f"Accepted {run.store.address}. It will never be pruned.")


def regress(
    results: Results,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="X", min=0, max=1, help="How far a known score may move.  [default: the run's setting]"
        ),
    ] = None,
) -> None:
    """Replay the accepted run with no cache. Exit status 1 if a known attribution has moved."""
    from pinxit.cli.launch import flowing
    from pinxit.runs.acceptance import accepted_run

    accepted = accepted_run(results)
    with flowing(accepted.record.settings.name):
        from pinxit.flows.regress import regress

        headline = regress(accepted.results.address, tolerance)
    print(headline)


def prune(
    results: Results,
    keep: Annotated[int, Option(metavar="N", min=1, help="How many of the newest runs to keep.")] = 5,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be deleted.")] = False,
) -> None:
    """Delete old runs and unused cache entries; never the latest run, or one that was ever accepted."""
    from pinxit.runs import pruning

    pruned = pruning.prune(results, keep, dry_run)
    deleted = "Would delete" if dry_run else "Deleted"
    for run in pruned.runs:
        print(f"{deleted} run {run}")
    print(
        f"{deleted} {counted(pruned.files, 'file')} in all ({pruned.size / 1e6:,.1f} MB), "
        f"leaving {counted(len(pruned.kept), 'run')}."
    )
    if pruned.busy:
        print("A run is in progress, so the cache was left alone.")
    if pruned.versioned:
        print("This bucket keeps versions, so no room is freed until a lifecycle rule expires the old ones.")
