"""The command that serves a collection's page."""

import sys
from typing import Annotated

from typer import Option, launch

from pinxit.cli.options import Artist, Collection, Folds, Methods, Out, Seed, Settings, request_of

RUN_COMMAND = [sys.executable, "-P", "-m", "pinxit.cli.watched"]


def open(
    collection: Collection,
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    seed: Seed = None,
    settings: Settings = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, show_default=False, help="On 127.0.0.1.  [default: any]")
    ] = 0,
    browser: Annotated[bool, Option(help="From a terminal, open the page in the browser.")] = True,
) -> None:
    """Open a page on which to look a collection over, draw its regions and run the study."""
    from pinxit.deployments.home import Home
    from pinxit.page.server import serve

    request = request_of(collection, artist, methods, out, folds, seed, settings)

    def ready(root: str, home: Home) -> None:
        print(f"The password is in {home.password_file}.")
        if sys.stdout.isatty():  # other people may read a log
            print(f"This link signs you in: {(link := f'{root}/#{home.password()}')}")
            if browser:  # by way of a file, since other people may read a command line too
                (page := home.folder / "open.html").write_text(
                    f'<meta http-equiv="refresh" content="0;{link}">'
                )
                launch(str(page))
        print(f"Open {root}/. Ctrl-C closes the page.", flush=True)

    serve(request, RUN_COMMAND, port, ready)
