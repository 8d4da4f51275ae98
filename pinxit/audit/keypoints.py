"""Keypoints are SIFT points. Those that two pictures share say where one lies in the other.

They are described upright, since paintings hang so: that tells more of them apart, and still bears a tilt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

MOST = 700  # in one picture
SEARCHED, FEWEST = 400_000, 200  # a large collection is searched by the strongest of each picture
# A descriptor is 4 × 4 cells of 8 directions, so that of the mirror image is the same numbers in this order.
MIRRORED = np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


class Keypoints(NamedTuple):
    points: NDArray[np.float32]  # (n, 3): x and y from the centre of the picture, and size, in pixels
    looks: NDArray[np.uint8]  # (n, 64): descriptors, two numbers to a byte

    def vectors(self) -> NDArray[np.float32]:
        return _unpack(self.looks)


def find_keypoints(grey: NDArray[np.uint8], paint: NDArray[np.bool_]) -> Keypoints:
    """The strongest keypoints that lie well within the paint, strongest first."""
    sift = cv2.SIFT.create(2 * MOST, contrastThreshold=0.01)
    room = cv2.distanceTransform(paint.view(np.uint8), cv2.DIST_L2, 3)
    found = {(*point.pt, point.size): point for point in sift.detect(grey, paint.view(np.uint8))}
    clear = [point for (x, y, size), point in sorted(found.items()) if room[int(y), int(x)] > 2 * size]
    # Large ones are favoured: they are those that a copy, or a smaller photograph, has too.
    kept = sorted(clear, key=lambda point: -point.response * point.size)[:MOST]
    if not kept:
        return Keypoints(np.zeros((0, 3), np.float32), np.zeros((0, 64), np.uint8))
    for point in kept:
        point.angle = 0
    described, looks = sift.compute(grey, kept)
    roots = np.sqrt(looks / (looks.sum(axis=1, keepdims=True) + 1))
    levels = np.rint(roots * 60).clip(0, 15).astype(np.uint8)
    points = np.array([(*point.pt, point.size) for point in described], np.float32)
    points[:, :2] -= (np.array(grey.shape[::-1]) - 1) / 2
    return Keypoints(points, levels[:, :64] << 4 | levels[:, 64:])


def _unpack(looks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Unit vectors (n, 128)."""
    levels = np.hstack([looks >> 4, looks & 15]).astype(np.float32)
    return levels / (np.sqrt(np.einsum("ij,ij->i", levels, levels))[:, None] + 1e-6)


def homographies(a: Keypoints, b: Keypoints) -> list[NDArray[np.float64]]:
    """Affine maps (3, 3) from `a` to `b` that their keypoints suggest, as they are and mirrored."""
    if min(len(a.points), len(b.points)) < 4:
        return []
    found, ours, theirs = [], a.vectors(), b.vectors()
    for sign, vectors in ((1, ours), (-1, ours[:, MIRRORED])):
        alike = vectors @ theirs.T
        best = alike.argmax(axis=1)
        mutual = np.flatnonzero(alike[np.arange(len(best)), best] == alike.max(axis=0)[best])
        source, target = a.points[mutual], b.points[best[mutual]]
        agreed = _agreeing(source * np.array([sign, 1, 1], np.float32), target)
        if agreed.sum() >= 6:
            source, target = source[agreed, :2], target[agreed, :2]
            affine = cv2.estimateAffine2D(source, target, ransacReprojThreshold=5, maxIters=300)[0]
            if affine is not None:
                found.append(np.vstack([affine, [0, 0, 1]]))
    return found


def _agreeing(source: NDArray[np.float32], target: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The largest set of matches that agree roughly with one of them on scale and place."""
    zoom = target[:, 2] / source[:, 2]
    start, end = (points[:, 0] + 1j * points[:, 1] for points in (source, target))
    expected, seen = (start - start[:, None]) * zoom[:, None], end - end[:, None]
    agree = (abs(seen - expected) <= 0.25 * abs(expected)) & (abs(np.log(zoom / zoom[:, None])) < 0.35)
    return agree[agree.sum(axis=1).argmax()]


def shared_keypoints(pictures: Sequence[Keypoints]) -> NDArray[np.float32]:
    """For every two pictures (n, n), the weight of keypoints that look alike and agree on a homography."""
    votes = np.zeros((len(pictures), len(pictures)), np.float32)
    each = max(FEWEST, SEARCHED // len(pictures))
    pictures = [Keypoints(points[:each], looks[:each]) for points, looks in pictures]
    owner = np.repeat(np.arange(len(pictures)), [len(picture.points) for picture in pictures])
    if len(owner) < 2:
        return votes
    points = np.concatenate([picture.points for picture in pictures])
    ours, theirs, mirrored = _nearest(np.concatenate([picture.looks for picture in pictures]), owner)
    source, target = points[ours], points[theirs]
    source[mirrored, 0] *= -1
    zoom = target[:, 2] / source[:, 2]
    shift = (target[:, :2] - source[:, :2] * zoom[:, None]) / np.sqrt(zoom)[:, None]
    pair = owner[ours] * len(pictures) + owner[theirs]
    for offset in (0, 0.5):  # two grids, so that a homography on the edge of one's bin is whole in the other
        bins = np.floor(np.column_stack([np.log2(zoom) / 0.8, shift / 80]) + offset).astype(int) % 16
        ballots, counts = np.unique((pair * 2 + mirrored) * 4096 + bins @ [256, 16, 1], return_counts=True)
        np.maximum.at(votes.ravel(), ballots // 8192, counts.astype(np.float32))
    return votes + votes.T


def _nearest(looks: NDArray[np.uint8], owner: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each keypoint, its nearest in another picture, and whether that is mirrored. Sought cell by cell."""
    centres = _unpack(looks[:: int(np.sqrt(len(looks)))])
    centres += centres[:, MIRRORED]  # so that a keypoint and its mirror image fall in one cell
    sample = _unpack(looks[:: max(1, len(looks) // (20 * len(centres)))])
    for _ in range(3):
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
        np.add.at(centres, (sample @ centres.T).argmax(axis=1), sample + sample[:, MIRRORED])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
    chunks = np.array_split(looks, len(looks) // 4096 + 1)
    cell = np.concatenate([(_unpack(chunk) @ centres.T).argmax(axis=1) for chunk in chunks])

    found = []
    for crowd in np.split(np.argsort(cell, kind="stable"), np.cumsum(np.bincount(cell))[:-1]):
        for members in np.array_split(crowd, len(crowd) // 4096 + 1) if len(crowd) else ():
            vectors, own = _unpack(looks[members]), owner[members] == owner[members, None]
            for mirrored, asked in ((False, vectors), (True, vectors[:, MIRRORED])):
                alike = asked @ vectors.T
                alike[own] = 0
                nearest = members[alike.argmax(axis=1)]
                found.append(np.stack([members, nearest, np.full(len(members), mirrored)]))
    ours, theirs, flipped = np.hstack(found)
    return ours, theirs, flipped.astype(bool)
