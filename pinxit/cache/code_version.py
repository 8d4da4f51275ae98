"""A hash of the code behind a step, so that changing a constant or a helper leaves nothing stale."""

import ast
import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Those whose arithmetic reaches a score.
LIBRARIES = (
    *("imagecodecs", "numpy", "opencv-python-headless", "pillow", "pillow-heif", "pyvips-binary"),
    *("scikit-learn", "scipy", "tifffile", "timm", "torch"),
)
# The rest of pinxit moves data about. What an earlier stage did reaches a step through that stage's keys.
ARITHMETIC = tuple(
    f"pinxit.{name}"
    for name in ("audit", "drawing", "evidence", "geometry", "methods", "photographs", "training")
)


@cache
def library_versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # supplied by the system under another name
            found[name] = "unknown"
    return found


def _without_prose(statements: list[Any], imports: list[ast.ImportFrom]) -> list[Any]:
    """Without docstrings and the words of errors; parsing has dropped the comments. Imports met are listed."""
    kept = []
    for node in statements:
        if isinstance(node, ast.ImportFrom):
            imports.append(node)
        for block in vars(node).keys() & {"body", "orelse", "finalbody", "handlers", "cases"}:
            setattr(node, block, _without_prose(getattr(node, block), imports))
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            kept.append(ast.Raise() if isinstance(node, ast.Raise) else node)
    return kept


@cache
def _parsed(module: str) -> tuple[str, list[str]]:
    """A module's syntax tree as text, and the modules of arithmetic that it imports."""
    spec, imports, imported = find_spec(module), list[ast.ImportFrom](), []
    tree = ast.parse(Path(spec.origin).read_bytes() if spec and spec.origin else "")
    tree.body = _without_prose(tree.body, imports)
    for node in imports:
        if (parent := node.module or "").startswith(ARITHMETIC):
            is_package = find_spec(parent).submodule_search_locations  # type: ignore[union-attr]
            imported += [f"{parent}.{alias.name}" for alias in node.names] if is_package else [parent]
    return ast.dump(tree), imported


@cache
def code_version(*modules: str) -> str:
    """A hash of these modules, of the arithmetic that they import, and of the libraries' versions."""
    reached, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in reached:
            reached.add(module)
            waiting += _parsed(module)[1]
    trees = [_parsed(module)[0] for module in sorted(reached)]
    return hashlib.sha256(repr((trees, library_versions())).encode()).hexdigest()
