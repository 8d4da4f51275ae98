"""A study in one small file, with which a colleague can score photographs. It holds no picture and no address.

It is a zip of a run's own files, less all that scoring does not need, so reading it runs no code.
"""

import io
import json
import re
import zipfile
import zlib
from dataclasses import replace
from os.path import split
from pathlib import Path

from safetensors.numpy import save

from pinxit.audit.likeness import keypoints_only
from pinxit.catalogue.entries import Catalogue
from pinxit.errors import BadInput
from pinxit.results import KEPT, RECORD, Run, as_json
from pinxit.runs.manifest import Manifest, MethodRecord
from pinxit.runs.migrations import FORMAT, migrated
from pinxit.stages.ingest import SIGNATURE, read_signature
from pinxit.stages.predict import ARRAYS, prediction_files
from pinxit.stages.train import MODEL
from pinxit.storage.addresses import normal_address, open_store
from pinxit.storage.store import RESULT
from pinxit.wording.names import counted, listed

ABOUT, ID = "README.txt", "exported"
MOST_BYTES, MOST_FILES = 2 * 10**9, 100_000  # unpacked
PRIVATE = "colour", "blurred", "boxes"  # arrays that scoring does not need; one may be a thumbnail


def is_export(address: str) -> bool:
    """Whether an address names a file, and not a folder of results."""
    return Path(address).is_file() or (address.lower().endswith(".zip") and not Path(address).is_dir())


def _without_folds(method: MethodRecord) -> MethodRecord:
    splits = [split for split in method.splits if split.kind in ("final", "half")]
    return replace(method, splits=splits, models={s.name: method.models[s.name] for s in splits}, seen={})


def _with_no_folders(record: Manifest) -> Manifest:
    methods = {
        name: {key: "" if key == "weights" else value for key, value in settings.items()}
        for name, settings in record.settings.methods.items()
    }
    settings = record.settings.model_copy(update={"collection": "", "out": "", "methods": methods})
    return record.model_copy(update={"settings": settings})


def _references_only(record: Manifest) -> Manifest:
    """Each field is named, so that one added to the manifest is not disclosed by oversight."""
    entries = tuple(entry for entry in record.catalogue.entries if entry.is_reference)
    files = [entry.file for entry in entries]
    return Manifest(
        **{
            name: getattr(record, name)
            for name in ("id", "created", "versions", "device", "precision", "pairs")
        },
        settings=_with_no_folders(record).settings,
        inputs={file: record.inputs[file] for file in files},
        timings={},
        steps={},
        findings=[],
        changes=None,
        catalogue=Catalogue(record.catalogue.artist, entries),
        works={file: record.works[file] for file in files},
        details={file: record.details[file] for file in files if file in record.details},
        photographs={file: replace(record.photographs[file], stamp="") for file in files},
        methods={name: _without_folds(method) for name, method in record.methods.items()},
    )


def _about(record: Manifest) -> str:
    lines = [
        f"A study of {record.catalogue.artist}, by pinxit {record.versions['pinxit']}, {record.created:%Y-%m-%d}.",
        "To score photographs with it: pinxit score THIS-FILE.zip PHOTOGRAPH...",
        f"Its methods are {listed(record.methods, most=99)}. It holds no picture.",
        f"It was trained on {counted(len(record.entries), 'photograph')}:",
    ]
    lines += [f"  {e.role}: {e.artist}, {f'{e.title}, ' if e.title else ''}{e.file}" for e in record.entries]
    return "\n".join([*lines, ""])


def exported(run: Run) -> bytes:
    """The zip. Its copy test has keypoints alone, and a photograph that they match is not scored."""
    record = _references_only(run.record)
    kept = {
        p.key + SIGNATURE: save(keypoints_only(read_signature(run.kept, p.key)))
        for p in record.photographs.values()
    }
    for name, method in record.methods.items():
        kept |= {key + MODEL: run.kept.read(key + MODEL) for key in method.models.values()}
        for file, predictions in run.held_out(name).items():
            arrays = {name: array for name, array in predictions.arrays.items() if name not in PRIVATE}
            files = prediction_files(replace(predictions, arrays=arrays))
            kept |= {method.readings[file] + suffix: data for suffix, data in files.items()}
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(ABOUT, _about(record))
        archive.writestr(RECORD, as_json(record.model_dump(mode="json")))
        for key, data in kept.items():
            archive.writestr(f"{KEPT}/{key}", data)
    return packed.getvalue()


def _unpack(address: str, folder: str) -> None:
    """Only files with the names of a run's own."""
    parent, name = split(normal_address(address))
    with open_store(parent).local(name) as path, zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > MOST_FILES or sum(member.file_size for member in members) > MOST_BYTES:
            raise BadInput(
                f"{address} is over the limit for an exported study, {MOST_BYTES // 10**9} GB unpacked."
            )
        archive.extractall(
            folder, [m for m in members if re.fullmatch(rf"{RECORD}|{KEPT}/\w+/\w+\.\w+", m.filename)]
        )


def open_export(address: str, folder: Path) -> Run:
    """The run in an exported file, which is unpacked in a folder."""
    run = Run(open_store(folder), ID)
    try:
        _unpack(address, run.store.address)
        if (content := json.loads(run.store.raw.read(RECORD)))["format"] > FORMAT:
            raise BadInput(f"{address} was written by a later pinxit. Upgrade to read it.")
        record = _with_no_folders(Manifest.model_validate(migrated(content)))
        needed = {photograph.key + SIGNATURE for photograph in record.photographs.values()}
        for method in record.methods.values():
            needed |= {key + MODEL for key in method.models.values()}
            needed |= {key + suffix for key in method.readings.values() for suffix in (RESULT, ARRAYS)}
        if needed <= run.kept.raw.list().keys() and record.settings.chosen:
            return replace(run, draft=record.model_dump_json().encode())
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        LookupError,
        TypeError,
    ):
        pass
    raise BadInput(
        f"{address} is missing or damaged, or is not a study that `pinxit export` wrote. Ask for it again."
    )
