"""A study's settings: the request, over the collection's study.toml, over the defaults."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from pinxit.catalogue.spelling import did_you_mean, nearest
from pinxit.catalogue.text import decode_text
from pinxit.errors import BadInput
from pinxit.methods.method import Method
from pinxit.methods.registry import DEFAULT_METHOD, METHODS, method_class
from pinxit.settings.request import Request
from pinxit.storage.addresses import normal_address, open_store
from pinxit.storage.store import Stored
from pinxit.wording.names import slug

STUDY_FILE = "study.toml"
RESULTS_ROOT = "PINXIT_RESULTS"
SHARED = ("protocol", "weights")  # given once, for every method that has them
MAX_STUDY_BYTES = 1_000_000


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    collection: str
    out: str
    artist: str
    folds: int | None = Field(None, ge=2)  # None leaves one work out
    seed: int = Field(0, ge=0, lt=2**31)
    tolerance: float = Field(0.02, ge=0, le=1)  # how far a known score may move before `regress` fails
    methods: dict[str, dict[str, Any]]  # every setting of each

    @property
    def name(self) -> str:
        return study_name(self.collection, self.artist)

    @property
    def chosen(self) -> list[Method]:
        return [self.method(name) for name in self.methods]

    def method(self, name: str) -> Method:
        return TypeAdapter(method_class(name)).validate_python(self.methods[name])


class _Shared(BaseModel):
    protocol: Literal["pinxit", "paper"] = "pinxit"
    weights: str = ""


def study_name(collection: str, artist: str) -> str:
    return slug(f"{PurePosixPath(collection).name} {artist}")


def results_root() -> str:
    """Where a study that names no place for its results gets a folder."""
    return normal_address(os.environ.get(RESULTS_ROOT) or "pinxit-results")


def list_collection(collection: str, out: str = "") -> dict[str, Stored]:
    """The collection's files, without any results that were written among them."""
    store = open_store(collection)
    listing = store.list()
    if not listing:
        raise BadInput(f"{store.address} is empty or does not exist. Give the folder of the photographs.")
    ours = re.compile(r"(.*/|)(?:cache/ingest|runs/\d{8}-\d{6}-\d+)/")
    results = {match[1] for key in listing if (match := ours.match(key))}
    if out.startswith(store.address_of("")):
        results.add(out.removeprefix(store.address_of("")) + "/")
    return {key: stored for key, stored in listing.items() if not key.startswith(tuple(results))}


def read_study(request: Request) -> Study:
    """Settle every setting, or name all that are wrong."""
    collection = normal_address(request.collection)
    given = _study_file(collection)
    for setting in request.settings:
        name, is_pair, value = setting.partition("=")
        if not is_pair:
            raise BadInput(f'--set "{setting}" has no value. Write it like window-cnn.epochs=5.')
        name = setting_name(name)
        if name in SHARED:
            given = {key: kept for key, kept in given.items() if not key.endswith(f".{name}")}
        given[name] = value.strip()
    asked = request.model_dump(include={"artist", "methods", "folds", "seed"})
    given |= {name: value for name, value in asked.items() if value not in (None, "", [])}

    problems: list[str] = []
    methods = _methods(given, problems)
    own = {
        name: value for name, value in given.items() if "." not in name and name not in (*SHARED, "methods")
    }
    known = [*(Study.model_fields.keys() - {"collection", "out"}), *SHARED]
    problems += [_unknown("setting", name, known) for name in own if name not in known]
    if not (artist := str(own.pop("artist", "")).strip()):
        problems.append(f'No artist is named. Give --artist NAME, or put artist = "NAME" in {STUDY_FILE}.')
    out = normal_address(request.out or f"{results_root()}/{study_name(collection, artist)}")
    if (
        f"{collection}/".startswith(f"{out}/cache/")
        or f"{collection}/".startswith(f"{out}/runs/")
        or out == collection
    ):
        problems.append(
            f"The results would be mixed with the photographs in {collection}. Give another --out."
        )
    own = {name: value for name, value in own.items() if name in known}
    study = _validated(
        Study,
        {**own, "collection": collection, "out": out, "artist": artist, "methods": methods},
        "",
        problems,
    )
    if problems:
        raise BadInput(*problems)
    return study


def setting_name(name: str) -> str:
    """`Window CNN . Epochs` as `window-cnn.epochs`."""
    *method, setting = (part.strip().lower() for part in name.split(".", 1))
    setting = re.sub(r"[\s-]+", "_", setting)
    return ".".join([*map(_method_name, method), "methods" if setting == "method" else setting])


def _method_name(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def _study_file(collection: str) -> dict[str, Any]:
    """The settings of study.toml, under dotted names."""
    # Notepad adds ".txt", and Windows hides that it did.
    found = [
        s for key, s in list_collection(collection).items() if key.lower().removesuffix(".txt") == STUDY_FILE
    ]
    if not found:
        return {}
    name = found[0].key
    if len(found) > 1:
        raise BadInput(f"The collection has both {name} and {found[1].key}. Keep one.")
    if found[0].size > MAX_STUDY_BYTES:
        raise BadInput(f"{name} is over {MAX_STUDY_BYTES:,} bytes, too long to be a study's settings.")
    text = decode_text(open_store(collection).read(name), name)
    try:
        table = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a page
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
    return settings


def _methods(given: Mapping[str, Any], problems: list[str]) -> dict[str, dict[str, Any]]:
    """Every setting of each chosen method. Settings for the other methods are checked too."""
    listed = given.get("methods") or [DEFAULT_METHOD]
    chosen = [
        _method_name(str(name)) for name in (listed if isinstance(listed, list) else str(listed).split(","))
    ]
    shared = {name: _as_typed(name, given[name]) for name in SHARED if name in given}
    if _validated(_Shared, shared, "", problems) is None:
        shared = {}
    settled = {}
    for name in dict.fromkeys([*chosen, *(setting.partition(".")[0] for setting in given if "." in setting)]):
        if name not in METHODS:
            problems.append(_unknown("method", name, METHODS))
            continue
        fields = [field.name for field in dataclasses.fields(method_class(name))]
        own = {key.partition(".")[2]: value for key, value in given.items() if key.startswith(f"{name}.")}
        problems += [
            _unknown("setting", f"{name}.{key}", [f"{name}.{f}" for f in fields])
            for key in own
            if key not in fields
        ]
        values = {key: _as_typed(key, value) for key, value in (shared | own).items() if key in fields}
        method = _validated(method_class(name), values, name, problems)
        if method and name in chosen:
            settled[name] = dataclasses.asdict(method)
    return settled


def _as_typed(setting: str, value: Any) -> Any:
    """A folder is made to mean the same from any working directory; a choice has no letter case."""
    if not isinstance(value, str) or not value.strip():
        return value
    return str(Path(value.strip()).expanduser().resolve()) if setting == "weights" else value.strip().lower()


def _validated(kind: type, values: Mapping[str, Any], method: str, problems: list[str]) -> Any:
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        for fault in error.errors():
            name = ".".join(str(part) for part in (method, *fault["loc"][:1]) if part)
            typed = f' is "{fault["input"]}"' if fault["loc"] else ""
            problems.append(
                f"Setting {name}{typed}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
            )
        return None


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    cure = did_you_mean(nearest(name, known, 0.8), f"There are: {', '.join(sorted(known))}.")
    return f'There is no {kind} "{name}". {cure}'
