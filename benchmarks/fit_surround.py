"""Fit the weights with which the painting is found, and rewrite them: python -m benchmarks.fit_surround PAINTINGS

Each round makes new examples, and keeps of each the choices of lines that the weights so far find likeliest.
"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.props import mottle
from benchmarks.surrounds import barred, framed, snapped
from pinxit.geometry import Box, Outline
from pinxit.photographs import surround_weights
from pinxit.photographs.edges import Edges
from pinxit.photographs.side_features import side_features
from pinxit.photographs.surround import choice_scores, find_sides, reduced

SMALL, LARGE = ["painters"], ["portraits", "renaissance", "strangers", "van-gogh-twice"]
ROUNDS = (300, 700, 2000, 4000)  # examples
CHOICES = 96  # kept of each
RIDGE = 1.0
OUTWARD, INWARD = (
    0.006,
    0.012,
)  # of the painting: the errors that cost half a nat. Frame is worse than less paint

Weights = dict[str, list[float]]


class Example(NamedTuple):
    features: np.ndarray  # (choices, features × 3), summed over the sides
    rightness: np.ndarray  # (choices,): 0 for the truth, and less for an error


def photographs(paintings: Path, rng: Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Reduced photographs, about half of them clean, and the painting's corners in each."""
    skipped = set(Path(__file__).with_name("not_clean.txt").read_text(encoding="utf-8").splitlines())
    small, large = (
        [
            path
            for name in names
            for path in sorted((paintings / name).glob("images/*"))
            if path.stem not in skipped
        ]
        for names in (SMALL, LARGE)
    )
    while True:
        surround = rng.choice([None, framed, barred, snapped], p=[0.4, 0.23, 0.15, 0.22])
        image = Image.open(rng.choice(small if rng.random() < 0.7 else large))
        image.draft("RGB", (640, 640))
        image = _varied(image.convert("RGB"), surround is not None, rng)
        corners = Outline.of(Box(0, 0, *image.size))
        if surround:
            image, corners = surround(image, rng)
        if rng.random() < 0.1:
            image = image.convert("L")
        if rng.random() < 0.4:  # out of focus, or enlarged
            image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.2) * max(1, image.width / 400)))
        if rng.random() < 0.25:
            image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.4, 1.3))
        image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 101)))
        pixels = reduced(np.asarray(Image.open(file).convert("RGB")))
        if surround and rng.random() < 0.5:  # a lens bends an edge, and a canvas sags
            pixels = _wavering(pixels, rng.uniform(0.1, 1), len(pixels) / rng.uniform(1, 5), rng)
        if surround is framed and rng.random() < 0.3:  # old gilding is chipped
            pixels = _wavering(pixels, rng.uniform(0.1, 0.4), rng.uniform(3, 12), rng)
        yield pixels, np.array(corners.points) * np.divide(pixels.shape[1::-1], image.size)


def _varied(image: Image.Image, trim: bool, rng: Generator) -> Image.Image:
    """Perhaps a part of the picture, turned, sharpened or made geometric."""
    if trim or rng.random() < 0.4:
        cuts = rng.uniform(0.03, 0.1 if image.width < 300 else 0.25, 4)
        image = image.crop(tuple(abs(cuts - (0, 0, 1, 1)) * np.tile(image.size, 2)))
    image.thumbnail((rng.integers(300, 640),) * 2)
    if rng.random() < 0.2:
        image = image.rotate(90 * rng.integers(4), expand=True)
    if rng.random() < 0.3:
        image = ImageEnhance.Sharpness(image).enhance(rng.uniform(1, 5))
        image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.7, 1.5))
    return Image.fromarray(_geometric(np.array(image), rng)) if rng.random() < 0.2 else image


def _geometric(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Overpainted by hand with blocks, a grid, a flat sky or a border, whose edges are not the painting's."""
    size, kind, under = np.array(pixels.shape[1::-1]), rng.integers(5), pixels.copy()
    if kind == 0:
        for _ in range(rng.integers(3, 25)):
            box = Box(
                *(size * rng.uniform(-0.2, 0.9, 2)).clip(0).astype(int),
                *(size * rng.uniform(0.1, 0.7, 2)).astype(int),
            )
            share = rng.uniform(0.3, 0.9)
            pixels[box.slices] = (1 - share) * under[::-1][box.slices] + share * rng.uniform(0, 255, 3)
    elif kind in (1, 2):
        colour, count, thickness = (
            rng.uniform(0, 255, 3).tolist(),
            rng.integers(3, 18),
            int(rng.integers(2, 8)),
        )
        for axis in (1, -1):
            for place in (np.arange(count + 1) + rng.normal(0, 0.1, count + 1)) / count:
                ends = np.column_stack(
                    [rng.choice([0, 0, 0, 0.3], 2) * (1, -1) + (0, 1), rng.normal(place, 0.004, 2)]
                )
                cv2.line(
                    pixels, *(ends[:, ::axis] * size).astype(int).tolist(), colour, thickness, cv2.LINE_AA
                )
    elif kind == 3:
        sky = slice(round(size[1] * rng.uniform(0.15, 0.55)))
        pixels[sky] = under[sky] * (share := rng.uniform(0.03, 0.3)) + (1 - share) * rng.uniform(0, 255, 3)
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 1))
    else:
        depth = round(size.min() * rng.uniform(0.03, 0.1))
        pixels[:] = 0.55 * under + 0.45 * rng.uniform(0, 255, 3)
        pixels[depth:-depth, depth:-depth] = under[depth:-depth, depth:-depth]
    return _wavering(pixels, rng.uniform(0.2 if kind in (0, 1, 3) else 1.2, 2.2), rng.uniform(8, 40), rng)


def _wavering(pixels: np.ndarray, amplitude: float, grain: float, rng: Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    y, x = (
        axis + amplitude * mottle(height, width, (grain, grain), rng)
        for axis in np.indices((height, width), np.float32)
    )
    return cv2.remap(pixels, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def rightness(sides: list[Edges], corners: np.ndarray) -> np.ndarray:
    """For every choice of lines (top, right, bottom, left), the log likelihood that it is the truth."""
    costs = []
    for side in sides:
        errors = (side.lines @ [(1, 1), corners[:2, 0]] - corners[:2, 1]) / np.linalg.norm(
            corners[3] - corners[0]
        )
        costs.append(((errors / np.where(errors < 0, OUTWARD, INWARD)) ** 2).mean(axis=1) / 2)
        corners = np.roll(np.column_stack([corners[:, 1], side.width - corners[:, 0]]), -1, axis=0)
    return -sum(np.ix_(*costs))


def mine(pixels: np.ndarray, corners: np.ndarray, weights: Weights, rng: Generator) -> Example:
    """The likeliest choices, the rightest, and some that differ from the truth on a side or two."""
    sides = find_sides(pixels)
    features, right = [side_features(sides, turn) for turn in range(4)], rightness(sides, corners)
    for name in features[0]:
        weights.setdefault(name, [0, 0, 0])
    scores = choice_scores(features, weights) + 0.7 * rng.gumbel(size=right.shape)
    truth = np.unravel_index(right.argmax(), right.shape)
    altered = np.where(rng.random((30, 4)) < 0.35, rng.integers(right.shape, size=(30, 4)), truth)
    picks = [[right.argmax(), 0], np.argsort(-(scores + 3 * right.clip(-30)), None)[:8]]
    picks += [np.ravel_multi_index(altered.T, right.shape), np.argsort(-scores, None)[:CHOICES]]
    kept = list(dict.fromkeys(np.concatenate(picks).tolist()))[:CHOICES]
    lines = np.array(np.unravel_index(kept, right.shape))
    summed = 0
    for turn, side in enumerate(features):
        stacked = np.array(np.broadcast_arrays(*(side[name] for name in weights)), np.float32)
        role = np.where(lines[turn] == 0, 2, np.where(lines.all(axis=0), 0, 1))
        summed += (
            stacked[:, lines[turn], lines[turn - 1], lines[(turn + 1) % 4]].T[..., None]
            * np.eye(3)[role, None]
        )
    return Example(np.float32(summed).reshape(len(kept), -1), right.ravel()[kept])


def fit(examples: list[Example], names: list[str], ridge: float = RIDGE) -> Weights:
    """By maximum likelihood of the right choices. Examples whose true edge is not among the lines are left out."""
    usable = [each for each in examples if len(each.rightness) == CHOICES and each.rightness[0] > -2]
    features = np.array([each.features - each.features[0] for each in usable]).reshape(-1, 3 * len(names))
    right = np.array([each.rightness - each.rightness[0] for each in usable])
    variances, axes = np.linalg.eigh(np.cov(features[::7].T))
    whitening = axes / np.sqrt(variances + 0.003)  # so that L-BFGS converges

    def loss(white: np.ndarray) -> tuple[float, np.ndarray]:
        weights = whitening @ white
        scores = (features @ np.float32(weights)).reshape(right.shape)
        every, rightly = (logsumexp(each, axis=1, keepdims=True) for each in (scores, scores + right))
        slope = np.float32(np.exp(scores - every) - np.exp(scores + right - rightly)).ravel() @ features
        return (every - rightly).sum() + ridge * weights @ weights / 2, (slope + ridge * weights) @ whitening

    best = minimize(loss, np.zeros(len(whitening)), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    print(f"{len(usable)} of {len(examples)} examples: loss {best.fun / len(usable):.3f}", flush=True)
    return dict(zip(names, (whitening @ best.x).reshape(-1, 3).round(2).tolist(), strict=True))


def write(weights: Weights) -> None:
    path = Path(surround_weights.__file__)
    rows = "".join(
        f'    "{name}": {tuple(each + 0.0 for each in values)},\n' for name, values in weights.items()
    )
    path.write_text(path.read_text().partition("{")[0] + "{\n" + rows + "}\n")


def main(paintings: Path) -> None:
    rng, weights, examples = np.random.default_rng(0), {"support": [5, 5, 0], "bias": [-2, -4, 0]}, []
    source = photographs(paintings, rng)
    for count in ROUNDS:
        examples += [mine(*next(source), weights, rng) for _ in range(count)]
        weights = fit(examples, list(weights))
    write(weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
