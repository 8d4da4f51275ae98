"""Which of a collection's painters each questioned work, control and region is closest to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pinxit.catalogue.entries import Entry
from pinxit.errors import BadInput
from pinxit.evidence.predictions import WHOLE
from pinxit.experiments.rank.probes import LEAST_DESIGNS, Floats, PainterProbes, Reference, shortfalls
from pinxit.experiments.rank.regions import FEWEST_CELLS, cell_outputs, most_shortfall
from pinxit.geometry import Box, Boxes
from pinxit.methods.dense_probe.method import DenseProbe
from pinxit.stages.audit import AuditedCollection, find_confounds, find_misfits
from pinxit.stages.tile import TiledCollection, TilePhotograph
from pinxit.storage.store import prefetch
from pinxit.wording.names import counted, listed
from pinxit.wording.verdicts import reason_sentence

ROWS = pl.Schema(
    dict.fromkeys(["file", "region", "candidate"], pl.String) | {"rank": pl.Int32, "plausible": pl.Boolean}
)
OUT_OF_PERIOD = "Its date lies well outside the reference works’ ({first} to {last})."
MOST_MAPPED = 6  # painters on one map: the closest to the whole work
MOST_CALIBRATING = 200  # reference works whose passages set the limits for regions
MOST_AUDITED = 12  # painters, of whom each is searched for a confound


@dataclass(frozen=True)
class Answer:
    """For a whole photograph or one region. With no `order` it was not ranked, and `note` says why."""

    order: list[str] = field(default_factory=list)  # every painter, the closest first
    plausible: list[str] = field(default_factory=list)  # in the same order
    note: str = ""

    @property
    def words(self) -> str:
        """Those who cannot be ruled out."""
        return listed(self.plausible, "or", 6) or ("None of these" if self.order else "Not ranked")


@dataclass(frozen=True)
class Ranked:
    entry: Entry
    answers: dict[str, Answer]  # by region, the whole first
    boxes: Boxes | None = None  # its cells, in pixels of the upright photograph
    cells: dict[str, Floats] = field(default_factory=dict)  # the closest painters' outputs, for each cell


@dataclass(frozen=True)
class Ranking:
    painters: list[str]
    ranked: list[Ranked]
    confusion: NDArray[np.int64]  # held-out works: a row for each true painter, a column for each put first
    set_size: float  # the mean, among held-out works
    cautions: list[str]

    @property
    def rows(self) -> pl.DataFrame:
        rows = [
            (each.entry.file, region, painter, place, painter in answer.plausible)
            for each in self.ranked
            for region, answer in each.answers.items()
            for place, painter in enumerate(answer.order, 1)
        ]
        return pl.DataFrame(rows, ROWS, orient="row")

    @property
    def summary(self) -> list[tuple[str, str, str, str]]:
        """Each file and region, with its closest painter and those who cannot be ruled out."""
        return [
            (each.entry.file, region, "".join(answer.order[:1]), answer.words)
            for each in self.ranked
            for region, answer in each.answers.items()
        ]

    @property
    def record(self) -> str:
        """How the held-out works fared, in a sentence."""
        works = self.confusion.sum(axis=1)
        return (
            f"Of {works.sum():,} reference works by {len(works)} painters, each held out, "
            f"{self.confusion.trace() / works.sum():.0%} had their own painter first; always naming the commonest "
            f"gets {works.max() / works.sum():.0%}. On average {self.set_size:.1f} could not be ruled out."
        )


def rank_painters(tiled: TiledCollection) -> Ranking:
    """Fit the probes on a collection's dense-probe tiles, and put every work that is no reference to them."""
    method = cast(DenseProbe, tiled.method)
    audited, misfits = tiled.audited, _misfits(tiled.audited)
    painters, works, cautions = _candidates(tiled, misfits)
    subjects = [e for e in audited.entries if not e.is_reference and e.file not in audited.details]
    designs = {group: index for index, group in enumerate(dict.fromkeys(map(partial(_group, tiled), works)))}
    read = prefetch(lambda work: [method.for_training(tile.tiles()) for tile in work], works)
    references = [
        Reference(painters.index(work[0].entry.artist), designs[_group(tiled, work)], photographs)
        for work, photographs in zip(works, read, strict=True)
    ]
    shown = {audited.groups[entry.file].works for entry in subjects} - {frozenset()}
    unseen = {group: np.array([work[0].entry.work in group for work in works]) for group in shown}
    own = np.array([each.painter for each in references])
    unseen = {
        g: fold for g, fold in unseen.items() if np.bincount(own[~fold], minlength=len(painters)).min() > 1
    }
    probes = PainterProbes(method, references, [*unseen.values()])
    folds = {frozenset[str](): 0} | {
        group: fold for fold, group in enumerate(unseen, len(probes.folds) - len(unseen))
    }

    if safe := [name for name, limit in zip(painters, probes.most_shortfall, strict=True) if limit == np.inf]:
        cautions.append(
            f"With so few works, these cannot be ruled out in favour of another: {listed(safe, most=20)}."
        )
    judge = _Judge(tiled, painters, works, probes, probes.for_cells(), folds, misfits)
    confusion = np.zeros((len(painters),) * 2, np.int64)
    np.add.at(confusion, (own, probes.held_out.argmax(axis=1)), 1)
    set_size = float(probes.held_out_sets().sum(axis=1).mean())
    return Ranking(painters, [*map(judge.rank, subjects)], confusion, set_size, cautions)


def _group(tiled: TiledCollection, work: Sequence[TilePhotograph]) -> frozenset[str]:
    return tiled.audited.groups[work[0].entry.file].works


def _misfits(audited: AuditedCollection) -> dict[str, str]:
    """Why the references cannot judge a photograph, by file. A date is held against all the painters' works."""
    alike = [replace(entry, role="autograph") if entry.is_reference else entry for entry in audited.entries]
    close_ups = {file for file, reason in audited.misfits.items() if reason.kind == "close-up"}
    return {
        file: OUT_OF_PERIOD.format(**reason.facts) if reason.kind == "date" else reason_sentence(reason)
        for file, reason in find_misfits(alike, audited.photographs, close_ups)
    }


def _candidates(
    tiled: TiledCollection, misfits: dict[str, str]
) -> tuple[list[str], list[list[TilePhotograph]], list[str]]:
    """The painters who have enough works; each of those works' photographs; and what weakens the ranking."""
    audited, works = tiled.audited, defaultdict(list)
    for entry in tiled.references:
        if entry.file not in misfits:
            works[entry.work].append(tiled.tiles[entry.file])
    designs = Counter(artist for artist, _ in {(w[0].entry.artist, _group(tiled, w)) for w in works.values()})
    everyone = sorted({entry.artist for entry in audited.references})
    painters = [painter for painter in everyone if designs[painter] >= LEAST_DESIGNS]
    if len(painters) < 2:
        raise BadInput(
            f"Ranking needs two painters with at least {LEAST_DESIGNS} usable works each, and the collection has "
            f"{listed(f'{designs[painter]} by {painter}' for painter in everyone)}. Add works."
        )
    cautions = []
    if few := [painter for painter in everyone if painter not in painters]:
        cautions.append(
            f"Not ranked, having fewer than {LEAST_DESIGNS} usable works: {listed(few, most=20)}."
        )
    unfit = (misfits.keys() | tiled.left_out.keys()) - audited.details.keys()
    if unused := [entry.file for entry in audited.references if entry.file in unfit]:
        cautions.append(
            f"Left out, for reasons that `pinxit check` gives: {counted(len(unused), 'reference photograph')}"
            f" ({listed(unused)})."
        )
    used = [work for work in works.values() if work[0].entry.artist in painters]
    for painter in painters if len(painters) <= MOST_AUDITED else ():
        sides = [
            replace(
                tile.entry, role="autograph" if tile.entry.artist == painter else "comparative", relation=""
            )
            for work in used
            for tile in work
        ]
        for confound in find_confounds(sides, audited.photographs)[:1]:
            cautions.append(
                f"With no look at the paint, {confound.cause} tells {painter} from the rest {confound.accuracy:.0%} "
                "of the time, so the ranking may follow that."
            )
    return painters, used, cautions


@dataclass
class _Judge:
    tiled: TiledCollection
    painters: list[str]
    works: list[list[TilePhotograph]]
    probes: PainterProbes
    cell_probes: NDArray[np.float32]
    folds: dict[frozenset[str], int]  # by the reference works that they leave out
    misfits: dict[str, str]
    held_out: list[tuple[int, Boxes, Floats]] = field(default_factory=list)  # read for the first region

    def rank(self, entry: Entry) -> Ranked:
        group = self.tiled.audited.groups[entry.file].works
        if entry.file in self.tiled.left_out:
            return Ranked(entry, {WHOLE: Answer(note=self.tiled.left_out[entry.file].message)})
        if (fold := self.folds.get(group)) is None:
            return Ranked(
                entry, {WHOLE: Answer(note="It shows or copies nearly all of one painter's works.")}
            )
        tile, misfit = self.tiled.tiles[entry.file], self.misfits.get(entry.file, "")
        tiles = tile.tiles()

        def answer(outputs: Floats, plausible: NDArray[np.bool_], note: str = "") -> Answer:
            order = np.argsort(-outputs, kind="stable")
            names = [self.painters[index] for index in order]
            kept = (
                names
                if misfit
                else [name for name, is_kept in zip(names, plausible[order], strict=True) if is_kept]
            )
            return Answer(names, kept, note)

        notes = [f"{misfit} No painter is ruled out."] if misfit else []
        if group:
            notes.append(f"It was ranked without {listed(sorted(group))}, which it shows or copies.")
        outputs, cells = (
            self.probes.outputs(tiles.arrays["mean"], fold),
            cell_outputs(tiles, self.cell_probes[fold]),
        )
        plausible = self.probes.plausible(tiles.arrays["mean"], fold)
        answers = {WHOLE: answer(outputs, plausible, " ".join(notes))}
        for name, shape in tile.regions.items():
            if (inside := shape.covers(tiles.boxes) >= 0.5).sum() < FEWEST_CELLS:
                answers[name] = Answer(note="It is too small, or too plain, to show a hand.")
                continue
            own, size = cells[inside].mean(axis=0), shape.bounds.within(Box(0, 0, *tile.view.size)).size
            share = np.sqrt(min(tiles.boxes[inside, 2:].prod(axis=1).sum() / np.prod(size), 1))
            limits = most_shortfall(
                self._held_out(), (round(size[0] * share), round(size[1] * share)), len(own)
            )
            limits[self.probes.most_shortfall == np.inf] = np.inf
            # A part may be by a painter whom the whole rules out, but not if the whole is foreign to them all.
            answers[name] = answer(own, (shortfalls(own) <= limits) & plausible.any())
        closest = sorted(np.argsort(-outputs)[:MOST_MAPPED])
        return Ranked(
            entry, answers, tile.in_photograph(tiles.boxes), {self.painters[i]: cells[:, i] for i in closest}
        )

    def _held_out(self) -> list[tuple[int, Boxes, Floats]]:
        if not self.held_out:
            chosen = np.argsort(self.probes.painters, kind="stable")[
                :: -(-len(self.works) // MOST_CALIBRATING)
            ]
            read = prefetch(lambda index: self.works[index][0].tiles(), chosen.tolist())
            self.held_out = [
                (
                    self.probes.painters[i],
                    tiles.boxes,
                    cell_outputs(tiles, self.cell_probes[self.probes.fold_of[i]]),
                )
                for i, tiles in zip(chosen, read, strict=True)
            ]
        return self.held_out
