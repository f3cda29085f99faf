"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

SETTINGS: Any = numba.config
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _cache_folder() -> str:
    # numba notices a change only in a cached function's own file, and would keep a stale formula from
    # another. A folder named after all the compiled sources cannot go stale.
    package = Path(__file__).parent.parent
    sources = sorted([*package.glob("families/*.py"), *package.glob("kernels/*.py")])
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return str(Path(SETTINGS.CACHE_DIR or user_cache_path("lossmodel")) / "kernels" / digest)


CACHE_FOLDER = _cache_folder()


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, so fits run side by side in threads."""
    usual, SETTINGS.CACHE_DIR = SETTINGS.CACHE_DIR, CACHE_FOLDER
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    finally:
        SETTINGS.CACHE_DIR = usual


def part[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function. It allocates nothing, so its arrays need no reference counts."""
    return register_jitable(_nrt=False, **OPTIONS)(function)
