"""The `pinxit` command. Commands import what they need when they run, so that `--help` is instant."""

import gc
import os
import sys

import typer

from pinxit.cli import experiments, opening, operating, studies
from pinxit.errors import BadInput, Failure, ServerLost
from pinxit.memory import keep_freed_memory

app = typer.Typer(
    help="Is this painting, or this part of it, by that hand? Evidence from photographs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(studies.demo, opening.open, studies.check, studies.run, studies.score, studies.report, studies.verify),
    studies.export,
    *(experiments.sweep, experiments.corroborate, experiments.rank),
    *(operating.serve, operating.deploy, operating.accept, operating.regress, operating.prune),
):
    app.command()(command)


def main() -> None:
    keep_freed_memory()
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # the steps fill the cores between them
    gc.set_threshold(50_000)  # or collecting takes a second of every start, while torch and Prefect load
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except ServerLost as error:
        sys.stdout.flush()
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    except (BadInput, Failure) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    finally:
        if "triton" not in sys.modules:  # which would list what it takes for leaks
            gc.freeze()  # or it takes half a second more to collect what is about to be dropped
