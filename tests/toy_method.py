"""A whole method in one module. It is quick, so most tests of runs use it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from pinxit.geometry import Box, tile_grid, wholly_on
from pinxit.methods.method import Method, Prediction
from pinxit.methods.scale import Scale, highest_step
from pinxit.training.examples import PatchSet, work_weights


@dataclass(frozen=True)
class Toy(Method):
    name = "toy"
    summary = "The roughness of each patch at three scales, classified by least squares."
    fit_settings = ("ridge",)
    halves = 8

    tile: int = 40
    ridge: float = 0.001

    def choose_scale(self, references):
        return Scale(highest_step((128, 224, 448), [extent.side for extent in references]))

    def prepare(self, picture, scale):
        boxes = tile_grid(picture.paint.shape[::-1], self.tile, 0)
        boxes = boxes[wholly_on(boxes, picture.paint)]
        grey = np.log(picture.pixels.mean(axis=2, dtype=np.float32) + 8)
        bands = np.abs(np.diff([grey, *(cv2.GaussianBlur(grey, (0, 0), s) for s in (0.6, 1.5, 4))], axis=0))
        rough = [np.median(bands[:, *Box(*box).slices], axis=(1, 2)) for box in boxes]
        features = np.log(np.reshape(rough, (-1, 3)) + 1e-4)
        return PatchSet(boxes, features.sum(axis=0) / max(len(boxes), 1), features.astype(np.float16))

    def fit(self, examples, seed, stop_on=()):
        counts = [len(example.tiles.boxes) for example in examples]
        weights = np.repeat(work_weights(examples) / counts, counts)
        labels = np.repeat([example.autograph * 2 - 1 for example in examples], counts)
        features = np.vstack([example.tiles.features for example in examples]).astype(float)
        centre = weights @ features
        weighted = (features - centre).T * weights
        slope = np.linalg.solve(weighted @ (features - centre) + self.ridge * np.eye(3), weighted @ labels)
        return {"slope": 4 * slope, "centre": centre}

    def predict(self, model, tiles):
        return Prediction(expit((tiles.features - model["centre"]) @ model["slope"]).astype(np.float32))
