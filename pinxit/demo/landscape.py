"""Invents a landscape: its smooth colours and the run of its forms, before any hand has touched it."""

from copy import deepcopy
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from pinxit.demo.noise import Field, noise
from pinxit.demo.palettes import PALETTES
from pinxit.geometry import Size

WALL = "#ead9b8"
SUBJECTS = ("A river", "A country road", "A lake", "Fields", "A stream")


def rgb(colour: str) -> Field:
    return np.array(ImageColor.getrgb(colour), np.float32)


def mix(first: Field, second: Field, share: ArrayLike) -> Field:
    return first + (second - first) * np.clip(share, 0, 1).astype(np.float32)[..., None]


class Landscape:
    """`sketch` is (height, width, 3) from 0 to 255. `grain` is the angle at which each form runs."""

    def __init__(self, seed: int, size: Size) -> None:
        self.random = random = np.random.default_rng(seed)
        self.palette = PALETTES[seed % len(PALETTES)]
        self.subject = SUBJECTS[seed % len(SUBJECTS)]
        self.width, self.height = size
        self.unit = float(np.sqrt(self.width * self.height))
        self.y, self.x = np.indices(size[::-1], np.float32)
        self.horizon = int(self.height * random.uniform(0.42, 0.66))
        self.light = int(random.choice([-1, 1]))  # from the left or from the right
        self.grain = 0.3 * noise(random, size[::-1], self.unit / 6)
        self.way = np.zeros(size[::-1], bool)  # water or road, where nothing stands
        low = (self.y[:, :1] / (self.horizon + 1)) ** 1.3
        sky = mix(rgb(self.palette.zenith), rgb(self.palette.horizon), low)
        self.sketch: np.ndarray = sky.repeat(self.width, axis=1)
        self._clouds()
        self._hills()
        self._fields()
        if self.subject != "Fields":
            self._way()
        self._far_things()
        if self.subject != "A country road":
            self._reflect()
        self._near_things()
        self._loosen()

    def copied(self) -> Self:
        """The same design as a copyist lays it in, with every form a few pixels astray."""
        copy = deepcopy(self)
        x, y = (axis + 1.5 * copy._noise(0.04) + 2 * copy._noise(0.15) for axis in (self.x, self.y))
        copy.sketch = cv2.remap(self.sketch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return copy

    def _noise(self, across: float, down: float = 0) -> Field:
        return noise(self.random, (self.height, self.width), self.unit * across, self.unit * down)

    def _cover(self, colour: Field, where: ArrayLike) -> None:
        share = np.clip(where, 0, 1).astype(np.float32)
        self.sketch = cv2.blendLinear(np.full_like(self.sketch, colour), self.sketch, share, 1 - share)

    def _clouds(self) -> None:
        palette, random = self.palette, self.random
        flat = random.uniform(0.3, 0.6)
        billows = self._noise(0.3, 0.3 * flat)
        cloud = billows + 0.4 * self._noise(0.1, 0.12 * flat) + 0.2 * self._noise(0.04, 0.03)
        cloud -= random.uniform(-0.1, 0.6)
        step = max(1, round(self.unit * 0.025))
        above = np.vstack([cloud[:step], cloud])[: self.height]
        self._cover(rgb(palette.cloud), cloud * 1.7)
        belly = mix(rgb(palette.cloud), rgb(palette.hills), 0.55)
        self._cover(belly, np.clip(cloud * 1.7, 0, 1) * np.clip(above - cloud + 0.1, 0, 0.8))

    def _hills(self) -> None:
        palette, random = self.palette, self.random
        tallest = random.uniform(0.08, 0.26) * self.unit
        colours = (
            mix(rgb(palette.hills), rgb(palette.horizon), 0.22),
            rgb(palette.hills) * 0.88,
            mix(rgb(palette.hills), rgb(palette.fields[1]), 0.5) * 0.9,
        )
        for colour, rise in zip(colours, (tallest, tallest * 0.55, tallest * 0.25), strict=True):
            line = np.sum(
                [noise(random, (1, self.width), self.unit * s)[0] * s for s in (0.35, 0.12, 0.04)], 0
            )
            crest = (self.horizon - rise * (0.65 + 1.1 * line)).astype(np.float32)
            below = self.y - crest
            self._cover(colour, below)
            self._cover(rgb(palette.horizon), (below > 0) * (0.08 * self._noise(0.06, 0.04) + 0.06))
            self.grain = np.where(below > 0, 0.7 * np.arctan(np.diff(crest, append=crest[-1])), self.grain)

    def _fields(self) -> None:
        palette, random, top = self.palette, self.random, self.horizon
        depth = (self.y[top:] - top) / (self.height - top)
        roll = self._noise(0.45, 0.6)[top:]
        strip = np.floor(random.uniform(4, 7) * np.sqrt(depth) * (1 + 0.13 * roll) + 20).astype(int)
        sideways = (self.x[top:] - self.width * random.uniform(0.1, 0.9)) / self.unit / (depth + 0.25)
        plot = (strip * 7 + np.floor(sideways * 0.9 + strip * 0.37).astype(int)) % 64
        crops = np.array([rgb(colour) for colour in palette.fields])[random.integers(0, 5, 64)]
        shadows = (
            1.02
            + 0.05 * self._noise(0.2, 0.05)[top:]
            + 0.03 * self._noise(0.03, 0.015)[top:]
            - 0.2 * depth**3
        )
        land = crops.take(plot, axis=0) * shadows[..., None]
        self.sketch[top:] = mix(land, rgb(palette.horizon), 0.3 * (1 - depth[:, :1]) ** 4)
        self.grain[top:] = random.normal(0, 0.2, 64)[plot] * depth + 0.12 * roll

    def _way(self) -> None:
        """A river or a road that winds towards the viewer, or a lake that lies across the view."""
        random = self.random
        depth = np.clip((self.y[:, :1] - self.horizon) / (self.height - self.horizon), 0, 1)
        if self.subject == "A lake":
            shore = self._noise(0.25, 0.1) * 0.06
            inside = (depth > 0.12 + shore * 0.3) & (depth < random.uniform(0.6, 0.85) + shore * 1.5)
        else:
            swing = np.sin(np.sqrt(depth) * random.uniform(4, 8) + random.uniform(0, 6))
            middle = self.width * (random.uniform(0.3, 0.7) + swing * (0.06 + 0.16 * depth))
            half = self.unit * (0.02 + depth * (0.42 if self.subject == "A river" else 0.17))
            inside = (np.abs(self.x - middle) < half * (1 + 0.1 * self._noise(0.1, 0.02))) & (depth > 0.02)
        verge = cv2.dilate(inside.astype(np.float32), np.ones((7, 7), np.uint8))
        self._cover(rgb(self.palette.shade), verge * 0.4)
        self._cover(mix(rgb("#d2a870"), rgb(self.palette.horizon), 0.3), inside)
        self._cover(rgb(self.palette.hills), inside * 0.25 * self._noise(0.1, 0.02))
        self.way = inside

    def _reflect(self) -> None:
        rows = slice(self.horizon, None)
        bank = self.horizon + 0.1 * (self.height - self.horizon)
        ripple = self._noise(0.08, 0.008)[rows]
        source = np.clip(bank - 1.3 * (self.y[rows] - bank) + ripple, 0, bank)
        mirror = cv2.remap(
            self.sketch, self.x[rows] + 3 * ripple, source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )
        blurred: np.ndarray = cv2.blur(mirror, (3, 7))
        wet = self.way[rows]
        self.sketch[rows][wet] = mix(blurred, rgb(self.palette.zenith), 0.28 + 0.1 * ripple)[wet]
        self.grain[rows][wet] = 0

    def _on_land(self, x: float, y: float) -> bool:
        reach = round(self.unit * 0.03) + 1
        return not self.way[
            min(int(y), self.height - 1), max(int(x) - reach, 0) : max(int(x) + reach, 0)
        ].any()

    def _far_things(self) -> None:
        """Copses and a hamlet, near the horizon."""
        random, ground = self.random, self.height - self.horizon
        for centre in random.uniform(0, self.width, random.integers(3, 6)):
            for x in random.normal(centre, self.unit * 0.06, 5):
                tall = self.unit * random.uniform(0.035, 0.07)
                self._tree(x, self.horizon + ground * random.uniform(0.02, 0.06), tall, 0.6, haze=0.35)
        centre = random.uniform(0.15, 0.85) * self.width
        for index, depth in enumerate(np.sort(random.uniform(0.05, 0.13, random.integers(2, 7)))):
            x, y = random.normal(centre, self.unit * 0.1), self.horizon + ground * depth
            if self._on_land(x, y):
                self._house(x, y, self.unit * random.uniform(0.05, 0.08), tower=index == 0)

    def _near_things(self) -> None:
        """A row of poplars, a farm and a broad tree or two, from the back forwards."""
        random, ground = self.random, self.height - self.horizon
        side = random.choice([-1, 1])
        start, end = 0.5 + side * random.uniform(0, 0.2), 0.5 + side * random.uniform(0.3, 0.47)
        nearest = random.uniform(0.3, 0.95 if self.subject == "A lake" else 0.7)
        things = [
            (0.1 + (nearest - 0.1) * t**1.4, start + (end - start) * t, "poplar")
            for t in np.linspace(0, 1, random.integers(3, 8))
        ]
        things += [
            (random.uniform(0.15, 0.7), 0.5 - side * random.uniform(0.2, 0.5), "oak")
            for _ in range(random.integers(0, 3))
        ]
        things += [
            (random.uniform(0.25, 0.5), random.uniform(0.1, 0.9), "farm")
            for _ in range(random.integers(0, 3))
        ]
        things += [
            (random.uniform(0.3, 1.05), random.uniform(0, 1), "bush") for _ in range(random.integers(2, 7))
        ]
        for depth, across, kind in sorted(things):
            x, y = across * self.width, self.horizon + ground * depth
            scale = self.unit * (0.2 + 0.6 * depth) * random.uniform(0.85, 1.15)
            if not self._on_land(x, y):
                continue
            if kind == "farm":
                self._house(x, y, scale * 0.3, tower=False)
            else:
                tall, spread = {"poplar": (1.0, 0.11), "oak": (0.72, 0.42), "bush": (0.13, 0.9)}[kind]
                self._tree(x, y, scale * tall, spread, haze=0.25 * (1 - depth) ** 2)

    def _loosen(self) -> None:
        """No line drawn by hand is straight or sharp, and no mixed colour is even."""
        x, y = (axis + 0.7 * self._noise(0.012) + self._noise(0.05) for axis in (self.x, self.y))
        shaken = cv2.remap(self.sketch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        warmth = self._noise(0.1, 0.06)[..., None] * np.array([4, 1.5, -3], np.float32)
        self.sketch = cv2.GaussianBlur(shaken, (3, 3), 0.7) * 0.94 + rgb("#0e0a02") + warmth

    def _window(self, x: float, y: float, across: float, down: float) -> tuple[slice, slice]:
        return np.s_[
            max(int(y - down), 0) : max(int(y + down) + 1, 0),
            max(int(x - across), 0) : max(int(x + across) + 1, 0),
        ]

    def _shadow(self, x: float, y: float, length: float) -> None:
        x -= self.light * length * 0.6
        window = self._window(x, y, length, length / 5)
        distance = np.hypot(self.x[window] - x, (self.y[window] - y) * 6) / length
        self.sketch[window] = mix(
            self.sketch[window], self.sketch[window] * rgb("#8c9cb8") / 255, 2 - 2 * distance
        )

    def _tree(self, x: float, y: float, tall: float, spread: float, haze: float) -> None:
        """`spread` is the crown's half-width over the tree's height. The crown is many clumps of leaves."""
        random, palette = self.random, self.palette
        shade, leaf = (mix(rgb(colour), rgb(palette.hills), haze) for colour in (palette.shade, palette.leaf))
        trunk = 0.0 if spread > 0.5 else 0.1 + spread * 0.4
        half, wide, lean = tall * (1 - trunk) / 2, tall * spread, random.normal(0.02, 0.03)
        self._shadow(x, y, wide * 1.2 + tall * 0.1)
        if trunk:
            stem = np.array([(-0.02, 0), (lean * 0.6 - 0.008, -0.6), (lean * 0.6 + 0.008, -0.6), (0.02, 0)])
            self._polygon(stem * tall + (x, y), mix(shade, rgb("#4a3324"), 0.6))
        # Leaves gather on boughs, each with its own light and shade.
        boughs = 4 + int(tall / 12)
        up = np.linspace(-0.78, 0.85, boughs)
        out = random.uniform(-0.8, 0.8, boughs) * np.sqrt(1 - up**2) * (1 - 0.3 * up)
        bough = random.permutation(boughs).repeat(26)
        dx, dy = random.normal(0, 1, (2, len(bough))).clip(-1.8, 1.8)
        out, up = out[bough] + dx * 0.19 * (1 - 0.4 * up[bough] ** 2), up[bough] + dy * 0.08
        lit = 0.36 + (0.28 * out + 0.1 * dx) * self.light + 0.14 * up + 0.16 * dy
        colours = mix(shade, leaf, lit + random.normal(0, 0.08, len(bough)))
        radii = min(wide, half) * random.uniform(0.07, 0.2, len(bough))
        rises = tall * trunk + half * (1 + up)
        centres = np.rint([x + out * wide + lean * rises, y - rises]).astype(int).T
        halves = np.ceil([radii * 1.2, radii * 0.85 * half / wide]).astype(int).T
        runs = -np.pi / 2 - 0.4 * out * up if spread < 0.2 else 0.35 * dx + 0.3 * out
        for centre, axes, colour, run in zip(
            *(a.tolist() for a in (centres, halves, colours, runs)), strict=True
        ):
            cv2.ellipse(self.sketch, centre, axes, 0, 0, 360, colour, -1)
            cv2.ellipse(self.grain, centre, axes, 0, 0, 360, run, -1)

    def _house(self, x: float, y: float, wide: float, tower: bool) -> None:
        wall, roof = mix(rgb(WALL), rgb(self.palette.horizon), 0.35), rgb(self.palette.roof)
        dim, dark = mix(wall, rgb(self.palette.hills), 0.6) * 0.85, rgb(self.palette.shade)
        eaves = self.random.uniform(0.34, 0.5)
        ridge = eaves + 0.3
        faces = [
            ([(-0.5, 0), (0.15, 0), (0.15, eaves), (-0.5, eaves)], dim),
            ([(0.15, 0), (0.6, 0), (0.6, eaves), (0.37, ridge), (0.15, eaves)], wall),
            ([(-0.57, eaves - 0.03), (0.15, eaves - 0.03), (0.37, ridge), (-0.33, ridge)], roof),
            *(
                ([(u, v), (u + 0.08, v), (u + 0.08, 0.25), (u, 0.25)], dark)
                for u, v in [(-0.36, 0.13), (-0.1, 0), (0.33, 0.13)]
            ),
        ]
        if tower:
            faces[:0] = [
                ([(-0.75, 0), (-0.42, 0), (-0.42, 1.1), (-0.75, 1.1)], wall),
                ([(-0.79, 1.1), (-0.38, 1.1), (-0.58, 1.8)], mix(roof, dark, 0.6)),
            ]
        self._shadow(x, y, wide * 0.8)
        for corners, colour in faces:
            self._polygon(np.array(corners) * (wide * self.light, -wide) + (x, y), colour)

    def _polygon(self, corners: Field, colour: Field) -> None:
        cv2.fillConvexPoly(self.sketch, np.rint(corners).astype(np.int32), colour.tolist())
