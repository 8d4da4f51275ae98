"""What the two methods of the Veronese paper share: the canvas, its windows and the training recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from pinxit.errors import require
from pinxit.geometry import Box, Boxes, tile_grid, wholly_on
from pinxit.methods.method import Method, Picture, View
from pinxit.methods.scale import Extent, Scale, highest_step
from pinxit.training.examples import Example
from pinxit.training.loop import Recipe
from pinxit.training.stopping import PatchSplit, fair_split, paper_split

CANVASES = (640, 512, 448, 384, 320, 256, 192, 128)
PATCH = 64


@dataclass(frozen=True)
class Windows(Method):
    fit_settings = ("epochs", "patience", "batch", "learning_rate", "l2", "protocol")
    colouring: ClassVar[str] = "heat"

    overlap: float = 0.65
    epochs: int = 100
    patience: int = 8
    batch: int = 128
    learning_rate: float = 1e-3
    l2: float = 5e-4
    protocol: Literal["pinxit", "paper"] = "pinxit"

    def __post_init__(self) -> None:
        require(0 <= self.overlap <= 0.95, "overlap must be from 0 to 0.95")
        require(self.protocol in ("pinxit", "paper"), 'protocol must be "pinxit" or "paper"')
        self.recipe()

    @property
    def follows_paper(self) -> bool:
        return self.protocol == "paper"

    def recipe(self) -> Recipe:
        return Recipe(self.epochs, self.patience, self.batch, self.learning_rate, self.l2)

    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        step = highest_step(CANVASES, [min(extent.width, extent.height) for extent in references])
        if step == CANVASES[0]:
            return Scale(step)
        return Scale(step, remark=f"The photographs allow a canvas of {step} px; the paper's is 640 px.")

    def reach(self, extent: Extent, scale: Scale) -> float:
        return min(extent.width, extent.height)

    def view(self, extent: Extent, scale: Scale) -> View:
        side, canvas = min(extent.width, extent.height), round(scale.step)
        return View(
            Box((extent.width - side) // 2, (extent.height - side) // 2, side, side), (canvas, canvas)
        )

    def windows(self, picture: Picture) -> Boxes:
        height, width = picture.paint.shape
        boxes = tile_grid((width, height), PATCH, self.overlap)
        return boxes[wholly_on(boxes, picture.paint)]

    def split(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example]) -> PatchSplit:
        return paper_split(examples, seed, stop_on) if self.follows_paper else fair_split(examples, seed)
