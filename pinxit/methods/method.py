"""What a method is: it prepares one photograph, fits on some works, and predicts for another.

A method is a frozen dataclass whose fields are its settings. It refuses a bad value in `__post_init__`
with a `ValueError`. Folds, intervals, verdicts, maps and caching are not its business.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Outline, Size
from pinxit.methods.scale import Extent, Scale
from pinxit.training.examples import Example, Model, PatchSet


@dataclass(frozen=True)
class View:
    """The part of an extent that a method looks at, in the extent's pixels, and the size to resample it to."""

    box: Box
    size: Size


@dataclass(frozen=True)
class Picture:
    """A view, decoded. `paint` is false on blank background and excluded parts, which no patch may touch."""

    pixels: NDArray[np.uint8]  # (height, width, 3), sRGB
    paint: NDArray[np.bool_]  # (height, width)
    regions: dict[str, Outline] = field(default_factory=dict)  # in these pixels; only if `reads_regions`
    retake: NDArray[np.uint8] | None = None  # the pixels as a poorer camera gives them; only if `retakes`

    def within(self, region: Outline) -> tuple[Box, "Picture"]:
        """A region's bounds, and the picture of them, in which only the region is paint."""
        size = self.paint.shape[1], self.paint.shape[0]
        box = region.bounds.within(Box(0, 0, *size))
        return box, Picture(self.pixels[box.slices], (self.paint & region.mask(size))[box.slices])


@dataclass(frozen=True)
class Prediction:
    """A score is the mean of the patches, unless `alone` has one for that region ("" is the whole)."""

    patches: NDArray[np.float32]  # (patches,), from 0 to 1
    alone: dict[str, float] = field(default_factory=dict)
    vetoes: dict[str, str] = field(default_factory=dict)  # by region: why it cannot be `consistent`
    remarks: dict[str, str] = field(default_factory=dict)  # by region: a sentence for the row's note
    # By contrast, from a method that fits each apart. Any other is judged by the prediction itself.
    against: dict[str, "Prediction"] = field(default_factory=dict)


@dataclass(frozen=True)
class Prior:
    """What a method's held-out log odds are usually like between near hands, for a small study to lean on."""

    gap: float = 0  # between the two sides' means
    gap_weight: float = 0  # in works a side
    variance: float = 1  # within a side
    variance_weight: float = 0  # in degrees of freedom
    doubt: float = 6  # with this many works a side, a log likelihood ratio is about halved


@dataclass(frozen=True)
class Method(ABC):
    name: ClassVar[str]
    summary: ClassVar[str]  # a sentence or two for a paper's methods section, with the citation
    fit_settings: ClassVar[tuple[str, ...]] = ()  # those that `prepare` ignores: changing one reuses tiles
    halves: ClassVar[int] = 12  # models fitted on half the references, for intervals; even
    fold_batches: ClassVar[int] = 0  # if above 0, the folds are dealt into this many calls of `fit_folds`
    retakes: ClassVar[int] = 0  # reference works whose pictures come with a `retake`
    prior: ClassVar[Prior] = Prior()
    colouring: ClassVar[str] = "diverging"  # its paper's own: "diverging", "heat" or "four-colour"

    @property
    def reads_regions(self) -> bool:
        """Whether `prepare` needs the photograph's named regions."""
        return False

    @property
    def follows_paper(self) -> bool:
        """Whether to stop on the held-out work and give the naive interval, as the Veronese paper does."""
        return False

    def weights_hash(self) -> str:
        """SHA-256 of the pretrained weights, fetching them if need be. Empty where there are none."""
        return ""

    @abstractmethod
    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        """The one scale at which this study's photographs are seen. One extent a reference work."""

    def reach(self, extent: Extent, scale: Scale) -> float:
        """The finest scale that this photograph could give, in the unit of `scale`."""
        return extent.side

    def view(self, extent: Extent, scale: Scale) -> View:
        """All of it, at the scale, with its shape kept."""
        factor = scale.step / (self.reach(extent, scale) or scale.step)
        return View(Box(0, 0, extent.width, extent.height), extent.scaled(factor))

    @abstractmethod
    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        """Cut one picture into patches. Sees no label, so its result is cached."""

    def for_training(self, tiles: PatchSet) -> PatchSet:
        """The part of the tiles that `fit` needs; it is kept in memory between folds."""
        return tiles

    @abstractmethod
    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        """Learn from `examples`, with at least one work on each side. Called from several threads at once.

        `stop_on` is the held-out fold, and is given only if `follows_paper`.
        """

    def fit_folds(self, examples: Sequence[Example], folds: Sequence[frozenset[str]]) -> list[Model]:
        """A model without each fold's works, for a method that can share work among folds."""
        return [self.fit([each for each in examples if each.work not in fold], 0) for fold in folds]

    @abstractmethod
    def predict(self, model: Model, tiles: PatchSet) -> Prediction: ...

    def predict_whole(self, model: Model, tiles: PatchSet) -> Prediction:
        """The same where no map is wanted. A method that scores the whole `alone` may then give no patches."""
        return self.predict(model, tiles)
