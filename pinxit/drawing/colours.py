"""How probabilities become colours, in the picture files and in the report alike."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB

PAPER = "#ffffff"
INK = "#26231f"
FAINT_INK = "#6b665e"
RULE = "#d8d4cc"
UNSCORED = "#b4b4b4"  # the ground of the hatching, a grey that no colouring uses
WARNING = "#a5231b"
# For lines and painters. These are told apart by colour-blind readers too.
PENS = ("#1f4e79", "#b5532a", "#2a8a7a", "#c79a1e", "#7b4f8c", "#555555")


class Colouring(NamedTuple):
    title: str
    table: NDArray[np.uint8]  # (256, 4) RGBA, by `level`. Alpha is the opacity over the painting.
    labels: tuple[tuple[float, str], ...]  # probabilities to mark along the legend


def level(probabilities: NDArray[np.floating]) -> NDArray[np.uint8]:
    """The row of a colouring's table for each probability: round(255 p). NaN gives 0."""
    return (np.fmax(probabilities, 0) * 255 + 0.5).astype(np.uint8)


def _table(rgb: NDArray[np.uint8], opacity: NDArray[np.float64] | float) -> NDArray[np.uint8]:
    return np.column_stack([rgb[:, :3], np.rint(np.full(256, opacity) * 255)]).astype(np.uint8)


def _ramp(stops: np.ndarray, at: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The colours at shares of the way along evenly spaced stops (n, 3)."""
    channels = [np.interp(at, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
    return np.column_stack(channels).round().astype(np.uint8)


_P = np.linspace(0, 1, 256)
_BLUE_TO_RED = np.frombuffer(  # ColorBrewer's RdBu, by Cynthia Brewer
    bytes.fromhex("053061 2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b 67001f"), np.uint8
).reshape(-1, 3)
_INFERNO = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_INFERNO)[:, 0, ::-1]
_BLUE_GREEN_GOLD_RED = np.array([(40, 90, 200), (50, 160, 80), (240, 190, 30), (210, 35, 35)], np.uint8)
_HALVES = ((0.0, "0"), (0.25, "0.25"), (0.5, "0.5"), (0.75, "0.75"), (1.0, "1"))

LOW_END, HIGH_END = "Like the comparative works", "Like the autograph works"
DEFAULT_COLOURING = "diverging"
COLOURINGS = {
    "diverging": Colouring(
        "Diverging at 0.5",
        # The darkest ends are left off: they are hard to tell apart, and hide the painting.
        _table(_ramp(_BLUE_TO_RED, 0.08 + 0.84 * _P), 0.55),
        _HALVES,
    ),
    "heat": Colouring("Heat (Veronese paper)", _table(_ramp(_INFERNO, 0.9 * _P), 0.8 * _P), _HALVES),
    "four-colour": Colouring(
        "Four colours (Leonardo paper)",
        _table(_BLUE_GREEN_GOLD_RED[np.digitize(_P, [0.35, 0.5, 0.65])], 0.5),
        ((0.0, "0"), (0.35, "0.35"), (0.5, "0.5"), (0.65, "0.65"), (1.0, "1")),
    ),
}
