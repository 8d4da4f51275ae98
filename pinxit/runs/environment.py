"""The software and the machine that made a run, in enough detail to set them up again."""

import hashlib
import json
import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pinxit.cache.code_version import library_versions

REQUIREMENTS = "requirements.txt"
PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Environment:
    """Each is empty where it is not known."""

    system: str = ""
    processor: str = ""
    commit: str = ""  # of pinxit, if it was installed from git or is run from a clone
    source: str = ""  # the SHA-256 of its library's code


def versions() -> dict[str, str]:
    """The versions of pinxit, of Python, and of the libraries whose arithmetic reaches a score."""
    own = distribution("pinxit").version
    return {"pinxit": own, "python": platform.python_version(), **library_versions()}


@cache
def environment() -> Environment:
    """This process's system, processor and code."""
    return Environment(platform.platform(), _processor(), _commit(), _source())


@cache
def requirements() -> bytes:
    """A requirements file for pip that pins every installed package that pinxit needs, directly or not."""
    pins, met, waiting = {}, set(), [("pinxit", "")]
    while waiting:
        if (wanted := waiting.pop()) in met:
            continue
        met.add(wanted)
        name, extra = wanted
        with suppress(PackageNotFoundError):  # supplied by the system under another name
            pins[name], needs = _installed(name)
            for needed in (Requirement(each) for each in needs if extra or "extra ==" not in each):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    waiting += [(canonicalize_name(needed.name), each) for each in ("", *needed.extras)]
    lines = [f"# For Python {platform.python_version()} on {platform.platform()}"]
    if build := pins.get("torch", "").partition("+")[2]:  # such as cpu, which PyPI does not have
        lines.append(f"--extra-index-url https://download.pytorch.org/whl/{build}")
    lines += [f"{name}=={pins[name]}" for name in sorted(pins) if name != "pinxit"]
    return "\n".join([*lines, ""]).encode()


@cache
def _installed(name: str) -> tuple[str, list[str]]:
    """A package's version, and what it requires."""
    metadata = distribution(name).metadata
    return metadata["Version"], metadata.get_all("Requires-Dist", [])


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _commit() -> str:
    if (PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            asked = ["git", "-C", str(PACKAGE), "rev-parse", "HEAD"]
            return subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip()
    origin = json.loads(distribution("pinxit").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "")


def _source() -> str:
    """Without the parts that a clone keeps outside the package, so that it is the same once installed."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*")):
        if name.endswith((".py", ".toml", ".json")) and not name.startswith(
            ("deployments/", "flows/", "tasks/")
        ):
            digest.update(f"{name}\n{(PACKAGE / name).read_text('utf-8')}".encode())
    return digest.hexdigest()
