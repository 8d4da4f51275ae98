"""Loaded by every process that a test starts with this folder on its path: the toy method, and mishaps."""

import os
import re
import signal
from itertools import count

from pinxit.methods.registry import METHODS

METHODS["toy"] = "toy_method:Toy"

if mishap := os.environ.get("SIGNAL_AT"):  # such as "SIGKILL 3 fit/.*json": before the third such write
    from pinxit.storage.folder import Folder

    name, nth, pattern = mishap.split()
    write, writes = Folder.write, count(1)

    def write_or_signal(self, key, data, flush=True):
        if re.fullmatch(pattern, key) and next(writes) == int(nth):
            os.killpg(0, signal.Signals[name])
        return write(self, key, data, flush)

    Folder.write = write_or_signal

if os.environ.get("BLUR_PHOTOGRAPHS"):  # no source file changes, so no cache key does
    import cv2

    from pinxit.photographs import decode

    sharp = decode.decode
    decode.decode = lambda *arguments, **options: cv2.GaussianBlur(sharp(*arguments, **options), (0, 0), 2)
