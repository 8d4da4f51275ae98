"""Commands that put a method itself to the test, or put another question to it."""

from typing import Annotated

from typer import Argument, Option

from pinxit.cli.options import Artist, Collection, Folds, Methods, Out, Seed, Settings, request_of


def sweep(
    collection: Collection,
    setting: Annotated[str, Argument(metavar="SETTING", help="Such as window-cnn.overlap or slices-5.tile.")],
    values: Annotated[
        str, Option(metavar="A,B,...", help="[default: the papers', for overlap and tile]")
    ] = "",
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    seed: Seed = None,
    settings: Settings = None,
) -> None:
    """Measure held-out accuracy at several values of one setting."""
    from pinxit.cli.launch import launching
    from pinxit.cli.tables import say, show_frame
    from pinxit.experiments.sweep import read_variants

    request = request_of(collection, artist, methods, out, folds, seed, settings)
    listed = values.replace(",", " ").split()
    read_variants(request, setting, listed)  # a mistyped value need not wait for a server
    with launching(request):
        from pinxit.flows.sweep import sweep

        swept = sweep(request, setting, listed)
    show_frame(swept.table)
    say(swept.conclusion)
    print(f"Table and plot: {swept.address}")


def corroborate(
    collection: Collection,
    artist: Artist = "",
    methods: Methods = None,
    models: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many re-splits.")] = 8,
    out: Out = "",
    seed: Seed = None,
    settings: Settings = None,
) -> None:
    """Retrain on random re-splits of the comparative works, and see how the questioned works' scores hold."""
    from pinxit.cli.launch import launching
    from pinxit.cli.tables import show_corroborated

    request = request_of(collection, artist, methods, out, None, seed, settings)
    with launching(request):
        from pinxit.flows.corroborate import corroborate

        found = corroborate(request, models)
    show_corroborated(found)


def rank(
    collection: Collection,
    out: Annotated[
        str,
        Option(metavar="RESULTS", help="A study's results, to use its features again.  [default: its own]"),
    ] = "",
    as_json: Annotated[bool, Option("--json", help="Print the rows of rank.csv as JSON.")] = False,
    settings: Settings = None,
) -> None:
    """Say which of the collection's painters each questioned work and region is closest to."""
    from pinxit.cli.launch import flowing
    from pinxit.cli.tables import show_ranking
    from pinxit.experiments.rank.setting import read_ranking

    request = request_of(collection, "", None, out, None, None, settings)
    with flowing(read_ranking(request).name):
        from pinxit.flows.rank import rank

        published = rank(request)
    show_ranking(published, as_json)
