"""The attribution of each photograph in a collection that has a folder for each painter."""

from collections.abc import Iterable

from pinxit.catalogue.attribution import UNDECIDED, parse, plain
from pinxit.catalogue.qualifiers import holds_qualifier, qualified
from pinxit.catalogue.sheet import Remarks
from pinxit.catalogue.spelling import tidy
from pinxit.catalogue.standing import Authority, Standing
from pinxit.wording.names import quoted


def folder_wordings(folders: Iterable[str], authority: Authority, remarks: Remarks) -> dict[str, str]:
    """For each path of folders, its top one's name with the qualifiers of those below. Empty if questioned."""
    paths = {folder: [*map(tidy, folder.split("/"))] for folder in folders}
    painters = {parse(top).key for top, *_ in paths.values() if parse(top).is_plain}
    wordings = {}
    for folder, (top, *below) in paths.items():
        wording = "" if "questioned" in map(plain, (top, *below)) else top
        for name in below if wording else ():
            said, above = parse(name), parse(wording)
            if (
                holds_qualifier(name, top)
                or UNDECIDED.search(plain(name))
                or "?" in name
                or _is_nameless(name)
            ):
                wording = qualified(wording, name) or wording
            elif said.is_plain and above.is_plain and said.key != above.key:
                outer, inner = (authority.standing(each)[0] is Standing.OWN for each in (wording, name))
                if outer != inner and (inner or said.key in painters or authority.is_another(name)):
                    remarks.problems.append(
                        f"The folder {quoted(folder)} names two painters. Move it to the top of the collection, or "
                        "rename it."
                    )
        wordings[folder] = wording
    return wordings


def _is_nameless(name: str) -> bool:
    return any(hand.is_nameless for hand in parse(name).hands)
