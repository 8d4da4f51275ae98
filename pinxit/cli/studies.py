"""Commands that run a study, or use a finished one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pinxit.cli.options import Artist, Collection, Folds, Methods, Out, Results, Seed, Settings, request_of


def run(
    collection: Collection,
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    seed: Seed = None,
    settings: Settings = None,
) -> None:
    """Score a collection, and write scores, heatmaps and a report."""
    from pinxit.cli.launch import launching
    from pinxit.cli.tables import show_run
    from pinxit.results import open_run

    request = request_of(collection, artist, methods, out, folds, seed, settings)
    with launching(request):
        from pinxit.flows.attribute import attribute

        address = attribute(request)
    show_run(open_run(address))


def demo(
    folder: Annotated[Path, Option("--out", help="Where to put the paintings and results.")] = Path(
        "pinxit-demo"
    ),
) -> None:
    """Paint a small simulated collection, and run a study on it."""
    from pinxit.demo.gallery import ARTIST, paint_demo

    print(f"Painting simulated works by the {ARTIST} and other hands.")
    paint_demo(folder / "collection")
    run(str(folder / "collection"), out=str(folder))


def check(
    collection: Collection,
    artist: Artist = "",
    methods: Methods = None,
    out: Out = "",
    folds: Folds = None,
    settings: Settings = None,
) -> None:
    """List every problem in a collection, and draw what will be analysed. Trains nothing."""
    from pinxit.cli.bars import showing_progress
    from pinxit.cli.tables import show_check
    from pinxit.experiments import check
    from pinxit.settings.study import read_study

    with showing_progress():
        checked = check.check(read_study(request_of(collection, artist, methods, out, folds, None, settings)))
    show_check(checked)


def score(
    results: Results,
    images: Annotated[
        list[str],
        Argument(metavar="IMAGE...", help="Paths or s3:// addresses of photographs, or of folders."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print the rows of scores.csv as JSON.")] = False,
    out: Annotated[
        str, Option(metavar="FOLDER", help="Where heatmaps go, under scored/.  [default: RESULTS]")
    ] = "",
    height_cm: Annotated[
        float | None, Option(help="The painting's, for a study at a physical scale.")
    ] = None,
    weights: Annotated[str, Option(metavar="FOLDER", help="Pretrained weights, if they have moved.")] = "",
    regions: Annotated[str, Option(metavar="FILE", help="Crops and regions, as in regions.csv.")] = "",
) -> None:
    """Score new photographs against a finished run, or an exported one, with no training."""
    from pinxit import scoring
    from pinxit.cli.bars import showing_progress
    from pinxit.cli.tables import show_scored
    from pinxit.results import open_run
    from pinxit.runs.export import is_export

    with showing_progress():
        scored = scoring.score(results, images, height_cm, weights, regions)
    out = out or (
        f"{results.removesuffix('.zip')}-results" if is_export(results) else open_run(results).results.address
    )
    show_scored(scored, scored.save(out), as_json)


def export(
    results: Results, file: Annotated[Path, Argument(metavar="FILE", help="The .zip to write.")]
) -> None:
    """Write one small file with which a colleague can score photographs. It holds no picture."""
    from pinxit.results import open_run
    from pinxit.runs.export import exported
    from pinxit.storage.addresses import open_store

    open_store(str(file.parent)).write(file.name, data := exported(open_run(results)))
    print(f"Wrote {file} ({len(data) / 1e6:.1f} MB). Give it to `pinxit score` in place of the results.")


def report(
    results: Results,
    work: Annotated[str, Option(metavar="NAME", help="A questioned work's file, work or title.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: report-NAME.html]")] = None,
) -> None:
    """Write a report on one questioned work that discloses no other."""
    from pinxit.report.page import render_report
    from pinxit.results import open_run
    from pinxit.storage.addresses import open_store
    from pinxit.wording.names import slug

    out = out or Path(f"report-{slug(work)}.html")
    open_store(str(out.parent)).write(out.name, render_report(open_run(results), work).encode())
    print(f"Report: {out}")


def verify(
    results: Results,
    collection: Annotated[str, Option(metavar="PATH", help="The photographs, if they have moved.")] = "",
    weights: Annotated[str, Option(metavar="FOLDER", help="Pretrained weights, if they have moved.")] = "",
    tolerance: Annotated[
        float | None,
        Option(metavar="X", min=0, max=1, help="How far a score may move.  [default: the run's setting]"),
    ] = None,
) -> None:
    """Compute a whole run again from its photographs. Exit status 1 if it is not reproduced."""
    from pinxit.cli.bars import showing_progress
    from pinxit.cli.tables import show_verification
    from pinxit.studying import verify_run

    with showing_progress():
        verification = verify_run(results, collection, weights, tolerance)
    show_verification(verification)
    raise Exit(1 if verification.faults else 0)
