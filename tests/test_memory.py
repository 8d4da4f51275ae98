import os
import platform
import subprocess
import sys

import pytest

from pinxit.memory import KEEPING

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")

FAULTS = """
import resource, threading
from pinxit.memory import keep_freed_memory
keep_freed_memory()
def again():
    bytearray(100_000_000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(100_000_000)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
threading.Thread(target=again).start()
"""


def faults(**variables):
    clean = {name: value for name, value in os.environ.items() if name not in KEEPING}
    return int(subprocess.check_output([sys.executable, "-c", FAULTS], env=clean | variables))


def test_a_thread_uses_a_freed_block_again_unless_the_user_has_set_otherwise():
    assert faults() < 10 < faults(MALLOC_MMAP_MAX_="100")
