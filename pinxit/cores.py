"""How many cores there are to work with."""

from joblib import cpu_count

THREADS = 8  # steps under way at once, of which most may be waiting for a distant store


def usable_cores() -> int:
    """The cores that this process may use: the host's, limited by its CPU affinity and its container's quota."""
    return cpu_count()
