"""Names for content, under which the cache keeps what was computed from it."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

LIBRARIES = ("numba", "numpy", "pymc", "pytensor", "scipy")


@cache
def code_digest() -> str:
    """Changes with any line of this package and with any library that computes, released or not."""
    package = Path(__file__).parent.parent
    sources = sorted(package.rglob("*.py"), key=Path.as_posix)
    # As text, so that a checkout with Windows line ends is the same code.
    texts = [source.read_text(encoding="utf-8") for source in sources]
    return hashlib.sha256(repr((texts, [version(name) for name in LIBRARIES])).encode()).hexdigest()


def digest(*values: object) -> str:
    """Equal only for equal values under the same code."""
    total = hashlib.sha256(code_digest().encode())
    for part in _parts(values):
        total.update(b"%d:" % len(part))
        total.update(part)
    return total.hexdigest()


def _parts(value: object) -> Iterator[bytes | memoryview]:
    yield type(value).__name__.encode()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode()
        if value.size and not any(value.strides):  # a term that all claims share
            value = value.flat[:1]
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif isinstance(value, pl.DataFrame):
        yield f"{value.schema} {value.write_csv()}".encode()
    elif isinstance(value, list | tuple):
        yield b"%d" % len(value)
        for item in value:
            yield from _parts(item)
    elif isinstance(value, dict):
        yield from _parts(list(value.items()))
    elif is_dataclass(value):
        yield from _parts([getattr(value, field.name) for field in fields(value)])
    elif value is None or isinstance(value, str | int | float | date | np.generic | BaseModel):
        yield repr(value).encode()
    else:  # its repr may leave out what tells two values apart
        raise TypeError(f"a {type(value).__name__} has no digest")
