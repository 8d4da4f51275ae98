"""One probe for each painter against the rest, and the painters whom its outputs cannot rule out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pinxit.evidence.novelty import residuals
from pinxit.methods.dense_probe.method import MAP_RIDGE, VIEWS, DenseProbe
from pinxit.methods.dense_probe.probe import Space
from pinxit.methods.dense_probe.views import WIDTH
from pinxit.training.examples import PatchSet

LEAST_DESIGNS = 3  # of a painter: with one held out, two are left to place his probe's zero
LEAST_TO_REJECT = 12  # reference works, for a picture that is more novel than them all to be turned away
MOST_BLENDED = 4  # painters. Together their works tell a stranger better than each painter's do alone
MOST_FOLDS = 100  # up to this many designs, each is held out alone
# The shares of a painter's own works for which each of the two tests may rule him out.
MISSED_BY_PROBES, MISSED_AS_NOVEL = 0.05, 0.04
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Reference:
    """A reference work."""

    painter: int  # counted from 0
    design: int  # its leakage group, whose works are held out together
    photographs: Sequence[PatchSet]  # their cells' features are not needed


def shortfalls(outputs: Floats) -> Floats:
    """How far each painter's output (..., painters) falls below the highest."""
    return outputs.max(axis=-1, keepdims=True) - outputs


def conformal_limits(scores: Floats, painters: NDArray[np.int64], count: int, missed: float) -> Floats:
    """For each of `count` painters, the nonconformity beyond which he is ruled out: infinite if the works are too few.

    `scores` are those of held-out works against their own `painters`, of whom each has an equal weight. The
    work in question counts as one more of the painter's, as in weighted conformal prediction.
    """
    each = 1 / np.maximum(np.bincount(painters, minlength=count), 1)
    order = np.argsort(-scores, kind="stable")
    beyond = np.r_[0, each[painters][order].cumsum()]
    allowed = missed * (beyond[-1] + each) - each
    return np.r_[np.inf, scores[order]][np.searchsorted(beyond, allowed, "right")]


class PainterProbes:
    """Fold 0 has seen every work. Then come the folds that hold the references out, and then those `unseen`."""

    def __init__(
        self, method: DenseProbe, works: Sequence[Reference], unseen: Sequence[NDArray[np.bool_]] = ()
    ) -> None:
        self.painters = np.array([work.painter for work in works])
        # Designs are dealt out painter by painter, so that no fold takes many of one painter's.
        designs = dict.fromkeys(work.design for work in sorted(works, key=lambda work: work.painter))
        dealt = {design: 1 + index % MOST_FOLDS for index, design in enumerate(designs)}
        self.fold_of = np.array([dealt[work.design] for work in works])
        self.folds = [*(self.fold_of == fold for fold in range(self.fold_of.max() + 1)), *unseen]

        # Folds of one batch share a whitening, which is learned from the works that none of them leaves out.
        held = range(1, self.fold_of.max() + 1)
        batches = [
            [0],
            *(held[start :: method.fold_batches] for start in range(min(method.fold_batches, len(held)))),
        ]
        self._batches = [*batches, *([fold] for fold in range(held.stop, len(self.folds)))]
        photographs, self._spaces = [work.photographs for work in works], dict[int, Space]()
        for batch in self._batches:
            seen = ~np.any([self.folds[fold] for fold in batch], axis=0)
            self._spaces |= dict.fromkeys(batch, method.whitened(photographs, np.asarray(seen)))
        self._means = self._spaces[0].means
        self._whole = self._fit([0, 1], method.ridge)

        self.held_out = np.array([*map(self.outputs, self._means, self.fold_of)])  # (works, painters)
        own = shortfalls(self.held_out)[np.arange(len(works)), self.painters]
        self.most_shortfall = conformal_limits(own, self.painters, self.held_out.shape[1], MISSED_BY_PROBES)
        self._novelties = np.array([*map(self._novelty, self._means, self.fold_of)])
        # A picture that is more novel than every reference is turned away, even where they are too few for the level.
        beyond = max(math.floor(MISSED_AS_NOVEL * (len(works) + 1)), 1)
        self._most_novelty = np.sort(self._novelties)[-beyond] if len(works) >= LEAST_TO_REJECT else np.inf

    def _fit(self, views: Sequence[int], ridge: float) -> NDArray[np.float32]:
        """(folds, painters, features + 1): each probe's slope on the features of these views, and its intercept."""
        labellings = self.painters == np.arange(self.painters.max() + 1)[:, None]
        fitted = np.zeros((len(self.folds), len(labellings), len(views) * WIDTH + 1), np.float32)
        for batch in self._batches:
            space, folds = self._spaces[batch[0]], [self.folds[fold] for fold in batch]
            fitted[batch] = space.probes(views, labellings, ridge, folds)
        return fitted

    def for_cells(self) -> NDArray[np.float32]:
        """The probes (folds, painters, features + 1) that suit a cell's features. They are fitted when asked for."""
        return self._fit([1], MAP_RIDGE)

    def outputs(self, mean: np.ndarray, fold: int = 0) -> Floats:
        """Each painter's output for a picture's mean features: about 1 for his own works, and -1 for others'."""
        return self._whole[fold] @ np.append(mean.astype(float), 1)

    def _novelty(self, mean: np.ndarray, fold: int) -> float:
        """By how much the best blend of the closest painters' works misses a picture, over the usual miss."""
        closest = np.argsort(-self.outputs(mean, fold))[:MOST_BLENDED]
        space, theirs = self._spaces[fold], ~self.folds[fold] & np.isin(self.painters, closest)
        [point] = space.whitenings[0].points(mean[None, VIEWS[0]])
        missed, each_missed = residuals(point, space.points[0][theirs])
        return missed / float(np.median(each_missed))

    def is_stranger(self, mean: np.ndarray, fold: int = 0) -> bool:
        """Conformal novelty test: whether a picture is too unlike even the closest painters' works."""
        return bool(self._novelty(mean, fold) > self._most_novelty)

    def plausible(self, mean: np.ndarray, fold: int = 0) -> NDArray[np.bool_]:
        """The conformal set of painters. It is empty only for a stranger: a toss-up is not "none of these"."""
        return (shortfalls(self.outputs(mean, fold)) <= self.most_shortfall) & (
            not self.is_stranger(mean, fold)
        )

    def held_out_sets(self) -> NDArray[np.bool_]:
        """(works, painters)."""
        return (shortfalls(self.held_out) <= self.most_shortfall) & (self._novelties <= self._most_novelty)[
            :, None
        ]
