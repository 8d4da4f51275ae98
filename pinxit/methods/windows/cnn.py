"""A shallow network on sliding windows of colour, grey and edges: the Veronese paper's method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pinxit.methods.descriptor import describe
from pinxit.methods.method import Picture, Prediction
from pinxit.methods.scale import Scale
from pinxit.methods.windows.canny import canny
from pinxit.methods.windows.canvas import Windows
from pinxit.methods.windows.network import WindowNetwork
from pinxit.methods.windows.scoring import canvas_logits
from pinxit.training.examples import Example, Model, PatchSet
from pinxit.training.layers import initialise
from pinxit.training.loop import train
from pinxit.training.patches import gather_pixels
from pinxit.training.streams import retry_if_out_of_memory

GREY = (0.298936, 0.587043, 0.114021)


@dataclass(frozen=True)
class WindowCnn(Windows):
    name = "window-cnn"
    summary = (
        "Overlapping 64 px patches of a square canvas, each in colour, grey and Canny edges, were classified "
        "by a two-block convolutional network trained from scratch (Ruiz de Miras et al., 2026)."
    )

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        grey = np.rint(picture.pixels @ GREY).astype(np.uint8)
        edges = canny(grey, picture.paint) * np.uint8(255)
        pixels = np.dstack([picture.pixels, grey, edges])
        return PatchSet(self.windows(picture), describe(picture), arrays={"pixels": pixels})

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        split = self.split(examples, seed, stop_on)
        return train(lambda: initialise(WindowNetwork(), seed), gather_pixels, split, self.recipe(), seed)

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        pixels = tiles.arrays["pixels"]
        return Prediction(
            retry_if_out_of_memory(lambda: canvas_logits(model, pixels, tiles.boxes).sigmoid().cpu().numpy())
        )
