"""The pairs of pictures that are worth laying over each other.

A pair is proposed by its layouts or by its hashed keypoints, and is then checked by matching keypoints in full.
Each test reads those two pictures alone, so a pair is found whatever else is there, short of a crowd of look-alikes.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinxit.audit.keypoints import COARSE, MOST, Keypoints, shared_keypoints
from pinxit.cores import usable_cores

# `python -m benchmarks.likeness` reports how many unrelated pairs pass.
LEAST_LAYOUT = 0.45
LEAST_VOTES = 4
LEAST_SHARED = 12
# For each picture, or a shared watermark would pair everything.
MOST_PROPOSALS, MOST_PARTNERS = 32, 14
# Locality-sensitive hashing: each table is keyed by 16 of a descriptor's steadiest bits.
TABLES = [
    np.argsort(np.arange(64) / 8 + np.random.RandomState(seed).gumbel(size=64))[:16] for seed in range(4)
]
MOST_DISTANCE = 13  # of the first 64 bits
INDEXED, ASKED = 256, 32  # pictures at a time, which bounds memory
MOST_AT_ONCE = 4  # blocks of those indexed
STOP_WORD = (
    48  # keypoints of those indexed: a key that more share says little, and would take most of the time
)


class Sketch(NamedTuple):
    """What the shortlist reads of a picture."""

    keypoints: Keypoints
    layouts: NDArray[np.float32]  # (2, n): a unit vector, for the picture as it is and mirrored


class Candidate(NamedTuple):
    first: int
    second: int
    shared: int  # keypoints


def shortlist(sketches: Sequence[Sketch], among: Collection[int] | None = None) -> list[Candidate]:
    """Pairs that share enough keypoints, the lower index first. With `among`, only those with one of these."""
    everyone = np.arange(len(sketches))
    new = everyone if among is None else np.array(sorted(among), int)
    old = np.setdiff1d(everyone, new)
    found: dict[tuple[int, int], int] = {}
    for propose, sought_among in ((_by_keypoints, MOST), (_by_layout, 2 * COARSE)):
        proposals = _proposed(propose, sketches, new, everyone, 0) + _proposed(propose, sketches, old, new, 1)
        for i, j, mirrored, _ in proposals:
            ours, theirs = sketches[i].keypoints.coarsest(), sketches[j].keypoints.coarsest(sought_among)
            shared = len(shared_keypoints(ours.mirrored() if mirrored else ours, theirs)[0])
            if shared >= LEAST_SHARED:
                pair = min(i, j), max(i, j)
                found[pair] = max(shared, found.get(pair, 0))
    return [Candidate(*pair, shared) for pair, shared in sorted(found.items())]


def closest_partners(candidates: Iterable[Candidate]) -> list[tuple[int, int]]:
    """The pairs that are among the `MOST_PARTNERS` closest of one of their two pictures."""
    partners, kept = Counter[int](), []
    for first, second, _ in sorted(candidates, key=lambda each: (-each.shared, each)):
        if min(partners[first], partners[second]) < MOST_PARTNERS:
            kept.append((first, second))
        partners.update((first, second))
    return sorted(kept)


def _proposed(
    propose: Callable[[Sequence[Sketch], np.ndarray, np.ndarray], Iterator[np.ndarray]],
    sketches: Sequence[Sketch],
    asked: np.ndarray,
    searched: np.ndarray,
    column: int,
) -> list[list[int]]:
    """Rows (asked, searched, mirrored, strength): the strongest for each picture in `column`."""
    rows = np.zeros((0, 4), int)
    blocks = (
        np.split(searched, range(INDEXED, len(searched), INDEXED)) if len(asked) and len(searched) else []
    )
    with ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)) as pool:
        for found in pool.map(lambda block: [*propose(sketches, asked, block)], blocks):
            rows = np.vstack([rows, *found])
            rows = rows[rows[:, 0] != rows[:, 1]]
            rows = rows[np.lexsort((-rows[:, 3], rows[:, column]))]
            rank = np.arange(len(rows)) - np.searchsorted(rows[:, column], rows[:, column])
            rows = rows[rank < MOST_PROPOSALS]
    return rows.tolist()


def _by_layout(sketches: Sequence[Sketch], asked: np.ndarray, searched: np.ndarray) -> Iterator[np.ndarray]:
    """Proposals of pictures that are alike at a glance."""
    theirs = np.array([sketches[j].layouts[0] for j in searched])
    for some in np.split(asked, range(INDEXED, len(asked), INDEXED)):
        alike = np.array([sketches[i].layouts for i in some]) @ theirs.T
        i, mirrored, j = np.nonzero(alike >= LEAST_LAYOUT)
        yield np.column_stack([some[i], searched[j], mirrored, (1000 * alike[i, mirrored, j]).astype(int)])


def _by_keypoints(
    sketches: Sequence[Sketch], asked: np.ndarray, searched: np.ndarray
) -> Iterator[np.ndarray]:
    """Proposals of pictures in which several coarse keypoints of another are found, in one arrangement."""
    theirs, their_owner = _joined([sketches[j].keypoints for j in searched])
    tables = []
    for words in _words(theirs):
        order = np.argsort(words, kind="stable")
        sizes = np.bincount(words, minlength=2**16)
        order = order[sizes[words[order]] <= STOP_WORD]
        tables.append((order, theirs.codes[order, 0], np.where(sizes <= STOP_WORD, sizes, 0)))
    for some in np.split(asked, range(ASKED, len(asked), ASKED)):
        coarse = [sketches[i].keypoints.coarsest() for i in some]
        ours, our_owner = _joined([view for each in coarse for view in (each, each.mirrored())])
        matches = []
        for words, (order, codes, sizes) in zip(_words(ours), tables, strict=True):
            ends = np.cumsum(counts := sizes[words])
            slots = np.arange(counts.sum()) + np.repeat(np.cumsum(sizes)[words] - ends, counts)
            near = np.flatnonzero(
                np.bitwise_count(np.repeat(ours.codes[:, 0], counts) ^ codes[slots]) <= MOST_DISTANCE
            )
            matches.append(np.searchsorted(ends, near, "right") * len(their_owner) + order[slots[near]])
        distinct = np.unique_counts(np.concatenate(matches)).values  # sorts, which is quicker than hashing
        source, target = np.divmod(distinct, max(len(their_owner), 1))
        pairs, votes = _votes(
            ours.points[source], theirs.points[target], our_owner[source] * INDEXED + their_owner[target]
        )
        view, j = np.divmod(pairs, INDEXED)
        yield np.column_stack([some[view // 2], searched[j], view % 2, votes])


def _joined(pictures: Sequence[Keypoints]) -> tuple[Keypoints, NDArray[np.int64]]:
    """All their keypoints, and the picture of each."""
    owner = np.repeat(np.arange(len(pictures)), [len(each.codes) for each in pictures])
    return Keypoints(*map(np.concatenate, zip(*pictures, strict=True))), owner


@cache
def _key_bits() -> NDArray[np.uint64]:
    """(8, 256): what each value of each of a code's first bytes adds to its four keys, which lie side by side."""
    codes = np.arange(256, dtype=np.uint64) << np.arange(0, 64, 8, dtype=np.uint64)[:, None]
    bits = np.unpackbits(codes.view(np.uint8), bitorder="little").reshape(-1, 64)
    return np.packbits(bits[:, np.concatenate(TABLES)].ravel()).view(np.uint64).reshape(8, 256)


def _words(keypoints: Keypoints) -> NDArray[np.uint16]:
    """(tables, keypoints): each keypoint's key in each table."""
    octets = keypoints.codes[:, :1].copy().view(np.uint8).T
    keys = np.bitwise_or.reduce([*map(np.take, _key_bits(), octets)])
    return keys.view(np.uint16).reshape(-1, len(TABLES)).T.copy()


def _votes(source: np.ndarray, target: np.ndarray, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Hough transform of matches: the pairs of pictures in which enough agree on scale and shift, and how many."""
    source, target = source.astype(np.float32), target.astype(np.float32)
    zoom = target[:, 2] / source[:, 2]
    shift = (target[:, :2] - source[:, :2] * zoom[:, None]) / np.sqrt(zoom)[:, None]
    pose = np.column_stack([np.log2(zoom) + 1 / 6, shift / 80])
    # Two grids, so that a pose on the edge of one's bin is whole in the other.
    bins = [
        np.floor(pose + offset).astype(int) % 16 @ [256, 16, 1] + 4096 * grid
        for grid, offset in enumerate((0, 0.5))
    ]
    ballots, counts = np.unique(pair * 8192 + bins, return_counts=True)
    order = np.flatnonzero(counts >= LEAST_VOTES)
    order = order[np.argsort(-counts[order], kind="stable")]
    pairs, best = np.unique(ballots[order] // 8192, return_index=True)
    return pairs, counts[order][best]
