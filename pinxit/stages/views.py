"""Which photographs a method will look at, at what scale, and in which altered forms. Nothing is computed here."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pinxit.audit.details import region_name
from pinxit.audit.sizes import extent_of
from pinxit.cache.machine import Machine
from pinxit.cache.step import adapter, write_whole
from pinxit.catalogue.entries import Entry
from pinxit.evidence.confounds import MOST_LEVELLED
from pinxit.evidence.references import LEVELLED
from pinxit.evidence.splits import shuffled
from pinxit.methods.method import Method
from pinxit.methods.scale import NEAR_ENOUGH, Scale
from pinxit.photographs.alterations import ALTERATIONS, QUALITY
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.tile import TiledCollection, TilePhotograph
from pinxit.storage.store import RESULT


def choose_scale(method: Method, audited: AuditedCollection) -> Scale:
    """The scale that suits the largest photograph of each reference work."""
    sizes = {entry.file: audited.photographs[entry.file].straightened.size for entry in audited.references}
    wholes = [entry for entry in audited.references if entry.file not in audited.details]
    largest_last = sorted(wholes, key=lambda entry: sizes[entry.file][0])
    return method.choose_scale([*{e.work: extent_of(e, sizes[e.file]) for e in largest_last}.values()])


def choose_views(
    method: Method, audited: AuditedCollection, machine: Machine, scale: Scale, entries: Sequence[Entry]
) -> TiledCollection:
    """What the method will look at in each of these photographs."""
    tiled = TiledCollection(audited, method, scale, machine)
    for entry in entries:
        photograph = audited.photographs[entry.file]
        extent = extent_of(entry, photograph.straightened.size)
        if detail := audited.details.get(entry.file):
            tiled.leave_out(entry.file, "detail", whole=detail.whole, region=region_name(entry.file))
        elif scale.unit == "px/cm" and extent.px_per_cm is None:
            tiled.leave_out(entry.file, "no-size")
        elif (reach := method.reach(extent, scale)) < NEAR_ENOUGH * scale.step:
            tiled.leave_out(
                entry.file, "low-resolution", reach=round(reach, 1), scale=scale.step, unit=scale.unit
            )
        else:
            view = method.view(extent, scale)
            tiled.tiles[entry.file] = TilePhotograph(
                audited.ledger.cache, audited.store, entry, photograph, method, scale, view, machine
            )
    for file in _sample(tiled.references, method.retakes):
        tiled.tiles[file] = replace(tiled.tiles[file], with_retake=True)
    return tiled


def _sample(references: Sequence[Entry], count: int) -> list[str]:
    """The file of a photograph of each of so many works."""
    files = {entry.work: entry.file for entry in reversed(references)}
    return [files[work] for work in shuffled(files)[:count]]


def for_verdicts(tiled: TiledCollection) -> TiledCollection:
    """With the altered photographs that a verdict must survive, and those that test a confound of encoding."""
    if tiled.method.follows_paper:
        return tiled
    tested = {
        file: [*map(tile.altered, ALTERATIONS)]
        for file, tile in tiled.tiles.items()
        if not tile.entry.is_reference and file not in tiled.audited.misfits
    }
    return replace(tiled, altered=tested | levelled_views(tiled))


def levelled_views(tiled: TiledCollection) -> dict[str, list[TilePhotograph]]:
    """Where the files' encoding gives the label away: some works of each side, all saved as badly as the worst."""
    asked = {confound.in_circle for confound in tiled.audited.confounds.every if confound.is_encoding}
    if not asked or not (references := tiled.references):
        return {}
    qualities = sorted(int(tiled.tiles[e.file].photograph.traits.get("quality") or 100) for e in references)
    quality, chosen = min(qualities[len(qualities) // 10], QUALITY), []
    for side in [None, *asked]:
        works = [e for e in references if side == (None if e.role == "autograph" else bool(e.relation))]
        chosen += _sample(works, MOST_LEVELLED + 1)  # one to spare for the work that is being judged
    return {file: [tiled.tiles[file].altered(LEVELLED, quality)] for file in chosen}


def view_study(method: Method, audited: AuditedCollection, machine: Machine) -> TiledCollection:
    """The views of a whole study, at the scale that suits its reference works."""
    tiled = choose_views(method, audited, machine, choose_scale(method, audited), audited.entries)
    tiled.require_enough()
    return tiled


def study_views(
    method: Method, audited: AuditedCollection, inspect: Callable[[Method], Machine], verdicts: bool = False
) -> TiledCollection:
    """A study's views, for the machine that `inspect` tells of; with `verdicts`, the altered ones too.

    Asking loads torch, so where the machine that last tiled for this study has left nothing to do, it is not asked.
    """

    def views(machine: Machine) -> TiledCollection:
        tiled = view_study(method, audited, machine)
        return for_verdicts(tiled) if verdicts else tiled

    cache, key = audited.ledger.cache, f"machine/{method.name}"
    audited.ledger.keys.add(key)
    planned = None
    with suppress(FileNotFoundError):
        planned = views(adapter(Machine).validate_json(cache.read(key + RESULT)))
        is_whole = cache.list(TilePhotograph.stage).keys() >= {step.key + RESULT for step in planned.steps}
        if is_whole and not getattr(method, "weights", ""):  # a folder's may have been replaced
            return planned
    machine = inspect(method)
    if planned and planned.machine == machine:
        return planned
    write_whole(cache, key, machine, {})
    return views(machine)
