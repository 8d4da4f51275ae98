"""Whether a work is like the autograph works at all. A classifier must put every stranger on some side."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

USUAL = 0.9  # the share of autograph works that count as like the others
MOST = 200  # autograph works, evenly chosen: the test holds for any sample of them, and costs its cube
SLACK = 0.1  # of their variance: what it costs to reach a work only by an extreme blend of them
FREE = 1e4  # the weight of a constant feature, which makes each blend's weights sum to one


class NoveltyTest:
    def __init__(self, descriptors: NDArray[np.float64], autograph: NDArray[np.bool_]) -> None:
        """A row of `descriptors` for each reference work."""
        self._autograph, self._centre = autograph, descriptors.mean(axis=0)
        self._points = descriptors - self._centre
        self._products = self._points @ self._points.T

    def is_unlike(
        self, descriptor: Sequence[float], present: NDArray[np.bool_], but_for_hand: bool = False
    ) -> bool:
        """Whether the best blend of autograph works misses it by more than nine in ten of them are missed.

        Only works that are `present` count. `but_for_hand` ignores the direction in which the sides differ.
        """
        ours, theirs = present & self._autograph, present & ~self._autograph
        if ours.sum() < 2 or not theirs.any():
            return False  # too few for any verdict, which is said elsewhere
        ours = ours & (ours.cumsum() % math.ceil(ours.sum() / MOST) == 0)
        point = np.array(descriptor) - self._centre
        to_references = self._points @ point
        # Inner products among the autograph works, and then the work itself.
        products = np.block(
            [
                [self._products[np.ix_(ours, ours)], to_references[ours, None]],
                [to_references[ours], point @ point],
            ]
        )
        if but_for_hand:
            hand = ours / ours.sum() - theirs / theirs.sum()  # as a blend of the works
            to_hand = self._products @ hand
            along = np.append(to_hand[ours], to_references @ hand)
            products -= np.outer(along, along) / max(hand @ to_hand, 1e-12)
        variance = products.diagonal()[:-1].mean() - products[:-1, :-1].mean()
        kernel = products / max(variance, 1e-12) + FREE + SLACK * np.eye(len(products))
        inverse, link = np.linalg.inv(kernel[:-1, :-1]), kernel[-1, :-1]
        missed, each_missed = kernel[-1, -1] - link @ inverse @ link, 1 / inverse.diagonal()
        # Counting the work itself, or few autograph works would turn away more than their share of their own kind.
        return bool((each_missed < missed).sum() >= min(USUAL * len(kernel), len(each_missed)))
