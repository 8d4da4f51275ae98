"""Lay one picture over another, and measure how far their forms and their fine detail agree."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Size, tile_grid

Matrix = NDArray[np.floating]  # (3, 3), between pixels counted from the centre of each picture
LEAST_OVERLAP = 0.3  # of the picture that shows less; a colour bar or a label is smaller
LEAST_SIDE = 48  # pixels of overlap; in fewer, anything resembles anything
DESIGN_SIDE = 64  # so coarse that a free copy's lines still fall on the original's
THIN, BOLD = 1 / 45, 50  # of a stroke: its width as a share of the side, and its contrast in levels
COPYISTS_SLIP = 1 / 200  # of the side: about how far the lines of a traced copy stray from the original's
SLIP_DISCOUNT = 0.6  # the share of a picture's likeness to its slipped self that a close copy achieves


class MaskedImage(NamedTuple):
    grey: NDArray[np.uint8]
    paint: NDArray[np.bool_]

    def resized(self, size: Size) -> "MaskedImage":
        layers = self.grey, self.paint * np.uint8(255)
        grey, paint = (cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in layers)
        return MaskedImage(np.asarray(grey, np.uint8), paint > 250)

    def within(self, side: int) -> "MaskedImage":
        """With its shape kept, and no more than about `side`² pixels."""
        factor, (height, width) = min(1.0, side / np.sqrt(self.grey.size)), self.grey.shape
        return self.resized((max(1, round(width * factor)), max(1, round(height * factor))))


class Registration(NamedTuple):
    """The part that two pictures share, on one grid."""

    ours: MaskedImage
    theirs: MaskedImage
    to_ours: Matrix  # from this grid's pixels

    def design(self) -> float:
        """How far the large forms coincide: near 0 for unrelated pictures, 1 for the same."""
        lettering = cv2.dilate(self._shared_strokes().view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        forms = (
            MaskedImage(_without_strokes(_filled(grey, lettering)), paint).within(DESIGN_SIDE)
            for grey, paint in self[:2]
        )
        return _correlation(*(_lines(*image) for image in forms))

    def surface(self) -> float:
        """How far the finest detail agrees, beyond what a close copy achieves (about 0), up to 1.

        The smaller or softer the photographs, the more a copy agrees. Each picture's likeness to itself,
        slightly displaced, measures that, so that one threshold serves every size.
        """
        paint = self.ours.paint & ~self._shared_strokes()
        fields = _lines(self.ours.grey, paint), _lines(self.theirs.grey, paint)
        slip, size = COPYISTS_SLIP * np.sqrt(fields[0].size), fields[0].shape[::-1]
        moves = np.array([[[1, 0, slip], [0, 1, 0]], [[1, 0, 0], [0, 1, slip]]])
        slipped = [
            _correlation(field, cv2.warpAffine(field, move, size, flags=cv2.INTER_CUBIC))
            for field in fields
            for move in moves
        ]
        copied = SLIP_DISCOUNT * max(0.0, float(np.mean(slipped)))
        return (_correlation(*fields) - copied) / (1 - copied)

    def _shared_strokes(self) -> NDArray[np.bool_]:
        """Bold strokes that both have. They prove nothing: they may be lettering, or traced outlines."""
        ours, theirs = (cv2.absdiff(grey, _without_strokes(grey)) > BOLD for grey, _ in self[:2])
        return ours & theirs


def _filled(grey: NDArray[np.uint8], holes: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """With each hole filled from around it, by normalised convolution."""
    known = (~holes).astype(np.float32)
    total, weight = (cv2.GaussianBlur(layer, (0, 0), 3) for layer in (grey * known, known))
    return np.where(holes, total / (weight + 1e-6), grey).astype(np.uint8)


def _without_strokes(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With thin strokes painted out, light and dark. A watermark's lettering is such."""
    stroke = np.ones((2 * round(np.sqrt(grey.size) * THIN / 2) + 1,) * 2, np.uint8)
    opened = cv2.morphologyEx(grey, cv2.MORPH_OPEN, stroke)
    return np.asarray(cv2.morphologyEx(opened, cv2.MORPH_CLOSE, stroke), np.uint8)


def _correlation(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The lesser of the whole's and the middle's. A shared frame raises only one, as does a watermark."""
    found = []
    for margin in (0.05, 0.28):
        part = tuple(slice(int(length * margin), length - int(length * margin)) for length in ours.shape[:2])
        a, b = ours[part].ravel(), theirs[part].ravel()
        found.append(float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-6)))
    return min(found)


def slopes(grey: NDArray[np.uint8], paint: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Gradients (height, width, 2), evened out."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
    return _evened([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)], paint)


def _lines(grey: NDArray[np.uint8], paint: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The Laplacian (height, width), evened out: blind to the broad shading that all portraits share."""
    return _evened([cv2.Laplacian(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7), -1)], paint)


def _evened(channels: list[np.ndarray], paint: NDArray[np.bool_]) -> NDArray[np.float32]:
    """So that a faint passage counts nearly as much as a bold one, and the paint's outline not at all."""
    inside = cv2.erode(paint.view(np.uint8), np.ones((5, 5), np.uint8))
    energy = cv2.blur(inside * np.sum(np.square(channels), axis=0), (5, 5))
    gain = inside / np.sqrt(energy + 0.1 * energy.mean() + 0.01)
    return np.asarray(cv2.merge([channel * gain for channel in channels]), np.float32)


def register(a: MaskedImage, b: MaskedImage, a_to_b: Matrix, side: float) -> Registration | None:
    """The shared part with about `side`² pixels, or as many as both have. None if the homography is absurd."""
    stretch = np.linalg.svd(a_to_b[:2, :2], compute_uv=False)
    if not 0.1 < stretch[1] <= stretch[0] < min(10, 2.5 * stretch[1]):
        return None
    corners = np.array([[(-1, -1), (1, -1), (1, 1), (-1, 1)]]) / 2
    outline = cv2.perspectiveTransform(corners * b.grey.shape[::-1], np.linalg.inv(a_to_b))[0]
    half = np.array(a.grey.shape[::-1]) / 2
    start, end = np.maximum(outline.min(axis=0), -half), np.minimum(outline.max(axis=0), half)
    zoom, shared = np.sqrt(stretch.prod()), np.sqrt((end - start).clip(0).prod())
    smaller = min(a.grey.size, b.grey.size / zoom**2)
    if shared**2 < LEAST_OVERLAP * smaller or shared * min(1, zoom) < LEAST_SIDE:
        return None
    step = max(shared / side, 1, 1 / zoom)
    width, height = np.maximum((end - start) / step, 1).astype(int).tolist()
    to_a = np.array([[step, 0, start[0] + step / 2], [0, step, start[1] + step / 2], [0, 0, 1]])
    ours = _resample(a, to_a, step, (width, height))
    theirs = _resample(b, a_to_b @ to_a, step * zoom, (width, height))
    paint = ours.paint & theirs.paint
    return Registration(MaskedImage(ours.grey, paint), MaskedImage(theirs.grey, paint), to_a)


def _resample(image: MaskedImage, to_image: Matrix, step: float, size: Size) -> MaskedImage:
    height, width = image.grey.shape
    matrix = np.array([[1, 0, (width - 1) / 2], [0, 1, (height - 1) / 2], [0, 0, 1]]) @ to_image
    smooth = cv2.GaussianBlur(image.grey, (0, 0), 0.45 * step)
    grey = cv2.warpPerspective(smooth, matrix, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    paint = cv2.warpPerspective(image.paint.view(np.uint8), matrix, size, flags=cv2.WARP_INVERSE_MAP)
    return MaskedImage(np.asarray(grey, np.uint8), paint > 0)


def refine(registered: Registration, a_to_b: Matrix, perspective: bool) -> Matrix:
    """A better homography, from where each block of the registration finds its best match nearby."""
    ours, theirs = slopes(*registered.ours), slopes(*registered.theirs)
    height, width = ours.shape[:2]
    block, reach = max(8, round(np.sqrt(width * height) / 5)), 5
    padded = cv2.copyMakeBorder(theirs, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    moves = []
    for x, y, _, _ in tile_grid((width, height), block, 0.35).tolist():
        window = padded[y : y + block + 2 * reach, x : x + block + 2 * reach]
        match = cv2.matchTemplate(window, ours[y : y + block, x : x + block], cv2.TM_CCORR)
        _, strength, _, (dx, dy) = cv2.minMaxLoc(match)
        moves.append((strength, x, y, x + dx - reach, y + dy - reach))
    if len(moves) < 12:
        return a_to_b
    surest = np.array(sorted(moves)[len(moves) // 3 :], np.float32)[:, 1:] + (block - 1) / 2
    source, target = surest[:, :2].copy(), surest[:, 2:].copy()
    if perspective:
        move = cv2.findHomography(source, target, cv2.RANSAC, 1.5, maxIters=200)[0]
    else:
        move = cv2.estimateAffine2D(source, target, ransacReprojThreshold=1.5, maxIters=200)[0]
    if move is None:
        return a_to_b
    better = a_to_b @ registered.to_ours @ np.vstack([move, [0, 0, 1]])[:3]
    if np.linalg.matrix_rank(better) < 3:  # blocks in one line, as on a blank picture
        return a_to_b
    better = better @ np.linalg.inv(registered.to_ours)
    return better / better[2, 2]
