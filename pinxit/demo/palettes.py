"""Times of day and of year. All the hands mix from the same ones."""

from typing import NamedTuple


class Palette(NamedTuple):
    name: str
    zenith: str
    horizon: str
    cloud: str
    hills: str
    shade: str  # of foliage
    leaf: str  # in the light
    roof: str
    fields: tuple[str, ...]


# fmt: off
PALETTES = (
    Palette("summer noon", "#4a7fb8", "#cfe0df", "#f6f1e1", "#5c7fa0", "#1f3f30", "#7fa047", "#b5512f",
            ("#dcb444", "#8ba548", "#e6c96a", "#5f8a44", "#c9963a")),
    Palette("sunset", "#565e96", "#f4b868", "#f2a683", "#6c5680", "#2a2c30", "#80773a", "#a2432e",
            ("#b7803a", "#6f6d36", "#d19a48", "#8a5632", "#55603a")),
    Palette("spring morning", "#7fabcf", "#f0e8d2", "#f8efe8", "#8493b8", "#33583f", "#b0c46c", "#c0674a",
            ("#9dbb62", "#c8cf7c", "#6f9f5a", "#b79a72", "#e0d068")),
    Palette("autumn", "#5f93a8", "#ecdcb4", "#f3e8cf", "#757696", "#6a3420", "#e6a238", "#7c4638",
            ("#b98b40", "#8d8a42", "#a55f30", "#d2ae5c", "#6d6e3a")),
    Palette("before rain", "#46566c", "#d4d0b4", "#c9cbc4", "#465f6c", "#182e28", "#628448", "#a5553a",
            ("#78954c", "#bfb058", "#4c7044", "#97a050", "#7c6840")),
    Palette("winter", "#7c93b4", "#efd9c2", "#f1e6de", "#7a82a6", "#3a3c48", "#99897c", "#8d4c3e",
            ("#e6e6e6", "#bfcadd", "#eee4d6", "#a8b4cc", "#d6d2d4")),
    Palette("southern light", "#3a8ca6", "#dbe6c4", "#f5f0d6", "#7a72a8", "#22423a", "#8fa562", "#cf6c36",
            ("#d79a4c", "#8a74b0", "#e3c070", "#8e9c50", "#bf6a3c")),
    Palette("dusk", "#263a74", "#b4c4a8", "#8fa8c6", "#34467a", "#122428", "#42705c", "#7c4a44",
            ("#4f7460", "#8c9258", "#38586a", "#a39654", "#456650")),
)
# fmt: on
