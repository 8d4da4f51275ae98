"""The painters of a collection who are most easily taken for each other, by a quick look at a few works of each."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.spatial.distance import cdist

from benchmarks.features import entries_of
from pinxit.methods.backbones import imagenet_input
from pinxit.methods.dense_probe.transformer import transformer
from pinxit.methods.dense_probe.views import DETAIL, WIDTH

LOOKED_AT, LEAST_WORKS = 6, 18


def confusable_pairs(collection: Path, count: int) -> list[tuple[str, str]]:
    """The nearest pairs by mean features of thumbnails. No painter is in more than three."""
    works, network = defaultdict(list), transformer(DETAIL, "", 7, WIDTH // 2)
    for entry in entries_of(collection):
        works[entry.artist].append(collection / entry.key)
    painters, means = [name for name in works if len(works[name]) >= LEAST_WORKS], []
    for name in painters:
        images = np.stack(
            [Image.open(path).convert("RGB").resize((112, 112)) for path in works[name][:LOOKED_AT]]
        )
        with torch.inference_mode():
            means.append(
                network.normed([*network.layers(imagenet_input(images))][-1]).float().mean(dim=(0, 1)).cpu()
            )
    apart, pairs = cdist(means, means, "seuclidean"), []
    for first, second in zip(*np.unravel_index(apart.argsort(axis=None), apart.shape), strict=True):
        pair = painters[first], painters[second]
        if first < second and all(sum(name in each for each in pairs) < 3 for name in pair):
            pairs.append(pair)
    return pairs[:count]
