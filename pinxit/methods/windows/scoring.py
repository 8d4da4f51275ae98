"""Score all the patches of a canvas with convolutions that they share, and get what each would get alone.

Of a patch's 16 × 16 final cells, the inner 14 × 14 never see its zero padding, so one pass over the canvas
gives them for every patch. An outer cell sees only the 8 px nearest its edge, so a patch with its middle cut
out gives the same outer cells; and along an edge, all the patches of a row or column share those too.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from pinxit.geometry import Boxes
from pinxit.methods.windows.canvas import PATCH
from pinxit.methods.windows.network import CELLS
from pinxit.training.device import device
from pinxit.training.examples import Model
from pinxit.training.layers import for_signed
from pinxit.training.patches import signed

AT_ONCE = 1024  # patches; bounds memory at any overlap
RIM = np.r_[0:8, PATCH - 8 : PATCH]
EPSILON = 1e-5  # batch norm's

Convolution = tuple[torch.Tensor, torch.Tensor]


class Strips(NamedTuple):
    """One axis of the canvas, cut into strips that are convolved each on its own."""

    pixels: np.ndarray  # (strips, length)
    strip: np.ndarray  # (patches, 1): which one each patch reads
    places: np.ndarray  # (patches, cells): where in it, at half resolution, each cell's pool starts
    cells: slice


def canvas_logits(model: Model, pixels: NDArray[np.uint8], boxes: Boxes) -> torch.Tensor:
    """The logit of each box of a canvas (height, width, 5), in float32."""
    (weight, bias), second = _folded(model, 1), _folded(model, 2)
    layers = (for_signed(weight, 8), bias), second
    head = torch.from_numpy(np.diff(model["head.weight"], axis=0)).to(device()).view(CELLS, CELLS, -1)
    words = functional.pad(signed(pixels), (0, 3)).view(torch.int64)[..., 0]
    logits = torch.full((len(boxes),), np.diff(model["head.bias"]).item(), device=device())
    # Only patches an even number of pixels apart pool the same pairs.
    phases = boxes[:, 0] % 2 + boxes[:, 1] % 2 * 2
    for phase in np.unique(phases):
        alike = np.flatnonzero(phases == phase)
        for part in np.split(alike, range(AT_ONCE, len(alike), AT_ONCE)):
            pieces = product(_strips(boxes[part, 1]), _strips(boxes[part, 0]))
            logits[_tensor(part)] += sum(_share(words, *piece, layers, head) for piece in pieces)
    return logits


def _folded(model: Model, block: int) -> Convolution:
    """A convolution with its batch norm folded in."""
    gain = model[f"norm{block}.weight"] / np.sqrt(model[f"norm{block}.running_var"] + EPSILON)
    bias = model[f"norm{block}.bias"] - model[f"norm{block}.running_mean"] * gain
    return _tensor(model[f"conv{block}.weight"] * gain[:, None, None, None]), _tensor(bias)


def _strips(origins: NDArray[np.int32]) -> tuple[Strips, Strips]:
    """The axis whole, for inner cells, and as each patch's two rims side by side, for outer cells."""
    starts, strip = np.unique(origins.astype(np.intp), return_inverse=True)
    strip, halves = strip[:, None], (origins[:, None] - starts[0]) // 2
    whole = np.arange(starts[0], starts[-1] + PATCH)[None]
    return (
        Strips(whole, 0 * strip, halves + 2 * np.arange(1, CELLS - 1), slice(1, -1)),
        Strips(starts[:, None] + RIM, strip, 0 * strip + [0, len(RIM) // 2 - 2], slice(0, None, CELLS - 1)),
    )


def _share(
    words: torch.Tensor,
    rows: Strips,
    columns: Strips,
    layers: tuple[Convolution, Convolution],
    head: torch.Tensor,
) -> torch.Tensor:
    """What these cells add to each patch's logit."""
    pieces = words[_tensor(rows.pixels)[:, None, :, None], _tensor(columns.pixels)[None, :, None, :]]
    images = pieces.flatten(0, 1).unsqueeze(3).contiguous().view(torch.int8).float().permute(0, 3, 1, 2)
    hidden = _pool(functional.conv2d(images, *layers[0], padding=1), 2).relu_()
    hidden = _pool(functional.conv2d(hidden, *layers[1], padding=1), 1).relu_()
    height, width = hidden.shape[2:]
    down = (rows.strip * len(columns.pixels) * height + rows.places) * width
    across = columns.strip * height * width + columns.places
    places = _tensor(down)[:, :, None] + _tensor(across)[:, None, :]
    cells = hidden.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, places.flatten())
    return cells.view(len(places), -1) @ head[rows.cells, columns.cells].flatten()


def _pool(images: torch.Tensor, stride: int) -> torch.Tensor:
    """2 × 2 max-pool. On a CPU, torch's own spends most of its time on indices that only gradients need."""
    images = torch.maximum(images[:, :, :-1:stride], images[:, :, 1::stride])
    return torch.maximum(images[..., :-1:stride], images[..., 1::stride])


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array).to(device())
