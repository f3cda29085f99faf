"""How kernels are compiled and cached. All that relies on numba's insides is here."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from platformdirs import user_cache_path

from lossmodel.source import source_digest

SETTINGS: Any = numba.config
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class CheckedCache(FunctionCache):
    """One kernel's files, under a checksum. numba would fail on a damaged one, or run it as it is."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        usual, SETTINGS.CACHE_DIR = SETTINGS.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            SETTINGS.CACHE_DIR = usual
        self.folder = Path(self.cache_path)
        if not self.folder.is_relative_to(folder):  # numba chose another, which could go stale
            raise PermissionError(folder)
        self.lock, self.seal = self.folder / "lock", self.folder / "checksum"

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.nb[ic]"))

    def checksum(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self.files())).digest()

    def discard_if_damaged(self) -> None:
        if not self.seal.exists() or self.seal.read_bytes() != self.checksum():
            for path in self.files():
                path.unlink()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError), FileLock(self.lock):
            self.discard_if_damaged()
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError), FileLock(self.lock):  # a full disk costs only the next compilation
            self.discard_if_damaged()
            super().save_overload(sig, data)
            self.seal.write_bytes(self.checksum())


def cache_folder(function: Callable[..., Any]) -> Path:
    # numba notices a change only in a cached function's own file, and would keep a stale formula from
    # another. A folder named after all the sources that a kernel can call cannot go stale.
    home = SETTINGS.CACHE_DIR or os.environ.get("LOSSMODEL_CACHE") or user_cache_path("lossmodel")
    return Path(home, "kernels", source_digest(function.__module__)[:16], function.__name__).absolute()


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, so fits run side by side in threads."""
    compiled: Any = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(OSError, RuntimeError):  # with no folder to write in, each process compiles it
        compiled._cache = CheckedCache(function, cache_folder(function))
    return compiled


def part[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function. It allocates nothing, so its arrays need no reference counts."""
    return register_jitable(_nrt=False, **OPTIONS)(function)
