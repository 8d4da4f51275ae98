"""The arguments that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pinxit.methods.registry import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from pinxit.settings.request import Request

Collection = Annotated[str, Argument(metavar="COLLECTION", help="A folder or s3:// prefix of photographs.")]
Results = Annotated[str, Argument(metavar="RESULTS", help="Where `pinxit run` wrote its results.")]
Artist = Annotated[str, Option(metavar="NAME", help="Whose hand is in question.")]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        metavar="NAME",
        help=f"{', '.join(METHODS)}. May be repeated.  [default: {DEFAULT_METHOD}]",
    ),
]
Out = Annotated[
    str,
    Option(metavar="RESULTS", help="A folder or s3:// prefix.  [default: pinxit-results/COLLECTION-ARTIST]"),
]
Folds = Annotated[int | None, Option(metavar="K", help="How many folds.  [default: leave one work out]")]
Seed = Annotated[int | None, Option(metavar="N", help="The seed of every random choice.  [default: 0]")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Such as window-cnn.epochs=5. May be repeated."),
]


def request_of(
    collection: str, artist: str, methods: Methods, out: str, folds: Folds, seed: Seed, settings: Settings
) -> "Request":
    from pinxit.settings.request import Request
    from pinxit.storage.addresses import normal_address

    # Addresses are checked here, so that one holding a password never becomes a flow's parameter.
    return Request(
        collection=normal_address(collection),
        artist=artist,
        methods=methods or [],
        out=out and normal_address(out),
        folds=folds,
        seed=seed,
        settings=settings or [],
    )
