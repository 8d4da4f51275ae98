"""A study's name, and the folder that its results get when it names none."""

import json
import os
import re
from contextlib import suppress

from pinxit.catalogue.spelling import words
from pinxit.storage.addresses import normal_address, open_store
from pinxit.storage.pointers import RUNS, read_pointer
from pinxit.storage.store import Store, sha256
from pinxit.wording.names import slug

RESULTS_ROOT = "PINXIT_RESULTS"
OWNER = ".study"  # in a results folder: holds an empty file, named by the hash of the study that has it


def results_root() -> str:
    """Where a study that names no place for its results gets a folder."""
    return normal_address(os.environ.get(RESULTS_ROOT) or "pinxit-results")


def study_name(collection: str, artist: str, out: str = "") -> str:
    """`COLLECTION-ARTIST`, and then a hash if the results folder `out` needed one."""
    name = slug(f"{_last_part(collection)} {artist}")
    distinct = f"{name}-{_hash(collection, artist)}"
    return distinct if _last_part(out) == distinct else name


def possible_folders(collection: str, artist: str) -> list[str]:
    """The addresses that a study's results may have been given. Neither is claimed."""
    plain = open_store(results_root()).inside(study_name(collection, artist)).address
    return [f"{plain}-{_hash(collection, artist)}", normal_address(plain)]


def claim_results_folder(collection: str, artist: str) -> str:
    """The address of a folder that no other study has: `COLLECTION-ARTIST`, or that and a hash if it is taken."""
    own = _hash(collection, artist)
    plain = open_store(results_root()).inside(study_name(collection, artist))
    distinct = open_store(f"{plain.address}-{own}")
    if not distinct.list(OWNER) and _claim(plain, own):
        return normal_address(plain.address)
    _claim(distinct, own)
    return distinct.address


def _claim(folder: Store, own: str) -> bool:
    mark = f"{OWNER}/{own}"
    if marks := _marks(folder):
        return mark in marks
    if _hash_of_latest_run(folder) not in ("", own):
        return False
    folder.write(mark, b"")
    if _marks(folder) == {mark}:
        return True
    folder.delete(mark)  # another study came at the same moment
    return False


def _marks(folder: Store) -> set[str]:
    return {key for key in folder.list(OWNER) if re.fullmatch(rf"{OWNER}/[0-9a-f]{{8}}", key)}


def _hash_of_latest_run(folder: Store) -> str:
    """Whose results a folder holds, if it was named with --out or made by a release that left no mark."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        settings = json.loads(folder.read(f"{RUNS}/{read_pointer(folder)}/run.json"))["settings"]
        return _hash(settings["collection"], settings["artist"])
    return ""


def _hash(collection: str, artist: str) -> str:
    return sha256(json.dumps([collection, words(artist)]).encode())[:8]


def _last_part(address: str) -> str:
    return re.split(r"[\\/]", address.rstrip("\\/"))[-1]
