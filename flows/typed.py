"""What a curator types or pastes into a form, made into a flow's parameters."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from pinxit.catalogue.spelling import did_you_mean, nearest
from pinxit.errors import BadInput
from pinxit.settings.listing import list_collection
from pinxit.settings.study import Study
from pinxit.wording.names import listed, quoted

FULL_ADDRESS = r"(?i:s3://|[/~\\]|[a-z]:[/\\])"  # how one begins: it means the same from any folder


def unquoted(typed: Any) -> Any:
    """Without the quotation marks that a file manager or a word processor puts round a path."""
    return re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", typed.strip()) if isinstance(typed, str) else typed


def one_a_line(rows: Any) -> Any:
    """Every line of every row that is not empty. The form gives an empty row as None."""
    rows = [rows] if isinstance(rows, str) else rows or []
    return [typed for row in rows for line in str(row or "").splitlines() if (typed := unquoted(line))]


def photograph_addresses(typed: Sequence[str], study: Study) -> list[str]:
    """Each full address as it is, and for anything else that of the one file or folder so named in the collection."""
    names = [name for name in typed if not re.match(FULL_ADDRESS, name)]
    keys = list_collection(study.collection, study.out) if names else {}
    paths = {*keys, *(str(folder) for key in keys for folder in PurePosixPath(key).parents[:-1])}
    found, problems = {}, []
    for name in names:
        ending = _folded(name)
        matches = sorted(path for path in paths if _folded(path).endswith(ending))
        matches = [path for path in matches if _folded(path) == ending] or matches
        if name in paths or len(matches) == 1:
            found[name] = f"{study.collection}/{name if name in paths else matches[0]}"
        elif matches:
            problems.append(f"{quoted(name)} may be {listed(matches, 'or')}. Give one of those.")
        else:
            slip = nearest(name, {*paths, *(PurePosixPath(key).name for key in keys)})
            cure = did_you_mean(slip, "Give its full path on the server, or its s3:// address.")
            problems.append(f"{quoted(name)} is not in the collection, {study.collection}. {cure}")
    if problems:
        raise BadInput(*problems)
    return [found.get(name, name) for name in typed]


def _folded(path: str) -> str:
    return "/" + PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).as_posix()
