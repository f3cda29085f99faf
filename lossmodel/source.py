"""Names for this package's source code, so that a cache goes stale only with the code that filled it."""

import hashlib
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
IMPORT = re.compile(r"^ *(?:from (lossmodel[\w.]*) import (\([^)]*\)|.*)|import (lossmodel[\w.]*))", re.M)


@cache
def _text(module: str) -> str | None:
    """As text, so that a checkout with Windows line ends is the same code."""
    stem = ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else None


@cache
def _imports(module: str) -> list[str]:
    named = []
    for origin, names, whole in IMPORT.findall(_text(module) or ""):
        # A name that is imported from a package may be a module too.
        named += [whole or origin, *(f"{origin}.{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    # The top level only lists the public names, which it loads when they are used.
    return [name for name in named if name != "lossmodel" and _text(name) is not None]


def reachable(module: str) -> list[str]:
    """A module, and every module of this package that it imports, however indirectly or late."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    return sorted(found)


@cache
def source_digest(module: str) -> str:
    """Changes with any line that the module's functions can run."""
    return hashlib.sha256("\0".join(_text(name) or "" for name in reachable(module)).encode()).hexdigest()
