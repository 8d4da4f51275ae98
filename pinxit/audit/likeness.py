"""Find photographs of one painting, and paintings of one design.

Keypoints and layout only propose how one picture lies on another. The registration decides: a copy follows its
original's large forms, but only another photograph has every small stroke in the same place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.audit.keypoints import Keypoints, find_keypoints, homographies, most_shared
from pinxit.audit.registration import MaskedImage, Matrix, refine, register, slopes
from pinxit.audit.shortlist import Sketch

Signature = dict[str, np.ndarray]  # stored as safetensors
Likeness = Literal["same-work", "same-composition"]
Corners = tuple[tuple[float, float], ...]  # a picture's top left, top right, bottom right and bottom left

SIDE = 384  # of a square with the area at which a picture is kept
LAYOUT_SIDE = 20
# Each lies within a gap that `python -m benchmarks.likeness` reports.
SAME_DESIGN = 0.37
SAME_SURFACE = 0.34
# A copy whose lines all stray a little fails that test of design, but shares many keypoints and its layout.
# So do two dark pictures under one watermark, whose designs do not agree at all.
FREEHAND_DESIGN, FREEHAND_SHARED, FREEHAND_LAYOUT = 0.1, 26, 0.5
MAY_MATCH = 18  # shared keypoints
CLOSE_UP = 0.6  # the most of the whole's area that one shows; reproductions are trimmed by less
OVERHANG = 0.2  # the most of a close-up's area that may lie beyond the whole, which may be trimmed


@dataclass(frozen=True)
class Pair:
    """Two photographs of one painting or design. Where one is a close-up of the other, its place on that.

    `corners` are the close-up's, each (x, y) as shares from 0 to 1 of the whole's width and height. Both pictures
    are taken as they are analysed: cropped and straightened. Those of a mirror image run anticlockwise.
    """

    likeness: Likeness
    close_up: int | None = None  # which of the two it is: 0 or 1
    corners: Corners | None = None

    def reversed(self) -> "Pair":
        """The same, with the photographs in the other order."""
        return self if self.close_up is None else replace(self, close_up=1 - self.close_up)


class Agreement(NamedTuple):
    """Under the best homography. Both are 1 for a picture and itself; see `Registration`."""

    design: float
    surface: float  # 0 unless the design is the same
    homography: Matrix  # from the first picture to the second

    @property
    def likeness(self) -> Likeness | None:
        if self.design < SAME_DESIGN:
            return None
        return "same-work" if self.surface >= SAME_SURFACE else "same-composition"


def signature(pixels: NDArray[np.uint8], paint: NDArray[np.bool_]) -> Signature:
    """What the search keeps of an RGB or RGBA picture (height, width, channels) and its paint (height, width)."""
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


def sketch(item: Signature) -> Sketch:
    """What the shortlist needs of a signature."""
    field = item["layout"][2:-2, 2:-2].astype(np.float32)
    field /= np.linalg.norm(field) + 1e-6
    return Sketch(
        _keypoints(item), np.reshape([field, field[:, ::-1] * np.array([-1, 1], np.float32)], (2, -1))
    )


def keypoints_only(item: Signature) -> Signature:
    """A signature with no picture in it: the `points` and `codes` of its coarsest keypoints, about 5 kB."""
    return _keypoints(item).coarsest()._asdict()


def keypoint_matches(photograph: Signature, others: Sequence[Signature]) -> list[int]:
    """The indices of the `keypoints_only` signatures whose works a photograph may show or copy.

    With no picture to lay it on, a copy is not told from a photograph, and a free copy may be missed.
    """
    ours = _keypoints(photograph)
    return [i for i, other in enumerate(others) if most_shared(ours, _keypoints(other)) >= MAY_MATCH]


def compare(a: Signature, b: Signature) -> Pair | None:
    """Whether two photographs show one painting, two paintings of one design, or neither."""
    found = agreement(a, b)
    if found.likeness == "same-work":
        sizes = [_masked_image(item).grey.shape[::-1] for item in (a, b)]
        for which, homography in enumerate((found.homography, np.linalg.inv(found.homography))):
            if corners := _close_up_corners(sizes[which], homography, sizes[1 - which]):
                return Pair(found.likeness, which, corners)
    if found.likeness:
        return Pair(found.likeness)
    if found.design < FREEHAND_DESIGN:
        return None
    ours, theirs = sketch(a), sketch(b)
    shared, layout = most_shared(ours.keypoints, theirs.keypoints), (ours.layouts @ theirs.layouts[0]).max()
    return Pair("same-composition") if shared >= FREEHAND_SHARED and layout >= FREEHAND_LAYOUT else None


def agreement(a: Signature, b: Signature) -> Agreement:
    """How far two pictures agree in their large forms and, if they do, in their finest detail."""
    if a["grey"].tobytes() > b["grey"].tobytes():  # the same answer in either order
        other_way = agreement(b, a)
        return other_way._replace(homography=np.linalg.inv(other_way.homography))
    ours, theirs, our_sketch, their_sketch = _masked_image(a), _masked_image(b), sketch(a), sketch(b)
    tall, wide = np.divide(theirs.grey.shape, ours.grey.shape)
    mirror = (1, -1)[(our_sketch.layouts @ their_sketch.layouts[0]).argmax()]
    design = 0.0
    homography: Matrix = np.eye(3)
    for guess in [
        *homographies(our_sketch.keypoints, their_sketch.keypoints),
        np.diag([mirror * wide, tall, 1]),
    ]:
        settled = _settle(ours, theirs, guess, (SIDE // 8, SIDE // 4))
        registered = register(ours, theirs, settled, SIDE // 2)
        if registered and (found := registered.design()) > design:
            design, homography = found, settled
    if design < SAME_DESIGN:
        return Agreement(design, 0.0, homography)
    finer = _settle(ours, theirs, homography, (SIDE // 2, SIDE), perspective=True)
    if not (registered := register(ours, theirs, finer, SIDE)):
        return Agreement(design, 0.0, homography)
    return Agreement(design, registered.surface(), finer)


def _close_up_corners(size: tuple[int, ...], to_whole: Matrix, whole: tuple[int, ...]) -> Corners | None:
    """A picture's corners as shares of another, if it shows a small part of that and little else."""
    corners = np.array([[(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]]) * size
    shares = cv2.perspectiveTransform(corners, to_whole)[0] / whole + 0.5
    area, within = (cv2.contourArea(each.astype(np.float32)) for each in (shares, shares.clip(0, 1)))
    if not (1 - OVERHANG) * area < within <= CLOSE_UP:
        return None
    return tuple((x, y) for x, y in shares.clip(0, 1).round(4).tolist())


def _settle(
    a: MaskedImage, b: MaskedImage, homography: Matrix, sides: Sequence[int], perspective: bool = False
) -> Matrix:
    for side in sides:
        if registered := register(a, b, homography, side):
            homography = refine(registered, homography, perspective)
    return homography


def _masked_image(item: Signature) -> MaskedImage:
    grey, paint = (np.asarray(cv2.imdecode(item[part], cv2.IMREAD_GRAYSCALE)) for part in MaskedImage._fields)
    return MaskedImage(grey, paint > 0)


def _keypoints(item: Signature) -> Keypoints:
    if "codes" not in item:  # a run of format 1 kept another kind
        return find_keypoints(*_masked_image(item))
    return Keypoints(item["points"], item["codes"])
