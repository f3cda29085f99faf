"""How kernels are compiled and cached."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

SETTINGS: Any = numba.config
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
ROOT = Path(__file__).parent.parent


def _sources(module: str, found: dict[str, bytes]) -> dict[str, bytes]:
    """The text of a module, and of every module of this package that it imports, however indirectly."""
    stem = ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if module not in found and path.is_file():
        found[module] = path.read_bytes()
        for name in re.findall(rb"^from (lossmodel[\w.]*) import", found[module], re.M):
            _sources(name.decode(), found)
    return found


@cache
def cache_folder(module: str) -> str:
    # numba notices a change only in a cached function's own file, and would keep a stale formula from
    # another. A folder named after all the sources that a kernel can call cannot go stale.
    digest = hashlib.sha256(b"".join(_sources(module, {}).values())).hexdigest()[:16]
    return str(Path(SETTINGS.CACHE_DIR or user_cache_path("lossmodel")) / "kernels" / digest)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, so fits run side by side in threads."""
    usual, SETTINGS.CACHE_DIR = SETTINGS.CACHE_DIR, cache_folder(function.__module__)
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    finally:
        SETTINGS.CACHE_DIR = usual


def part[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function. It allocates nothing, so its arrays need no reference counts."""
    return register_jitable(_nrt=False, **OPTIONS)(function)
