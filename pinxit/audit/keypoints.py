"""Keypoints are blobs and saddles, with binary descriptors. Shared ones say where one picture lies in another.

They are the peaks of the determinant of the Hessian, over position and scale. They are described upright, since
paintings hang so: that tells more of them apart, and still bears a tilt.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

MOST = 2000  # in one picture
COARSE = 250  # of a picture, the coarsest are sought in another, which may show it at a fifth of the size
SIGMA = 1.2  # the blur of each level of the pyramid
RATIO = 2 ** (1 / 3)  # of a level's side to the next one's
FAINTEST = 0.3  # determinant that makes a peak
MARGIN = 5  # pixels of its level that a keypoint keeps from the edge of the paint
PATCH, PITCH = 12, 1.7  # samples across a descriptor, and pixels between them
MOST_DISTANCE = 38  # of 128 bits, between descriptors that match

# A bit is the sign of one cosine transform coefficient (across, down) of the real or imaginary part of one harmonic
# of the gradient's direction. The steadiest come first. Those with one sign for nearly every blob are left out.
_BITS = np.array(
    sorted(
        (
            (across, down, harmonic, part)
            for across, down, harmonic, part in product(range(6), range(6), (1, 2, 3), (0, 1))
            if not (harmonic == 2 and across + down and across % 2 == down % 2 == part)
        ),
        key=lambda bit: bit[0] + bit[1] + 2 * bit[2],
    )[:128]
).T
_PLACES = (np.arange(PATCH, dtype=np.float32) + 0.5) / PATCH
_COSINES = np.cos(np.pi * np.outer(_PLACES, range(6))) * np.sin(np.pi * _PLACES)[:, None] ** 0.4
_TRANSFORM = np.kron(_COSINES, _COSINES).astype(np.float32)


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little")).view("<u8")


_MIRROR = _packed(_BITS[[0, 2, 3]].sum(axis=0) % 2 == 1)  # the bits that a mirror turns over


class Keypoints(NamedTuple):
    """A picture's keypoints, the coarsest first."""

    points: NDArray[np.float16]  # (n, 3): x and y from the centre of the picture, and scale, in pixels
    codes: NDArray[np.uint64]  # (n, 2): descriptors

    def coarsest(self, count: int = COARSE) -> "Keypoints":
        return Keypoints(self.points[:count], self.codes[:count])

    def mirrored(self) -> "Keypoints":
        return Keypoints(self.points * np.array([-1, 1, 1], np.float16), self.codes ^ _MIRROR)


def find_keypoints(grey: NDArray[np.uint8], paint: NDArray[np.bool_]) -> Keypoints:
    """All the coarse keypoints that lie well within the paint, and as many fine ones as there is room for."""
    levels, size = _pyramid(grey), np.array(grey.shape[::-1])
    responses = [_hessian_determinant(level) for level in levels]
    maxima = [cv2.dilate(response, np.ones((3, 3), np.uint8)) for response in responses]
    room = cv2.distanceTransform(np.pad(paint, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    points, codes, spare = [np.zeros((0, 3))], [np.zeros((0, 2), np.uint64)], MOST
    for number in reversed(range(len(levels))):
        response, level_size = responses[number], levels[number].shape[::-1]
        is_peak = (response >= maxima[number]) & (response > FAINTEST)
        for neighbour in maxima[max(number - 1, 0) : number] + maxima[number + 1 : number + 2]:
            is_peak &= response >= 0.98 * cv2.resize(neighbour, level_size)
        is_peak &= cv2.resize(room, level_size) > MARGIN * RATIO**number
        if len(places := _places(response, is_peak)[:spare]):
            centred = (places + 0.5) * size / level_size - size / 2
            points.append(np.column_stack([centred, np.full(len(places), RATIO**number)]))
            codes.append(_described(levels[number], places))
            spare -= len(places)
    return Keypoints(np.vstack(points).astype(np.float16), np.vstack(codes))


def _pyramid(grey: NDArray[np.uint8]) -> list[np.ndarray]:
    # A photograph has a blur of about half a pixel already, and resampling adds a little.
    levels, level = [], cv2.GaussianBlur(grey.astype(np.float32), (0, 0), np.sqrt(SIGMA**2 - 0.25))
    while min(level.shape) > 2 * MARGIN + 1:
        levels.append(level)
        blurred = cv2.GaussianBlur(level, (0, 0), np.sqrt(SIGMA**2 * (RATIO**2 - 1) - 0.17))
        level = cv2.resize(blurred, [round(length / RATIO ** len(levels)) for length in grey.shape[::-1]])
    return levels


def _hessian_determinant(level: np.ndarray) -> np.ndarray:
    xx, yy, xy = (cv2.Sobel(level, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    return abs(xx * yy - xy * xy)


def _places(response: np.ndarray, is_peak: np.ndarray) -> NDArray[np.float32]:
    """The peaks (n, 2), to a fraction of a pixel. Those that stand out most from their neighbourhood are first."""
    y, x = np.divmod(np.flatnonzero(is_peak), is_peak.shape[1])
    peaks = response[y, x]
    order = np.argsort(-peaks / (cv2.blur(response, (31, 31))[y, x] + 0.1 * response.mean()), kind="stable")
    before, after = (np.array([response[y, x + step], response[y + step, x]]) for step in (-1, 1))
    return ((x, y) + (after - before) / (2 * (2 * peaks - before - after) + 1e-6)).T[order].astype(np.float32)


def _described(level: np.ndarray, places: NDArray[np.float32]) -> NDArray[np.uint64]:
    gradients = cv2.merge([cv2.Sobel(level, -1, *orders, ksize=1) for orders in ((1, 0), (0, 1))])
    steps = (_PLACES - 0.5) * PATCH * PITCH
    x, y = places[:, :1] + np.tile(steps, PATCH), places[:, 1:] + np.repeat(steps, PATCH)
    sampled = cv2.remap(gradients, x, y, cv2.INTER_LINEAR).view(np.complex64)[..., 0]
    length = abs(sampled) + 1e-6
    direction, first = sampled * (1 / length), sampled * (1 / np.sqrt(length))
    harmonics = np.stack([first, first * direction, first * direction * direction])
    across, down, harmonic, part = _BITS
    coefficients = np.stack([harmonics.real, harmonics.imag]) @ _TRANSFORM
    return _packed(coefficients[part, harmonic - 1, :, 6 * down + across].T > 0)


def shared_keypoints(a: Keypoints, b: Keypoints) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The places (n, 2) in each of the largest set of matches that agree roughly on scale and position."""
    if not len(a.codes) or not len(b.codes):
        return np.zeros((0, 2), np.float32), np.zeros((0, 2), np.float32)
    low, high = (np.bitwise_count(a.codes[:, word, None] ^ b.codes[:, word].copy()) for word in (0, 1))
    distances = low + high
    nearest, least = distances.argmin(axis=1), distances.min(axis=1)
    mutual = (least == distances.min(axis=0)[nearest]) & (least <= MOST_DISTANCE)
    source, target = a.points[mutual].astype(np.float32), b.points[nearest[mutual]].astype(np.float32)
    zoom = target[:, 2] / source[:, 2]
    start, end = (points[:, 0] + 1j * points[:, 1] for points in (source, target))
    expected, seen = (start - start[:, None]) * zoom[:, None], end - end[:, None]
    agree = (abs(seen - expected) <= 0.25 * abs(expected)) & (abs(np.log(zoom / zoom[:, None])) < 0.35)
    best = agree[agree.sum(axis=1).argmax()] if len(agree) else []
    return source[best, :2], target[best, :2]


def _alignments(a: Keypoints, b: Keypoints) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
    """Their shared keypoints with `a` mirrored or not, and with either as the close-up. The most come first."""
    matches = []
    for sign, ours in ((1, a), (-1, a.mirrored())):
        for source, target in (
            shared_keypoints(ours.coarsest(), b),
            shared_keypoints(b.coarsest(), ours)[::-1],
        ):
            matches.append((source * np.array([sign, 1], np.float32), target))
    return sorted(matches, key=lambda match: -len(match[0]))


def most_shared(a: Keypoints, b: Keypoints) -> int:
    """How many keypoints two pictures share, in their best alignment."""
    return len(_alignments(a, b)[0][0])


def homographies(a: Keypoints, b: Keypoints) -> list[NDArray[np.float64]]:
    """The two likeliest affine maps (3, 3) from `a` to `b`."""
    found = []
    for source, target in _alignments(a, b)[:2]:
        if len(source) >= 6:
            reach = 0.04 * float(np.hypot(*target.std(axis=0))) + 1
            affine = cv2.estimateAffine2D(source, target, ransacReprojThreshold=reach, maxIters=300)[0]
            found += [] if affine is None else [np.vstack([affine, [0, 0, 1]])]
    return found
