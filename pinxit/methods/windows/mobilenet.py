"""A pretrained MobileNetV2 on the same windows as `window-cnn`: the Veronese paper's baseline."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pinxit.cores import THREADS
from pinxit.errors import require
from pinxit.methods import backbones
from pinxit.methods.descriptor import describe
from pinxit.methods.method import Picture, Prediction
from pinxit.methods.scale import Scale
from pinxit.methods.weights import weights_hash
from pinxit.methods.windows.canvas import Windows
from pinxit.training.device import device, precision
from pinxit.training.examples import Example, Model, PatchSet
from pinxit.training.layers import initialise
from pinxit.training.loop import Gatherer, in_batches, probabilities, train
from pinxit.training.patches import gather_features, gather_pixels
from pinxit.training.streams import retry_if_out_of_memory

BACKBONE = "mobilenetv2_100.ra_in1k"
INPUT = 224
FEATURES = 1280
GENTLER = 0.1  # a pretrained body forgets what it knew at the rate that suits a new head

# cuDNN takes seconds to plan this network's convolutions, and does so again in every thread that runs it.
_extractor = ThreadPoolExecutor(1)


class Classifier(nn.Module):
    """A new two-way head: on kept features, or with a body on pixels."""

    def __init__(self, body: nn.Module | None, seed: int) -> None:
        super().__init__()
        self.body, self.head = body, initialise(nn.Linear(FEATURES, 2), seed)

    def forward(self, patches: torch.Tensor, draws: torch.Tensor | None) -> torch.Tensor:
        features = patches if self.body is None else _body_features(self.body, patches)
        return self.head(features).float().diff()[:, 0]


def _body_features(body: nn.Module, patches: torch.Tensor) -> torch.Tensor:
    # Interpolation is linear, so normalising first gives the same on a twelfth of the pixels. It is done
    # with plain numbers, a channel at a time, because a captured step cannot copy constants to the GPU.
    config = cast(dict[str, tuple[float, ...]], body.pretrained_cfg)
    channels = zip(((patches.float() + 128) / 255).unbind(3), config["mean"], config["std"], strict=False)
    small = torch.stack([(channel - mean) / spread for channel, mean, spread in channels], dim=1)
    large = functional.interpolate(small, INPUT, mode="bicubic")
    return body(large.to(precision(), memory_format=torch.channels_last))


@dataclass(frozen=True)
class MobileNet(Windows):
    name = "mobilenet"
    summary = (
        "Overlapping 64 px patches of a square canvas were enlarged to 224 px and classified by a "
        "MobileNetV2 pretrained on ImageNet, with a new head (Ruiz de Miras et al., 2026)."
    )

    layers: Literal["head", "all"] = "head"
    weights: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.layers in ("head", "all"), 'layers must be "head" or "all"')

    def weights_hash(self) -> str:
        return weights_hash(BACKBONE, self.weights)

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        tiles = PatchSet(self.windows(picture), describe(picture), arrays={"pixels": picture.pixels})
        if self.layers == "all":
            return tiles
        extract = partial(retry_if_out_of_memory, lambda: self._features(tiles), THREADS)
        features = _extractor.submit(extract).result() if device().type == "cuda" else extract()
        return replace(tiles, features=features, arrays={})

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        recipe = self.recipe()
        if self.layers == "all":
            recipe = replace(recipe, learning_rate=recipe.learning_rate * GENTLER)
        return train(
            lambda: self._network(seed), self._gatherer, self.split(examples, seed, stop_on), recipe, seed
        )

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        return Prediction(probabilities(lambda: self._network(0), model, self._gatherer, tiles, self.batch))

    @property
    def _gatherer(self) -> Gatherer:
        return gather_pixels if self.layers == "all" else gather_features

    def _network(self, seed: int) -> Classifier:
        return Classifier(
            backbones.pretrained(BACKBONE, self.weights) if self.layers == "all" else None, seed
        )

    def _features(self, tiles: PatchSet) -> np.ndarray:
        if not len(tiles.boxes):
            return np.empty((0, FEATURES), np.float16)
        body, gather = backbones.frozen(BACKBONE, self.weights), gather_pixels([tiles])
        numbers, batch = (
            torch.arange(len(tiles.boxes), device=device()),
            128 if device().type == "cuda" else 8,
        )
        return (
            in_batches(lambda part: _body_features(body, gather(part)), numbers, batch).half().cpu().numpy()
        )
