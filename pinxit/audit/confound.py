"""Whether the files give the label away before anyone has looked at the paintings.

Each clue (the source, the pixel size, each trait of the file) is tried alone, and then all together, as a
naive Bayes classifier that leaves one work out. The best is compared with the best on shuffled labels, so
that trying many clues earns nothing.

What follows the picture is no clue: its shape follows the genre, and bytes per pixel follow the brushwork.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

SHUFFLES = 999
SIGNIFICANCE = 0.01
SIGNIFICANCE_IF_PERFECT = 0.05  # a small study can do no better: a perfect split of 4 + 4 works has p = 0.03
LEAST_ACCURACY = 0.65  # a large study finds significance in differences too slight to explain a verdict
PLAIN_WORDS = {
    "format": "file format",
    "bits": "bit depth",
    "quantisation": "JPEG quality",
    "subsampling": "JPEG colour sampling",
    "progressive": "JPEG encoding",
    "profile": "colour profile",
}


@dataclass(frozen=True)
class AcquisitionMetadata:
    """What is known of one photograph without looking at it."""

    work: str
    autograph: bool | None  # None: not a reference, so never fitted on
    width: int
    height: int
    traits: dict[str, str]
    source: str


@dataclass(frozen=True)
class Confound:
    accuracy: float  # balanced, each work held out
    cause: str  # what differs, in words: "source and pixel size"
    propensity: tuple[float, ...]  # for each photograph, the probability of autograph from metadata alone


def find_confound(works: Sequence[AcquisitionMetadata]) -> Confound | None:
    """The confound among these photographs, if metadata predicts the label well and beyond chance."""
    labels = {item.work: item.autograph for item in works if item.autograph is not None}
    truth = np.array([labels[work] for work in sorted(labels)], bool)
    if min(truth.sum(), (~truth).sum()) < 2 or not (clues := _clues(works)):
        return None
    rng = np.random.default_rng(0)
    shuffled = rng.permuted(np.tile(truth[:, None], SHUFFLES), axis=0)
    references = _References(works, sorted(labels), np.column_stack([truth, shuffled]))

    trials = []  # the accuracy under each labelling, and the log odds under the true one
    together = np.zeros((len(works), SHUFFLES + 1), np.float32)
    for _, values in clues:
        odds = references.log_odds(values)
        together += odds / np.sqrt(len(clues))  # clues repeat each other, so their plain sum is too sure
        trials.append((references.accuracy(odds), odds[:, 0].copy()))
    trials.append((references.accuracy(together), together[:, 0]))

    accuracies = np.array([accuracy for accuracy, _ in trials]).round(6)
    best = accuracies.max(axis=0)
    significance = SIGNIFICANCE_IF_PERFECT if best[0] == 1 else SIGNIFICANCE
    if best[0] < LEAST_ACCURACY or np.mean(best >= best[0]) > significance:
        return None
    alone = accuracies[:-1, 0]
    telling = [i for i in np.argsort(-alone, kind="stable") if alone[i] - 0.5 >= 0.75 * (alone.max() - 0.5)]
    *others, last = list(dict.fromkeys(clues[i][0] for i in telling or [alone.argmax()]))[:3]
    cause = f"{', '.join(others)} and {last}" if others else last
    return Confound(float(best[0]), cause, tuple(expit(trials[accuracies[:, 0].argmax()][1]).tolist()))


def _clues(works: Sequence[AcquisitionMetadata]) -> list[tuple[str, np.ndarray]]:
    """Each clue that varies among the references: its name, and its value for every photograph."""
    fitted = np.array([item.autograph is not None for item in works])
    sizes = np.array([(item.width, item.height) for item in works])
    size = _pixel_size(sizes, fitted)
    traits = sorted({trait for item in works for trait in item.traits})
    clues = [
        ("source", np.array([item.source for item in works])),
        *(
            (PLAIN_WORDS.get(trait, trait), np.array([item.traits.get(trait, "") for item in works]))
            for trait in traits
        ),
        ("pixel size", _fixed_side(sizes, fitted)),
        ("pixel size", np.rint(2 * np.log2(size))),
        ("pixel size", size > np.median(size[fitted])),
    ]
    return [(name, values) for name, values in clues if len(np.unique(values[fitted])) > 1]


def _fixed_side(sizes: NDArray[np.int64], fitted: NDArray[np.bool_]) -> NDArray[np.str_]:
    """Each size as its source would have put it: in the way that fits most references, as "height 1024"."""
    ways = [
        (f"longest {max(size)}", f"shortest {min(size)}", f"width {size[0]}", f"height {size[1]}")
        for size in sizes.tolist()
    ]
    counts = Counter(way for some in compress(ways, fitted) for way in some)
    return np.array([max(some, key=counts.__getitem__) for some in ways])


def _pixel_size(sizes: NDArray[np.int64], fitted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The measure of size that varies least. Where a source fixes one, all the others only tell the shape."""
    measures = np.array([sizes.max(axis=1), sizes.min(axis=1), *sizes.T, np.sqrt(sizes.prod(axis=1))])
    return measures[np.log(measures[:, fitted]).std(axis=1).argmin()]


class _References:
    """The reference works under many labellings, which are the columns of `labellings` (works, n)."""

    def __init__(
        self, items: Sequence[AcquisitionMetadata], works: list[str], labellings: NDArray[np.bool_]
    ) -> None:
        number = {work: i for i, work in enumerate(works)}
        rows = [row for row, item in enumerate(items) if item.autograph is not None]
        columns = [number[items[row].work] for row in rows]
        shape = len(items), len(works)
        self.member = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
        self.share = (self.member / self.member.sum(axis=0)).tocsr()  # a work's photographs weigh as one
        self.sides = [side.astype(np.float32) for side in (labellings, ~labellings)]
        self.own = [self.member @ side for side in self.sides]
        self.weight = self.share @ (
            self.sides[0] / self.sides[0].sum(0) - self.sides[1] / self.sides[1].sum(0)
        )

    def log_odds(self, values: np.ndarray) -> NDArray[np.float32]:
        """How much commoner each photograph's value is among the other autograph works than comparative."""
        codes = np.unique(values, return_inverse=True)[1]
        has = sparse.csr_array((np.ones(len(codes), np.float32), (np.arange(len(codes)), codes)))
        in_work = self.share.T @ has
        in_own = (self.member @ in_work).multiply(has).sum(axis=1)[:, None]
        autograph, comparative = (
            ((in_work.T @ side)[codes] - in_own * own) / (side.sum(axis=0) - own) + 1 / len(side)
            for side, own in zip(self.sides, self.own, strict=True)
        )
        return np.log(autograph / comparative).round(4)  # so that a tie is exactly a tie

    def accuracy(self, odds: NDArray[np.float32]) -> NDArray[np.float64]:
        """Balanced, for each labelling. A tie is half right."""
        return 0.5 + (np.sign(odds) * self.weight).sum(axis=0, dtype=np.float64) / 4
