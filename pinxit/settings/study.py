"""A study's settings: the request, over the collection's study.toml, over the defaults."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from pinxit.catalogue.attribution import parse
from pinxit.catalogue.spelling import did_you_mean, nearest
from pinxit.catalogue.standing import Artist
from pinxit.errors import BadInput
from pinxit.methods.method import Method
from pinxit.methods.registry import DEFAULT_METHOD, METHODS, method_class
from pinxit.settings.request import Request
from pinxit.settings.results_folder import claim_results_folder, study_name
from pinxit.settings.study_file import STUDY_FILE, method_name, read_study_file, setting_name
from pinxit.storage.addresses import normal_address

SHARED = ("protocol", "weights")  # given once, for every method that has them

NAMES = ("also_known_as", "different_from")

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda given: [*filter(None, map(str.strip, given.split(";")))] if isinstance(given, str) else given
    ),
]


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    collection: str
    out: str
    artist: str
    also_known_as: Names = ()  # other names of the artist
    different_from: Names = ()  # painters whose names are like his
    folds: int | None = Field(None, ge=2)  # None leaves one work out
    seed: int = Field(0, ge=0, lt=2**31)
    tolerance: float = Field(0.02, ge=0, le=1)  # how far a known score may move before `regress` fails
    methods: dict[str, dict[str, Any]]  # every setting of each

    @property
    def name(self) -> str:
        return study_name(self.collection, self.artist, self.out)

    @property
    def artist_with_names(self) -> Artist:
        return Artist(self.artist, self.also_known_as, self.different_from)

    @property
    def chosen(self) -> list[Method]:
        return [self.method(name) for name in self.methods]

    def method(self, name: str) -> Method:
        return TypeAdapter(method_class(name)).validate_python(self.methods[name])


class _Shared(BaseModel):
    protocol: Literal["pinxit", "paper"] = "pinxit"
    weights: str = ""


def read_study(request: Request) -> Study:
    """Settle every setting, or name all that are wrong. With no `out`, a results folder is claimed for the study."""
    collection = normal_address(request.collection)
    given = read_study_file(collection)
    in_file = dict(given)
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
    if _is_another(str(given.get("artist", "")), in_file):
        given = {
            name: value
            for name, value in given.items()
            if name not in NAMES or value is not in_file.get(name)
        }

    problems: list[str] = []
    methods = _methods(given, problems)
    own = {
        name: value for name, value in given.items() if "." not in name and name not in (*SHARED, "methods")
    }
    known = [*(Study.model_fields.keys() - {"collection", "out"}), *SHARED]
    problems += [_unknown("setting", name, known) for name in own if name not in known]
    if not (artist := str(own.pop("artist", "")).strip()):
        problems.append(f'No artist is named. Give --artist NAME, or put artist = "NAME" in {STUDY_FILE}.')
    out = request.out and normal_address(request.out)
    if out and re.fullmatch(rf"{re.escape(out)}(?:[\\/](?:cache|runs)(?:[\\/].*)?)?", collection):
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
    return study if out else study.model_copy(update={"out": claim_results_folder(collection, artist)})


def _is_another(artist: str, in_file: Mapping[str, Any]) -> bool:
    """Whether `artist` is asked for in place of study.toml's, whose other names are then not his."""
    return "artist" in in_file and not parse(artist).is_same(parse(str(in_file["artist"])))


def _methods(given: Mapping[str, Any], problems: list[str]) -> dict[str, dict[str, Any]]:
    """Every setting of each chosen method. Settings for the other methods are checked too."""
    listed = given.get("methods") or [DEFAULT_METHOD]
    chosen = [
        method_name(str(name)) for name in (listed if isinstance(listed, list) else str(listed).split(","))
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
