"""What a model is fitted on, and what it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Boxes

Model = dict[str, np.ndarray]  # stored as safetensors


@dataclass(frozen=True)
class PatchSet:
    """One photograph, prepared: a row for each patch that will be scored, and what the patches share."""

    boxes: Boxes  # in the picture's pixels; may be empty, if no patch fits on the paint
    descriptor: NDArray[np.float32]  # (d,): the whole picture, to tell whether two works are alike
    features: NDArray[np.float16] | None = None  # (patches, d)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # stored once: pixels, summaries


@dataclass(frozen=True)
class Example:
    """A labelled photograph. Those with the same `work` stay together and weigh as one."""

    tiles: PatchSet
    work: str
    autograph: bool
    contrasts: tuple[str, ...] = ()  # those in which a comparative work stands against the artist


def work_weights(examples: Sequence[Example]) -> NDArray[np.float64]:
    """A weight for each example. Each side sums to a half, shared equally among its works."""
    works = np.unique([example.work for example in examples], return_inverse=True)[1]
    autograph = np.array([example.autograph for example in examples])
    weights = 1 / np.bincount(works)[works]
    return weights / np.where(autograph, weights[autograph].sum(), weights[~autograph].sum()) / 2
