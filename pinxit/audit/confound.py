"""Whether the files, or the subjects, give the label away before anyone has looked at the brushwork.

Each clue (the source, the pixel size, each trait of the file) is tried alone, and then all together, as a
naive Bayes classifier that leaves one work out. Each is compared with the best on shuffled labels, so
that trying many clues earns nothing.

What follows the picture is no clue to the files: its shape follows the genre, and bytes per pixel the brushwork.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.vq import kmeans2

from pinxit.evidence.confounds import Confound

SHUFFLES = 999
SIGNIFICANCE = 0.01
SIGNIFICANCE_IF_PERFECT = 0.05  # a small study can do no better: a perfect split of 4 + 4 works has p = 0.03
LEAST_ACCURACY = 0.65  # a large study finds significance in differences too slight to explain a verdict
LEAST_FROM_PICTURES = 0.85  # higher, since clusters of pictures follow the hand a little too
CLUSTERS = 2, 3, 4
PLAIN_WORDS = {
    "quality": "JPEG quality",
    "format": "file format",
    "bits": "bit depth",
    "quantisation": "JPEG quality",
    "subsampling": "JPEG colour sampling",
    "progressive": "JPEG encoding",
    "profile": "colour profile",
}

ENCODING = {"pixel size", *PLAIN_WORDS.values()} - {"colour profile"}  # a profile tells of the source
Clues = list[tuple[str, np.ndarray]]  # each one's name, and its value for every photograph


@dataclass(frozen=True)
class Labelled:
    """A reference photograph's work, and its side."""

    work: str
    autograph: bool
    in_circle: bool


@dataclass(frozen=True)
class AcquisitionMetadata:
    """What is known of one photograph without looking at it."""

    width: int
    height: int
    traits: dict[str, str]
    source: str


def file_confounds(
    photographs: Sequence[Labelled], metadata: Sequence[AcquisitionMetadata]
) -> list[Confound]:
    """Each clue in the files that predicts the label well and beyond chance."""
    sizes = np.array([(item.width, item.height) for item in metadata])
    size = _pixel_size(sizes)
    traits = sorted({trait for item in metadata for trait in item.traits})
    clues = [
        ("source", np.array([item.source for item in metadata])),
        *((PLAIN_WORDS.get(t, t), np.array([item.traits.get(t, "") for item in metadata])) for t in traits),
        ("pixel size", _fixed_side(sizes)),
        ("pixel size", np.rint(2 * np.log2(size))),
        ("pixel size", size > np.median(size)),
    ]
    return _confounds("confound", photographs, clues, LEAST_ACCURACY)


def genre_confounds(photographs: Sequence[Labelled], genres: Sequence[str]) -> list[Confound]:
    """The same for the catalogue's genres."""
    clue = "genre", np.array([genre.casefold() for genre in genres])
    return _confounds("subject", photographs, [clue], LEAST_ACCURACY)


def subject_confounds(photographs: Sequence[Labelled], embeddings: np.ndarray) -> list[Confound]:
    """The same for k-means clusters of what the pictures depict, given a row of `embeddings` for each."""
    points = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    distinct = len({point.tobytes() for point in points})
    with catch_warnings(action="ignore"):  # of an empty cluster
        clues = [
            ("the subjects of the pictures", kmeans2(points, count, minit="++", seed=0)[1])
            for count in CLUSTERS
            if 3 * count <= distinct
        ]
    return _confounds("subject", photographs, clues, LEAST_FROM_PICTURES)


def _confounds(
    kind: Literal["confound", "subject"], photographs: Sequence[Labelled], clues: Clues, least: float
) -> list[Confound]:
    """Against the other painters, and then against the circle: the most telling first."""
    found = []
    for in_circle in (False, True):
        asked = np.array([each.autograph or each.in_circle == in_circle for each in photographs])
        items = list(compress(photographs, asked))
        labels = dict(sorted((item.work, item.autograph) for item in items))
        truth = np.array(list(labels.values()), bool)
        varying = [(name, values[asked]) for name, values in clues if len(np.unique(values[asked])) > 1]
        if min(truth.sum(), (~truth).sum()) < 2 or not varying:
            continue
        shuffled = np.random.default_rng(0).permuted(np.tile(truth[:, None], SHUFFLES), axis=0)
        references = _References(items, list(labels), np.column_stack([truth, shuffled]))
        trials = []  # the accuracy under each labelling, and each work's log odds under the true one
        together = np.zeros((len(items), SHUFFLES + 1), np.float32)
        for _, values in varying:
            odds = references.log_odds(values)
            # Clues repeat each other, so their plain sum is too sure.
            together += odds / np.sqrt(len(varying))
            trials.append((references.accuracy(odds), references.share.T @ odds[:, 0]))
        trials.append((references.accuracy(together), references.share.T @ together[:, 0]))

        accuracies = np.array([accuracy for accuracy, _ in trials]).round(6)
        own, by_chance = accuracies[:, 0], accuracies.max(axis=0)
        for index in np.argsort(-own, kind="stable"):
            significance = SIGNIFICANCE_IF_PERFECT if own[index] == 1 else SIGNIFICANCE
            if own[index] >= least and np.mean(by_chance >= own[index]) <= significance:
                # All the clues together are named after the best alone.
                cause = varying[index if index < len(varying) else own[:-1].argmax()][0]
                propensity = dict(zip(labels, trials[index][1].tolist(), strict=True))
                found.append(
                    Confound(kind, cause, float(own[index]), in_circle, cause in ENCODING, propensity)
                )
    return found


def _fixed_side(sizes: NDArray[np.int64]) -> NDArray[np.str_]:
    """Each size as its source would have put it: in the way that fits most references, as "height 1024"."""
    ways = [
        (f"longest {max(size)}", f"shortest {min(size)}", f"width {size[0]}", f"height {size[1]}")
        for size in sizes.tolist()
    ]
    counts = Counter(way for some in ways for way in some)
    return np.array([max(some, key=counts.__getitem__) for some in ways])


def _pixel_size(sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """The measure of size that varies least. Where a source fixes one, all the others only tell the shape."""
    measures = np.array([sizes.max(axis=1), sizes.min(axis=1), *sizes.T, np.sqrt(sizes.prod(axis=1))])
    return measures[np.log(measures).std(axis=1).argmin()]


class _References:
    """The reference works under many labellings, which are the columns of `labellings` (works, n)."""

    def __init__(self, items: Sequence[Labelled], works: list[str], labellings: NDArray[np.bool_]) -> None:
        number = {work: i for i, work in enumerate(works)}
        rows = range(len(items))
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
