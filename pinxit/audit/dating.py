"""A painter's manner changes, so works of one period cannot judge a work of another."""

from collections.abc import Sequence

from pinxit.catalogue.entries import Entry

LEAST_YEARS = 3  # outside the autograph works' span, or a quarter of it if that is more
LEAST_DATED = 0.5  # of the autograph works, for their span to be known


def autograph_years(entries: Sequence[Entry]) -> tuple[int, int] | None:
    """The first and last of the autograph works' likeliest years."""
    autograph = [entry for entry in entries if entry.role == "autograph"]
    years = [sum(entry.years) // 2 for entry in autograph if entry.years]
    return (min(years), max(years)) if years and len(years) >= LEAST_DATED * len(autograph) else None


def is_out_of_period(years: tuple[int, int], span: tuple[int, int]) -> bool:
    """Whether every year in which a work may have been painted lies well outside a span."""
    return max(span[0] - years[1], years[0] - span[1]) >= max(LEAST_YEARS, (span[1] - span[0]) / 4)
