import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pinxit
from pinxit.cache.code_version import code_version

MODULES = "pinxit.methods.windows.cnn", "pinxit.stages.ingest"
ASK = f"from pinxit.cache.code_version import code_version; print(*map(code_version, {MODULES}))"


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("training/stopping.py", "BLOCK_SHARE = 0.1", "BLOCK_SHARE = 0.2", [True, False]),
        ("training/pool_kernels.py", "constexpr(64)", "constexpr(32)", [True, False]),
        ("photographs/decode.py", "BICUBIC", "BILINEAR", [False, True]),
        ("training/stopping.py", "Which patches a network", "The patches that a network", [False, False]),
        ("training/stopping.py", "Give larger photographs", "Bring larger photographs", [False, False]),
        ("storage/s3.py", "import ", "import  ", [False, False]),
    ],
)
def test_a_version_follows_the_arithmetic_behind_it_and_nothing_else(tmp_path, file, old, new, changed):
    shutil.copytree(Path(pinxit.__file__).parent, tmp_path / "pinxit")
    source = tmp_path / "pinxit" / file
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new) + "UNUSED = 1\n" * ("storage" in file))
    after = subprocess.check_output([sys.executable, "-c", ASK], cwd=tmp_path, text=True).split()
    assert [
        version != code_version(module) for version, module in zip(after, MODULES, strict=True)
    ] == changed
