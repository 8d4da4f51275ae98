"""How large a photograph is, in pixels and against the size that the catalogue gives."""

import math

from pinxit.catalogue.entries import Entry
from pinxit.geometry import Size
from pinxit.methods.scale import Extent
from pinxit.wording.findings import Finding

SHAPE_TOLERANCE = 1.12  # photographs are often trimmed a little, and sizes rounded


def _densities(entry: Entry, size: Size) -> list[float]:
    return [px / cm for px, cm in zip(size, (entry.width_cm, entry.height_cm), strict=True) if cm]


def _disagree(densities: list[float]) -> bool:
    return bool(densities) and max(densities) / min(densities) > SHAPE_TOLERANCE


def extent_of(entry: Entry, size: Size) -> Extent:
    densities = _densities(entry, size)
    known = densities and not _disagree(densities)
    return Extent(*size, math.prod(densities) ** (1 / len(densities)) if known else None)


def size_findings(entry: Entry, size: Size) -> list[Finding]:
    if not _disagree(_densities(entry, size)):
        return []
    return [Finding("size-mismatch", (entry.file,), {"height": entry.height_cm, "width": entry.width_cm})]
