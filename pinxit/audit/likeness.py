"""Find photographs of one painting, and paintings of one design.

Keypoints and layout only propose how one picture lies on another. The registration decides: a copy follows its
original's large forms, but only another photograph has every small stroke in the same place.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from pinxit.audit.keypoints import Keypoints, find_keypoints, homographies, shared_keypoints
from pinxit.audit.registration import MaskedImage, Matrix, refine, register, slopes

Signature = dict[str, np.ndarray]  # stored as safetensors
Likeness = Literal["same-work", "same-composition"]

SIDE = 384  # of a square with the area at which a picture is kept
LAYOUT_SIDE = 20
MANY_VOTES = 10  # unrelated pictures seldom share so many keypoints in one homography
MOST_PARTNERS = 14  # that one photograph proposes, or a shared frame would pair everything
# Each lies within a gap that `python -m benchmarks.likeness` reports.
SAME_DESIGN = 0.37
SAME_SURFACE = 0.34


class Agreement(NamedTuple):
    """Under the best homography. Both are 1 for a picture and itself; see `Registration`."""

    design: float
    surface: float  # 0 unless the design is the same

    @property
    def likeness(self) -> Likeness | None:
        if self.design < SAME_DESIGN:
            return None
        return "same-work" if self.surface >= SAME_SURFACE else "same-composition"


def signature(pixels: NDArray[np.uint8], paint: NDArray[np.bool_]) -> Signature:
    """What the search keeps of an RGB picture (height, width, 3) and its paint (height, width)."""
    grey, paint = MaskedImage(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8), paint).within(
        SIDE
    )
    # The square root opens the shadows, where a dark photograph keeps most of its drawing.
    grey = np.rint(255 * np.sqrt(grey / grey[paint].max(initial=1))).clip(0, 255).astype(np.uint8)
    return {
        "grey": cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 75])[1],
        "paint": cv2.imencode(".png", paint.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1],
        "layout": slopes(*MaskedImage(grey, paint).resized((LAYOUT_SIDE, LAYOUT_SIDE))).astype(np.float16),
        **find_keypoints(grey, paint)._asdict(),
    }


def shortlist(signatures: Sequence[Signature], among: Collection[int] | None = None) -> list[tuple[int, int]]:
    """Pairs i < j worth comparing, a few for each photograph. With `among`, only those with one of these."""
    if len(signatures) < 2:
        return []
    votes = shared_keypoints([_keypoints(item) for item in signatures])
    layouts = _layouts(signatures).max(axis=0)
    np.fill_diagonal(layouts, -np.inf)
    family = connected_components(votes >= MANY_VOTES, directed=False)[1]
    pairs = set()
    for i, row in enumerate(votes):
        nearest = [*np.argsort(-row, kind="stable")[:2].tolist(), int(layouts[i].argmax())]
        # Among many versions of one design the votes are split, so a partner brings its family along.
        relatives = np.flatnonzero(np.isin(family, family[[i, nearest[0], nearest[-1]]]))
        relatives = relatives[np.argsort(-row[relatives], kind="stable")[:MOST_PARTNERS]]
        pairs |= {(min(i, j), max(i, j)) for j in nearest + relatives.tolist() if i != j}
    return sorted(pair for pair in pairs if among is None or pair[0] in among or pair[1] in among)


def compare(a: Signature, b: Signature) -> Likeness | None:
    """Whether two photographs show one painting, two paintings of one design, or neither."""
    return agreement(a, b).likeness


def agreement(a: Signature, b: Signature) -> Agreement:
    """How far two pictures agree in their large forms and, if they do, in their finest detail."""
    a, b = sorted((a, b), key=lambda item: item["grey"].tobytes())  # the same answer in either order
    ours, theirs = _masked_image(a), _masked_image(b)
    tall, wide = np.divide(theirs.grey.shape, ours.grey.shape)
    mirror = (1, -1)[_layouts([a, b])[:, 0, 1].argmax()]
    design, homography = 0.0, None
    for guess in [*homographies(_keypoints(a), _keypoints(b)), np.diag([mirror * wide, tall, 1])]:
        settled = _settle(ours, theirs, guess, (SIDE // 8, SIDE // 4))
        if (registered := register(ours, theirs, settled, SIDE // 2)) and (
            found := registered.design()
        ) > design:
            design, homography = found, settled
    if homography is None or design < SAME_DESIGN:
        return Agreement(design, 0.0)
    registered = register(
        ours, theirs, _settle(ours, theirs, homography, (SIDE // 2, SIDE), perspective=True), SIDE
    )
    return Agreement(design, registered.surface() if registered else 0.0)


def _settle(
    a: MaskedImage, b: MaskedImage, homography: Matrix, sides: Sequence[int], perspective: bool = False
) -> Matrix:
    for side in sides:
        if registered := register(a, b, homography, side):
            homography = refine(registered, homography, perspective)
    return homography


def _layouts(signatures: Sequence[Signature]) -> NDArray[np.float32]:
    """How alike every two whole pictures are at a glance (2, n, n): as they are, and with one mirrored."""
    fields = np.array([item["layout"] for item in signatures], np.float32)[:, 2:-2, 2:-2]
    fields /= np.sqrt((fields**2).sum(axis=(1, 2, 3), keepdims=True)) + 1e-6
    mirrored = fields[:, :, ::-1] * np.array([-1, 1], np.float32)
    return np.reshape([fields, mirrored], (2, len(fields), -1)) @ fields.reshape(len(fields), -1).T


def _masked_image(item: Signature) -> MaskedImage:
    grey, paint = (np.asarray(cv2.imdecode(item[part], cv2.IMREAD_GRAYSCALE)) for part in MaskedImage._fields)
    return MaskedImage(grey, paint > 0)


def _keypoints(item: Signature) -> Keypoints:
    return Keypoints(item["points"], item["looks"])
