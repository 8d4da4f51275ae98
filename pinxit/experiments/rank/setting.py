"""The study within which a collection's painters are ranked. It needs no artist, but finds a study's cache."""

from collections import Counter

from pinxit.catalogue.reader import read_catalogue
from pinxit.errors import BadInput
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.results import pointed_to
from pinxit.settings.listing import list_collection
from pinxit.settings.request import Request
from pinxit.settings.results_folder import possible_folders
from pinxit.settings.study import NAMES, Study, read_study
from pinxit.settings.study_file import read_study_file
from pinxit.storage.addresses import normal_address, open_store


def read_ranking(request: Request) -> Study:
    """An earlier study of the collection, if there is one, lends its artist, its folder and its features.

    The artist is a candidate like any other, but the catalogue is read as for his study: his other names are his.
    """
    collection, lent = normal_address(request.collection), {}
    in_file = read_study_file(collection)
    named = request.artist or str(in_file.get("artist", "")).strip()
    artists = [named] if named else _painters(collection, request.out)
    folders = (
        [request.out] if request.out else [f for each in artists for f in possible_folders(collection, each)]
    )
    artist, out = artists[0], request.out
    for folder in folders:
        if (run := pointed_to(open_store(folder))) and (
            study := run.record.settings
        ).collection == collection:
            artist, out = named or study.artist, folder
            own = study.methods.get(DEFAULT_METHOD, {})
            lent = {f"{DEFAULT_METHOD}.{name}": own[name] for name in ("finest", "weights") if own.get(name)}
            if artist == study.artist:
                lent |= {name: ";".join(getattr(study, name)) for name in NAMES}
            break
    settings = [
        f"{name}={value}"
        for name, value in lent.items()
        if in_file.keys().isdisjoint([name, name.split(".")[-1]])
    ]
    asked = {
        "artist": artist,
        "out": out,
        "methods": [DEFAULT_METHOD],
        "settings": settings + request.settings,
    }
    return read_study(request.model_copy(update=asked))


def _painters(collection: str, out: str) -> list[str]:
    """Those with most photographs first."""
    catalogue = read_catalogue(open_store(collection), list_collection(collection, out), "")
    counts = Counter(entry.artist for entry in catalogue.entries if entry.is_reference)
    if not counts:
        raise BadInput(
            *(
                each.removeprefix("No artist is named: give one with --artist. ")
                for each in catalogue.problems
            )
        )
    return sorted(counts, key=lambda painter: (-counts[painter], painter))
