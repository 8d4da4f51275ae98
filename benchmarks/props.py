"""Frames, colour bars, rulers and walls, drawn at random. Pictures are float32 RGB, from 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator

GILT, BLACK, WHITE = (190, 150, 70), (22, 20, 19), (232, 230, 224)
FINISHES = [GILT, GILT, GILT, (140, 105, 50), (95, 58, 32), (55, 34, 22), (185, 145, 100), (165, 165, 160)]
FINISHES += [BLACK, BLACK, WHITE]
LINERS = [WHITE, (215, 203, 175), (170, 160, 140), GILT, BLACK, (90, 25, 30)]
GROUNDS = [(0, 0, 0), (18, 18, 20), (55, 55, 55), (125, 125, 125), (205, 205, 205), WHITE, (255, 255, 255)]
WALLS = [WHITE, (205, 195, 170), (175, 175, 172), (120, 35, 40), (55, 85, 70), (70, 90, 120), (50, 50, 55)]
INKS = [(30, 40, 140), (0, 160, 220), (0, 150, 70), (250, 230, 0), (225, 30, 35), (225, 0, 130), WHITE, BLACK]


def tint(colours: list, rng: Generator, spread: float = 0.06) -> np.ndarray:
    """One of the colours, a little altered."""
    gain = rng.normal(1, spread) * rng.normal(1, spread / 3, 3)
    return (colours[rng.integers(len(colours))] * gain).clip(0, 255).astype(np.float32)


def mottle(height: int, width: int, grain: tuple[float, float], rng: Generator) -> np.ndarray:
    """Smooth noise (height, width) of about unit variance, whose blots measure `grain`, down and across."""
    coarse = (int(height / max(grain[0], 1)) + 2, int(width / max(grain[1], 1)) + 2)
    noise = rng.standard_normal(coarse, np.float32)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def _ornament(width: int, length: int, rng: Generator) -> np.ndarray:
    """The light and shade (width, length) of beads, flutes, a repeated leaf or free carving."""
    across, along = np.mgrid[:width, :length].astype(np.float32)
    period, kind = max(3, round(width * rng.uniform(0.4, 2))), rng.integers(4)
    if kind == 0:
        return np.sin(2 * np.pi * along / period) * np.sin(np.pi * (across + 0.5) / width)
    if kind == 1:
        return np.sin(2 * np.pi * (along + across * rng.choice([0, 1])) / period)
    grain = (max(1.5, width * rng.uniform(0.08, 0.4)),) * 2
    if kind == 2:
        return np.tile(mottle(width, period, grain, rng), length // period + 1)[:, :length]
    return mottle(width, length, grain, rng)


def _moulding(width: int, length: int, colour: np.ndarray, light: np.ndarray, rng: Generator) -> np.ndarray:
    """Four lengths (4, width, length, 3) of one moulding, each as its side of the frame is lit."""
    across = (np.arange(width, dtype=np.float32)[:, None] + 0.5) / width
    ridges = np.sin(2 * np.pi * (across * rng.choice([0.5, 1, 1, 2, 3]) + rng.random()))
    slope = [0 * across, 0 * across + 1, ridges, ridges][rng.integers(4)] * rng.uniform(0.1, 0.5)
    shade = 1 + slope * light[:, None, None] + np.zeros(length, np.float32)
    if rng.random() < 0.35:
        shade += _ornament(width, length, rng) * rng.uniform(0.08, 0.45)
    if rng.random() < 0.5:  # wood grain, or wear
        grain = (2, length / 8) if rng.random() < 0.5 else (width * rng.uniform(0.3, 3),) * 2
        shade += mottle(4 * width, length, grain, rng).reshape(shade.shape) * rng.uniform(0.02, 0.12)
    if width > 3 and rng.random() < 0.4:  # a groove or a highlight
        shade[:, : rng.integers(1, 2 + width // 8)] *= rng.choice([0.35, 0.6, 1.4])
    return shade[..., None] * colour + (shade[..., None] - 1).clip(0) * rng.uniform(0, 80)


def frame(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """The picture in the middle of a mitred frame, perhaps with a liner or a mount."""
    height, width = pixels.shape[:2]
    side, finish = np.sqrt(height * width), tint(FINISHES, rng, 0.12)
    total = side * (rng.uniform(0.012, 0.04) if rng.random() < 0.25 else rng.uniform(0.04, 0.2))
    shares = rng.dirichlet(np.full(rng.integers(1, 3 if total < 0.04 * side else 7), 2))
    bands = [
        (total * share, tint(FINISHES, rng) if rng.random() < 0.2 else finish * rng.uniform(0.6, 1.2))
        for share in shares
    ]
    light = np.float32([1, 0.5, -0.7, -0.3] if rng.random() < 0.5 else [1, 1, 1, 1])
    liner = round(side * rng.choice([rng.uniform(0.008, 0.04), rng.uniform(0.04, 0.16)])) * (
        rng.random() < 0.35
    )
    widths = [max(2, round(band)) for band, _ in bands]
    reach = liner + sum(widths)
    length = max(height, width) + 2 * reach
    sticks = [np.broadcast_to(tint(LINERS, rng), (4, liner, length, 3))]
    sticks += [_moulding(w, length, colour, light, rng) for w, (_, colour) in zip(widths, bands, strict=True)]
    gains = 1 + rng.uniform(0, 0.2) * light * (rng.random() < 0.6)
    profile = np.concatenate(sticks, axis=1, dtype=np.float32) * np.float32(gains)[:, None, None, None]

    y, x = np.ogrid[-reach : height + reach, -reach : width + reach]
    beyond = np.array(np.broadcast_arrays(-1 - y, -1 - x, y - height, x - width), np.int16)
    which, depth = beyond.argmax(axis=0), beyond.max(axis=0)
    framed = profile[which, depth.clip(0), np.where(which % 2, y, x) + reach]
    if rng.random() < 0.2:  # carved corners
        down, across = (
            abs(abs(y - height / 2) - (height + reach) / 2),
            abs(abs(x - width / 2) - (width + reach) / 2),
        )
        corner = np.hypot(down, across) < reach * rng.uniform(0.5, 1.3)
        carving = 1 + 0.35 * mottle(*depth.shape, (reach / 8, reach / 8), rng)
        framed[corner & (depth >= liner)] = carving[corner & (depth >= liner), None] * finish
    if rng.random() < 0.5:
        framed += rng.standard_normal((*depth.shape, 1), np.float32) * rng.uniform(1, 12)
    framed[reach:-reach, reach:-reach] = pixels * _rebate_shadow(height, width, rng)
    return framed.clip(0, 255)


def round_frame(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """The oval that fits the picture, in a frame of even width, on a wall."""
    height, width = pixels.shape[:2]
    depth, room = (
        round(np.sqrt(height * width) * rng.uniform(*each)) for each in ((0.05, 0.16), (0.02, 0.2))
    )
    reach, finish, light = depth + room, tint(FINISHES, rng, 0.12), np.ones(4, np.float32)
    hung = cv2.copyMakeBorder(pixels, *[reach] * 4, cv2.BORDER_REPLICATE)
    y, x = (2 * (np.arange(-reach, side + reach) + 0.5) / side - 1 for side in (height, width))
    y = y[:, None]
    away = cv2.distanceTransform((np.hypot(x, y) > 1).view(np.uint8), cv2.DIST_L2, 0).astype(int)
    widths = np.maximum(np.rint(depth * rng.dirichlet(np.full(rng.integers(1, 5), 2))).astype(int), 2)
    profile = np.concatenate(
        [_moulding(w, 1500, finish * rng.uniform(0.6, 1.2), light, rng)[0] for w in widths]
    )
    along = ((np.arctan2(y, x) / np.pi + 1) * 749).astype(int)
    hung[away > 0] = profile[(away - 1).clip(0, len(profile) - 1), along][away > 0]
    return np.where(away[..., None] > len(profile), wall(*away.shape, rng), hung).clip(0, 255)


def _rebate_shadow(height: int, width: int, rng: Generator) -> np.ndarray:
    """The light (height, width, 1) that reaches the paint past the frame's lip."""
    light = np.ones((height, width, 1), np.float32)
    if rng.random() < 0.5:
        reach, depth = np.sqrt(height * width) * rng.uniform(0.003, 0.015), rng.uniform(0.2, 0.6)
        for turn in [(0,), (0, 1), (0, 3), (0, 1, 2, 3)][rng.integers(4)]:
            view = np.rot90(light, turn)
            view *= 1 - depth * np.exp(-((np.arange(len(view)) / reach) ** 2))[:, None, None]
    return light


def lettered(card: np.ndarray, rng: Generator, lines: int = 1) -> np.ndarray:
    """The card, with lines of print that contrast with it."""
    printed, pitch = np.ascontiguousarray(card.clip(0, 255), np.uint8), len(card) / (lines + 0.5)
    ink = (20, 20, 20) if card.mean() > 110 else (235, 235, 235)
    for line in range(1, lines + 1):
        text = "".join(rng.choice(list("ABEKMRSaeinorst 0123456789  "), rng.integers(8, 40)))
        place = (round(pitch / 2), round(line * pitch))
        cv2.putText(
            printed, text, place, cv2.FONT_HERSHEY_SIMPLEX, max(pitch / 45, 0.15), ink, 1, cv2.LINE_AA
        )
    return printed.astype(np.float32)


def bar(depth: int, length: int, rng: Generator) -> np.ndarray:
    """A colour bar, a grey scale, both, a ruler or a caption (depth, length, 3)."""
    card = np.full((depth, length, 3), tint([BLACK, BLACK, WHITE, (128, 128, 128)], rng))
    kind = rng.choice(["colours", "greys", "both", "ruler", "caption"], p=[0.35, 0.15, 0.25, 0.18, 0.07])
    if kind == "caption":
        return lettered(card, rng, rng.integers(1, 3))
    if kind == "ruler":
        card[:] = tint([WHITE, WHITE, (235, 205, 60), (200, 165, 110), BLACK], rng)
        ink, step = 240 * (card.mean() < 110), max(3, round(length / rng.uniform(20, 120)))
        if rng.random() < 0.35:  # a scale of black and white blocks
            card[: rng.choice([depth // 2, depth]), np.arange(length) // (4 * step) % 2 == 0] = ink
            return card
        card[depth // 2 :] = lettered(card[depth // 2 :], rng)
        card[: depth // 4, ::step] = card[: depth // 2, :: 5 * step] = ink
        return card[:: rng.choice([1, -1])]
    count = rng.integers(6, 25)
    greys = np.linspace(250, 10, count)[:: rng.choice([1, -1]), None] * np.ones(3)
    inks = (
        np.resize(rng.permutation(INKS), (count, 3))
        if rng.random() < 0.5
        else rng.uniform(10, 245, (count, 3))
    )
    rows = {
        "colours": [[inks], [inks, inks / 2 + 125]][rng.integers(2)],
        "greys": [greys],
        "both": [inks, greys],
    }
    patches = np.array(rows[kind][:: rng.choice([1, -1])], np.float32)
    heading, gap = (
        depth // 3 * (rng.random() < 0.3),
        round(depth * rng.uniform(0.03, 0.12)) * (rng.random() < 0.5),
    )
    if heading:
        card[:heading] = lettered(card[:heading], rng)
    (row, down), (column, along) = (
        np.divmod(np.arange(size), size / cells)
        for size, cells in ((depth - heading, len(patches)), (length, count))
    )
    on_patch = (down >= gap)[:, None] & (along >= gap)
    card[heading:][on_patch] = patches[row.astype(int)][:, column.astype(int)][on_patch]
    return card[:: rng.choice([1, -1])]


def wall(height: int, width: int, rng: Generator) -> np.ndarray:
    """Paint, plaster, cloth, damask, boards or bricks."""
    shade, kind, side = np.ones((height, width), np.float32), rng.integers(10), np.sqrt(height * width)
    if kind in (0, 1):
        shade += mottle(height, width, (side * rng.uniform(0.002, 0.05),) * 2, rng) * rng.uniform(0.01, 0.08)
    elif kind == 2:
        repeat = round(side * rng.uniform(0.08, 0.2))
        motif = mottle(repeat, repeat, (repeat / 6, repeat / 6), rng) > 0
        shade += np.tile(motif, (height // repeat + 1, width // repeat + 1))[:height, :width] * rng.uniform(
            0.05, 0.2
        )
    elif kind == 3:
        pitch = round(side * rng.uniform(0.05, 0.2))
        shade += 0.04 * mottle(height, width, (side / 4, 3), rng)
        shade[:, ::pitch] *= 0.7
        shade[:: rng.choice([pitch // 2, height])] *= 0.7
    return shade[..., None] * tint([*WALLS, WHITE, WALLS[1], WALLS[2]], rng, 0.1)
