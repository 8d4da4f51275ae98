"""ResNet50 features, a linear SVM and an edge test (Ugail et al., Heritage Science, 2023)."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from pinxit.cores import THREADS
from pinxit.errors import require
from pinxit.geometry import Box, Outline, rescale, tile_grid, wholly_on
from pinxit.methods import backbones
from pinxit.methods.method import Method, Picture, Prediction
from pinxit.methods.resnet_svm.edges import calibrate_edges, edge_distances, edge_maps, edge_measures
from pinxit.methods.resnet_svm.svm import fit_svm
from pinxit.methods.scale import Extent, Scale, highest_step
from pinxit.methods.weights import weights_hash
from pinxit.training.examples import Example, Model, PatchSet, work_weights
from pinxit.training.streams import retry_if_out_of_memory

NETWORK = "resnet50.tv_in1k"
INPUT = 224
CELL = 32  # input pixels to a cell of the network's last feature map
LADDER = (128, 176, 224, 256, 320, 384, 448, 512, 640)
NEUTRAL = 124, 116, 104  # ImageNet's mean, which the network sees as zero
ROTATION, SHIFT = 20, 0.2
BATCH = 16
MOST_ROWS = 3000  # the SVM's memory grows with their square, and a large study has less need of copies


@dataclass(frozen=True)
class ResnetSvm(Method):
    name: ClassVar[str] = "resnet-svm"
    summary: ClassVar[str] = (
        "ResNet50 features of the whole picture and of augmented copies, classified by a linear support "
        "vector machine, with a test of four edge operators against the autograph works (Ugail et al., "
        "Heritage Science, 2023)."
    )
    fit_settings: ClassVar[tuple[str, ...]] = ("cost", "gamma", "edge_percentile")

    copies: int = 10  # augmented, of each photograph
    cost: float = 1.0  # the SVM's C
    gamma: float = 0.5
    edge_percentile: float = 95.0
    weights: str = ""

    def __post_init__(self) -> None:
        require(0 <= self.copies <= 100, "copies must be from 0 to 100")
        require(0 < self.cost < np.inf, "cost must be above 0")
        require(0 <= self.gamma <= 1, "gamma must be from 0 to 1")
        require(0 < self.edge_percentile <= 100, "edge_percentile must be above 0 and at most 100")

    @property
    def reads_regions(self) -> bool:
        return True

    def weights_hash(self) -> str:
        return weights_hash(NETWORK, self.weights)

    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        return Scale(highest_step(LADDER, [extent.side for extent in references]))

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        """`parts` and `edges` have a row for the whole and then for each region, as `names` lists them."""
        pixels = _neutral_off(picture.paint, picture.pixels)
        # Margins are cut off, since even a neutral border would tell one source from another.
        whole = Box(*cv2.boundingRect((picture.paint | ~picture.paint.any()).astype(np.uint8)))
        cut = {
            name: picture.within(each) for name, each in ({"": Outline.of(whole)} | picture.regions).items()
        }
        parts = {name: (box, part.paint) for name, (box, part) in cut.items() if part.paint.any() or not name}
        squashed = [_squashed(_neutral_off(paint, pixels[box.slices])) for box, paint in parts.values()]
        images = [*squashed, *augment(squashed[0], self.copies)]
        maps = retry_if_out_of_memory(lambda: self._feature_maps(images), THREADS)
        pooled, edges = maps.mean(axis=(1, 2)), edge_maps(pixels)
        # The head is linear, so the whole's margin is the mean of its cells': they show where it comes from.
        boxes = rescale(tile_grid((INPUT, INPUT), CELL, 0), Box(0, 0, INPUT, INPUT), whole)
        last = np.add(whole[:2], whole.size) - boxes[:, 2:]
        boxes[:, :2] = np.minimum(boxes[:, :2], last)  # a sliver has fewer pixels than cells
        kept = wholly_on(boxes, picture.paint)
        arrays = {
            "names": np.frombuffer(json.dumps(list(parts)).encode(), np.uint8),
            "parts": pooled[: len(parts)],
            "copies": pooled[len(parts) :].astype(np.float16),
            "edges": np.array([edge_measures(edges[:, *box.slices], paint) for box, paint in parts.values()]),
        }
        return PatchSet(
            boxes[kept], pooled[0], maps[0].reshape(len(boxes), -1)[kept].astype(np.float16), arrays
        )

    def _feature_maps(self, images: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
        """(images, 7, 7, 2048)."""
        network = backbones.frozen(NETWORK, self.weights, global_pool="")
        with torch.inference_mode():
            maps = [network(batch) for batch in backbones.imagenet_input(np.stack(images)).split(BATCH)]
        return torch.cat(maps).permute(0, 2, 3, 1).float().cpu().numpy()

    def for_training(self, tiles: PatchSet) -> PatchSet:
        return replace(tiles, features=None)

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        arrays = [example.tiles.arrays for example in examples]
        copies = max(0, MOST_ROWS // len(examples) - 1)
        views = np.array([np.vstack([each["parts"][:1], each["copies"][:copies]]) for each in arrays])
        autograph, weights = np.array([example.autograph for example in examples]), work_weights(examples)
        works = np.unique([example.work for example in examples], return_inverse=True)[1]
        edges = np.array([each["edges"][0] for each in arrays])
        return {
            "head": fit_svm(views, autograph, works, weights, self.cost, seed),
            **calibrate_edges(edges[autograph], weights[autograph], self.edge_percentile),
        }

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        assert tiles.features is not None
        slope, intercept, delta = model["head"][:-1], model["head"][-1], model["delta"].item()
        prediction = Prediction(expit(tiles.features @ slope + intercept).astype(np.float32))
        names = json.loads(tiles.arrays["names"].tobytes())
        scores = expit(tiles.arrays["parts"] @ slope + intercept).tolist()
        for name, score, distance in zip(
            names, scores, edge_distances(model, tiles.arrays["edges"]), strict=True
        ):
            reaches, within = score >= self.gamma, distance <= delta
            prediction.alone[name] = score
            prediction.remarks[name] = (
                f"SVM probability {score:.2f} {'reaches' if reaches else 'is below'} γ = {self.gamma:g}; "
                f"edge distance {distance:.2f} is {'within' if within else 'beyond'} δ = {delta:.2f}."
            )
            if not within:
                prediction.vetoes[name] = "Its edges are unlike those of the autograph works."
            elif not reaches:
                prediction.vetoes[name] = "The SVM's probability does not reach γ."
        return prediction


def _neutral_off(paint: NDArray[np.bool_], pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.where(paint[..., None], pixels, np.array(NEUTRAL, np.uint8))


def _squashed(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(Image.fromarray(pixels).resize((INPUT, INPUT), Image.Resampling.BICUBIC))


def augment(image: NDArray[np.uint8], copies: int) -> list[NDArray[np.uint8]]:
    """Turned, shifted and flipped copies. The draw follows the pixels, so it is the same on every run."""
    rng = np.random.default_rng(zlib.crc32(image.tobytes()))
    made = []
    for _ in range(copies):
        turn = cv2.getRotationMatrix2D(((INPUT - 1) / 2,) * 2, rng.uniform(-ROTATION, ROTATION), 1)
        move = turn + np.outer(rng.uniform(-SHIFT, SHIFT, 2), [0, 0, INPUT])
        moved = cv2.warpAffine(image, move, (INPUT, INPUT), borderMode=cv2.BORDER_REPLICATE)
        made.append(np.asarray(moved[:, :: rng.choice([1, -1])], np.uint8))
    return made
