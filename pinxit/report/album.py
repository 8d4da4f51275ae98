"""The report's pictures. All are asked for first, so that each preview is fetched and decoded once."""

import io
import math
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pinxit.drawing.colours import Pixels
from pinxit.geometry import Box, fit_within, rescale
from pinxit.results import Run
from pinxit.stages.ingest import PREVIEW, PREVIEW_PIXELS
from pinxit.storage.store import concurrently

QUALITIES = (78, 62, 45, 25)
BYTES_A_PIXEL = 0.3  # of the square that a picture may fill, so that busy brushwork cannot swell the page


@dataclass
class Illustration:
    box: Box  # what it shows of the photograph
    longest: int  # pixels, at most
    retouch: Callable[[Pixels], Pixels] | None
    uri: str = ""  # once the album is developed


class Album:
    def __init__(self, run: Run) -> None:
        self._kept, self._photographs = run.kept, run.record.photographs
        self._wanted: dict[str, list[Illustration]] = defaultdict(list)

    def ask(
        self,
        file: str,
        longest: float,
        box: Box | None = None,
        retouch: Callable[[Pixels], Pixels] | None = None,
    ) -> Illustration:
        picture = Illustration(box or self._photographs[file].frame, round(longest), retouch)
        self._wanted[file].append(picture)
        return picture

    def develop(self) -> None:
        concurrently(self._develop, self._wanted)

    def _develop(self, file: str) -> None:
        photograph, pictures = self._photographs[file], self._wanted[file]
        preview = Image.open(io.BytesIO(self._kept.read(photograph.key + PREVIEW)))
        # A JPEG decodes much faster at a half or a quarter of its size, which is enough for a thumbnail.
        finest = max(picture.longest / max(picture.box.size) for picture in pictures)
        enough = min(math.ceil(finest * max(photograph.frame.size)), PREVIEW_PIXELS)
        preview.draft("RGB", fit_within(preview.size, enough))
        whole = Box(0, 0, *preview.size)
        for picture in pictures:
            box = Box(*rescale(np.array([picture.box]), photograph.frame, whole)[0].tolist())
            image = preview.crop((box.left, box.top, box.left + box.width, box.top + box.height))
            image.thumbnail((picture.longest, picture.longest))
            if picture.retouch:
                image = Image.fromarray(picture.retouch(np.asarray(image)))
            picture.uri = _uri(image, BYTES_A_PIXEL * picture.longest**2)


def _uri(image: Image.Image, most_bytes: float) -> str:
    for quality in QUALITIES:
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=quality)
        if jpeg.tell() <= most_bytes:
            break
    return f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"
