"""What a method's models make of one photograph: of the whole, of each region, and of passages of several sizes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

from pinxit.evidence.intervals import paper_margin
from pinxit.geometry import Outline, Size
from pinxit.methods.method import Prediction
from pinxit.training.examples import PatchSet

WHOLE = ""  # the name of the region that is the whole picture
ALL = ""  # the name of the contrast with all the comparative works
FEWEST_PATCHES = 3  # in a region that gets a verdict
LEAST_SHARE = 0.008  # of a picture's patches, likewise
# For each size of passage: its side as a share of the picture's, and how many are placed along that.
PASSAGES = (0.6, 4), (0.45, 5), (0.33, 6), (0.24, 7), (0.17, 7), (0.12, 7)
EMBEDDING = 32  # numbers that say what a passage looks like
SUMMARIES = "colour", "blurred", "subject"  # arrays of a `PatchSet` that the baselines and the audit need


@dataclass(frozen=True)
class RegionScore:
    """The whole picture, or one named region."""

    share: float  # of the picture's patches
    is_too_small: bool  # for a verdict
    scores: dict[str, float]  # by split; empty if nothing in it could be scored
    outputs: dict[str, dict[str, float]]  # log odds, by split and contrast; not by the halves
    paper_margin: float = 1
    difference: float | None = None  # its patches' mean probability less that of the rest
    embedding: list[float] = field(default_factory=list)
    veto: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Predictions:
    """`arrays` has the `descriptor`, the `SUMMARIES`, and those of `passage_table`."""

    scorer: str  # the split whose model's score is reported
    contrasts: list[str]  # those that it was fitted for, `ALL` first
    parts: dict[str, RegionScore]
    altered: dict[str, dict[str, RegionScore]] = field(default_factory=dict)  # the same, by alteration
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def score(self, region: str = WHOLE) -> float:
        return self.parts[region].scores[self.scorer]

    def output(
        self, contrast: str = ALL, region: str = WHOLE, split: str = "", alteration: str = ""
    ) -> float:
        """Log odds for the artist. A contrast that was not fitted apart is judged by the score."""
        outputs = (self.altered[alteration] if alteration else self.parts)[region].outputs[
            split or self.scorer
        ]
        return outputs.get(contrast, outputs[ALL])

    def passages_like(self, share: float) -> NDArray[np.bool_]:
        """Which passages are of the size that comes nearest to this share of the patches."""
        sizes, shares = self.arrays["sizes"], self.arrays["shares"]
        return sizes == min(
            np.unique(sizes), key=lambda size: abs(np.log(shares[sizes == size].mean() / share)), default=0
        )


def log_odds(probability: ArrayLike) -> np.ndarray:
    return logit(np.minimum(np.maximum(probability, 1e-6), 1 - 1e-6))


@cache
def _projection(features: int) -> NDArray[np.float32]:
    """A random projection, which roughly keeps distances. The old generator's stream is promised never to change."""
    return (np.random.RandomState(0).normal(size=(features, EMBEDDING)) / features**0.5).astype(np.float32)


def _embedded(tiles: PatchSet) -> NDArray[np.float32]:
    """(patches, EMBEDDING). With no features, every passage is as like as any other."""
    if tiles.features is None:
        return np.zeros((len(tiles.boxes), 0), np.float32)
    return np.asarray(tiles.features, np.float32) @ _projection(tiles.features.shape[1])


def region_scores(
    tiles: PatchSet,
    regions: Mapping[str, Outline],
    predictions: Mapping[str, Prediction],
    scorer: str,
    judging: Collection[str] = (),
) -> dict[str, RegionScore]:
    """The whole's and each region's, by every split's model. `judging` are more splits whose outputs are wanted.

    A region's output is that of its patches, even where a method scores it alone, since passages' are.
    """
    own, parts = predictions[scorer], {}
    covered = {name: outline.covers(tiles.boxes) >= 0.5 for name, outline in regions.items()}
    for name, chosen in ({WHOLE: np.ones(len(tiles.boxes), bool)} | covered).items():
        if not chosen.any():
            parts[name] = RegionScore(
                0, True, {s: p.alone[name] for s, p in predictions.items() if name in p.alone}, {}
            )
            continue

        def score(of: Prediction, alone: bool, name: str = name, chosen: np.ndarray = chosen) -> float:
            return (
                of.alone[name] if alone and name in of.alone else float(of.patches[chosen].mean(dtype=float))
            )

        parts[name] = RegionScore(
            float(chosen.mean()),
            bool(chosen.sum() < FEWEST_PATCHES or chosen.mean() < LEAST_SHARE),
            {
                split: score(each, True)
                for split, each in predictions.items()
                if not name or len(each.patches)
            },
            {
                split: {
                    contrast: float(log_odds(score(each, not name)))
                    for contrast, each in ({ALL: predictions[split]} | predictions[split].against).items()
                }
                for split in {scorer, *(() if name else judging)}
            },
            paper_margin(own.patches[chosen].tolist()),
            None if chosen.all() else float(own.patches[chosen].mean() - own.patches[~chosen].mean()),
            _embedded(tiles)[chosen].mean(axis=0).tolist() if name else [],
            own.vetoes.get(name, ""),
            own.remarks.get(name, ""),
        )
    return parts


@cache
def _passage_places() -> tuple[np.ndarray, ...]:
    """Spans along one axis, as columns of starts and lengths. Then each passage's two spans, and its size."""
    starts = np.concatenate([np.linspace(0, 1 - side, count) for side, count in PASSAGES])
    sizes = np.repeat(np.arange(len(PASSAGES), dtype=np.uint8), [count for _, count in PASSAGES])
    row, column = np.nonzero(sizes[:, None] == sizes)
    return starts[:, None], np.array(PASSAGES)[sizes, :1], column, row, sizes[row]


def passage_table(tiles: PatchSet, size: Size, prediction: Prediction) -> dict[str, np.ndarray]:
    """Arrays with a row for each passage, of each size, spread evenly over the picture.

    `outputs` has a column for each contrast. The others are as in `RegionScore`.
    """
    across, down = ((tiles.boxes[:, :2] + tiles.boxes[:, 2:] / 2) / size).T
    starts, sides, column, row, sizes = _passage_places()
    member = ((starts <= across) & (across < starts + sides))[column]
    member &= ((starts <= down) & (down < starts + sides))[row]
    held = member.sum(axis=1, dtype=np.float32)
    # One that is mostly blank would be a smaller passage than its size says.
    fullest = np.maximum.reduceat(held, np.searchsorted(sizes, range(len(PASSAGES))))
    full = (held >= np.maximum(1, fullest[sizes] / 2)) & (held < len(across))
    places = np.hstack([starts[column], starts[row], sides[row], sides[row]])[full]
    shares, weights = held[full] / len(across), member[full] / held[full, None]
    means = weights @ np.column_stack([each.patches for each in (prediction, *prediction.against.values())])
    return {
        "sizes": sizes[full],
        "shares": shares,
        "boxes": np.rint(places * [*size, *size]).astype(np.int32),
        "outputs": log_odds(means).astype(np.float32),
        "differences": ((means[:, 0] - prediction.patches.mean()) / (1 - shares)).astype(np.float32),
        "embeddings": (weights @ _embedded(tiles)).astype(np.float16),
    }


def read(
    tiles: PatchSet,
    size: Size,
    regions: Mapping[str, Outline],
    predictions: Mapping[str, Prediction],
    scorer: str,
    judging: Collection[str] = (),
) -> Predictions:
    """Gather the predictions of several splits' models for one picture."""
    own = predictions[scorer]
    arrays = {name: tiles.arrays[name] for name in SUMMARIES if name in tiles.arrays}
    arrays |= {"descriptor": tiles.descriptor, **passage_table(tiles, size, own)}
    return Predictions(
        scorer, [ALL, *own.against], region_scores(tiles, regions, predictions, scorer, judging), {}, arrays
    )
