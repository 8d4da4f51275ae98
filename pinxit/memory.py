"""Keeping freed memory for the next array.

glibc hands each large block back to the kernel, which must then clear it again page by page. That takes nearly half
of a training step on a CPU. Its other habit, a heap for each thread, holds memory that no other thread can use.
"""

import ctypes
import os
import platform

# glibc's variables, which a process reads as it starts, and their numbers in mallopt(3).
KEEPING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
NUMBERS = -4, -8, -1


def keep_freed_memory() -> None:
    """For this process, which should have started no thread, and those that it starts. A user's own values stand."""
    if platform.libc_ver()[0] == "glibc":
        for (variable, value), number in zip(KEEPING.items(), NUMBERS, strict=True):
            if variable not in os.environ:
                os.environ[variable] = value
                ctypes.CDLL(None).mallopt(number, int(value))
