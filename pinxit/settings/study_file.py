"""A collection's study.toml."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pinxit.catalogue.text import decode_text
from pinxit.errors import BadInput
from pinxit.settings.listing import list_collection
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder
from pinxit.storage.store import Store

STUDY_FILE = "study.toml"
MAX_STUDY_BYTES = 1_000_000


def setting_name(name: str) -> str:
    """`Window CNN . Epochs` as `window-cnn.epochs`."""
    *method, setting = (part.strip().lower() for part in name.split(".", 1))
    setting = re.sub(r"[\s-]+", "_", setting)
    return ".".join([*map(method_name, method), "methods" if setting == "method" else setting])


def method_name(name: str) -> str:
    """`Window CNN` as `window-cnn`."""
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def read_study_file(collection: str) -> dict[str, Any]:
    """Its settings, under dotted names. Empty if there is no such file."""
    store = open_store(collection)
    # Notepad adds ".txt", and Windows hides that it did.
    found = sorted(name for name in _names(store) if name.lower().removesuffix(".txt") == STUDY_FILE)
    if not found:
        return {}
    name = found[0]
    if len(found) > 1:
        raise BadInput(f"The collection has both {name} and {found[1]}. Keep one.")
    try:
        with store.local(name) as path, path.open("rb") as file:
            data = file.read(MAX_STUDY_BYTES + 1)
    except OSError:
        raise BadInput(f"{store.address_of(name)} cannot be read. Allow it, or move it away.") from None
    if len(data) > MAX_STUDY_BYTES:
        raise BadInput(f"{name} is over {MAX_STUDY_BYTES:,} bytes, too long to be a study's settings.")
    try:
        # Text that is pasted from a page may have no-break spaces.
        table = tomllib.loads(decode_text(data, name).replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f'{name}: {error}. Put text in "straight quotes", and write decimals with a point and paths with /.'
        ) from None
    settings = {}
    for outer, value in table.items():
        for inner, leaf in value.items() if isinstance(value, dict) else [("", value)]:
            setting = setting_name(f"{outer}.{inner}" if inner else outer)
            if setting in settings:
                raise BadInput(f'{name} gives "{setting}" twice. Keep one.')
            settings[setting] = str(leaf) if isinstance(leaf, bool) else leaf  # or `true` would pass for 1
            if setting.rpartition(".")[2] == "weights" and isinstance(leaf, str) and leaf.strip():
                settings[setting] = _from_collection(leaf.strip(), store, name)
    return settings


def _names(store: Store) -> Iterable[str]:
    """The names among which the file is, without a listing of the whole collection where that can be spared."""
    with suppress(OSError):
        if not isinstance(store, Folder):
            with store.local(STUDY_FILE):
                return [STUDY_FILE]
        if names := [path.name for path in store.root.iterdir()]:
            return names
    return list_collection(store.address)


def _from_collection(folder: str, store: Store, name: str) -> str:
    if folder.startswith("~") or Path(folder).is_absolute():
        return folder
    if not isinstance(store, Folder):
        raise BadInput(
            f'{name}: weights "{folder}" would be on S3. Give the whole path of a folder on this machine.'
        )
    return str(store.root / folder.replace("\\", "/"))
