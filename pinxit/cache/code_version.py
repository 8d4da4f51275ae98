"""A hash of the code behind a step, so that changing a constant or a helper leaves nothing stale."""

import ast
import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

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


class _WithoutProse(ast.NodeTransformer):
    """Drops docstrings, and the words of errors. Parsing has dropped the comments and the layout."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()


@cache
def _parsed(module: str) -> tuple[str, list[str]]:
    """A module's syntax tree as text, and the modules of arithmetic that it imports."""
    spec, imported = find_spec(module), []
    tree = ast.parse(Path(spec.origin).read_bytes() if spec and spec.origin else "")
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (parent := node.module or "").startswith(ARITHMETIC):
            is_package = find_spec(parent).submodule_search_locations  # type: ignore[union-attr]
            imported += [f"{parent}.{alias.name}" for alias in node.names] if is_package else [parent]
    return ast.dump(_WithoutProse().visit(tree)), imported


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
