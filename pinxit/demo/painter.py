"""A simulated painting: an invented landscape, in the brushwork of one hand."""

import numpy as np
from numpy.typing import NDArray

from pinxit.demo.brushwork import BRUSHES, brush_over
from pinxit.demo.landscape import Landscape
from pinxit.geometry import Size


def paint(seed: int, hand: str, size: Size) -> NDArray[np.uint8]:
    """RGB (height, width, 3). The seed alone chooses the scene; `hand` is a key of `BRUSHES`."""
    return paint_landscape(Landscape(seed, size), hand)


def paint_landscape(scene: Landscape, hand: str) -> NDArray[np.uint8]:
    painted = brush_over(scene.sketch, scene.grain, BRUSHES[hand], scene.random)
    return np.clip(painted + 0.5, 0, 255).astype(np.uint8)
