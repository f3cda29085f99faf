"""Values as JSON and plain arrays: for the cache, and for the digests that name its entries.

A value is made of numbers, text, dates, arrays, containers and instances of this package's classes. An
instance is restored field by field, so reading calls no constructor, nor any function that the file names.
"""

import hashlib
import io
import json
from collections.abc import Callable
from datetime import date, datetime
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel
from pydantic_core import to_json

from lossmodel.severity.families import FAMILIES
from lossmodel.severity.families.family import Family
from lossmodel.source import source_digest

LIBRARIES = ("arviz-stats", "numba", "numpy", "pymc", "pytensor", "scipy")
# These change no figure: a place that moves with other segments' claims, a timing, and a memo.
INCIDENTAL = {("Claims", "row"), ("ClaimSummary", "seconds"), ("Job", "searches")}
PLAIN = {type(None), bool, int, float, str}
FROM_TEXT: dict[str, Callable[[Any], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "path": Path,
    "family": FAMILIES.__getitem__,
}
CONTAINERS: dict[str, Callable[[Any], object]] = {
    kind.__name__: kind for kind in (tuple, set, frozenset, dict)
} | {"range": lambda ends: range(*ends)}


class Unpackable(TypeError):
    pass


class _Writer:
    """Turns a value into a tree for JSON, in which `{kind: content}` stands for what JSON lacks."""

    def __init__(self, *, whole: bool) -> None:
        self.whole = whole  # otherwise without what is incidental
        self.buffers: list[Any] = []
        self.size = 0
        self.modules: set[str] = set()
        self.nodes: dict[int, tuple[int, object]] = {}  # by id, each one's number in the order of writing

    def each(self, values: Any) -> list[Any]:
        return [value if type(value) in PLAIN else self.tree(value) for value in values]

    def tree(self, value: Any) -> Any:
        kind = type(value)
        if kind in PLAIN:
            return value
        if kind is list:
            return self.each(value)
        if not self.whole:
            return self.node(value)
        if id(value) in self.nodes:  # what two fields share is written once, and comes back shared
            return {"same": self.nodes[id(value)][0]}
        node = self.node(value)
        self.nodes[id(value)] = len(self.nodes), value
        return node

    def node(self, value: Any) -> dict[str, Any]:
        kind = type(value)
        if kind is Family:
            return {"family": value.name}
        if kind.__module__.startswith("lossmodel."):
            self.modules.add(kind.__module__)
            return {f"{kind.__module__}:{kind.__qualname__}": self.state(value)}
        if kind is tuple:
            return {"tuple": self.each(value)}
        if isinstance(value, dict):
            return {"dict": [self.each(pair) for pair in value.items()]}
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return {"scalar" if isinstance(value, np.generic) else "array": self.array(np.asarray(value))}
        if kind in (set, frozenset):
            return {kind.__name__: self.each(sorted(value, key=repr))}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if kind is bytes:
            return {"bytes": self.array(np.frombuffer(value, np.uint8))}
        if kind is pl.DataFrame:
            content = value.rechunk().write_ipc(None, compat_level=pl.CompatLevel.oldest()).getbuffer()
            return {"frame": self.array(np.frombuffer(content, np.uint8))}
        if kind in (date, datetime):
            return {kind.__name__: value.isoformat()}
        if isinstance(value, Path):
            return {"path": str(value)}
        raise Unpackable(f"a {kind.__name__} cannot be cached")

    def array(self, array: np.ndarray) -> list[Any]:
        # Along an axis that is broadcast, as for a term that all claims share, one entry is enough.
        kept = array[(*(slice(None if step or array.size < 2 else 1) for step in array.strides), ...)]
        start, self.size = self.size, self.size + kept.nbytes
        self.buffers.append(np.ascontiguousarray(kept).reshape(-1).view(np.uint8).data)
        return [array.dtype.str, array.shape, kept.shape, start]

    def state(self, value: Any) -> list[Any]:
        kind: Any = type(value)
        if isinstance(value, Enum):
            return [value.name]
        if isinstance(value, tuple):
            return self.each(value)
        if isinstance(value, BaseModel):
            unset = [name for name in _fields(kind) if name not in value.model_fields_set]
            return [unset, *self.each([getattr(value, name) for name in _fields(kind)])]
        names = [
            name
            for name in (vars(value) if hasattr(value, "__dict__") else kind.__slots__)
            if not _derived(kind, name) and (self.whole or (kind.__name__, name) not in INCIDENTAL)
        ]
        return [names, *self.each([getattr(value, name) for name in names])]


@cache
def _fields(kind: Any) -> list[str]:
    return list(kind.model_fields)


@cache
def _derived(kind: Any, name: str) -> bool:
    return isinstance(getattr(kind, name, None), cached_property)


@cache
def _class(name: str) -> type:
    module, _, path = name.partition(":")
    found: Any = import_module(module) if module.startswith("lossmodel.") else None
    for step in path.split("."):
        found = getattr(found, step, None)
    if not isinstance(found, type) or found.__module__ != module:
        raise ValueError(f"{name} is not a class of this package")
    return found


def _instance(kind: Any, state: list[Any]) -> object:
    if issubclass(kind, Enum):
        return kind[state[0]]
    if issubclass(kind, tuple):
        return tuple.__new__(kind, state)
    listed, *values = state
    instance: Any = object.__new__(kind)
    if isinstance(instance, BaseModel):
        named = dict(zip(_fields(kind), values, strict=True))
        private = {
            name: one.get_default(call_default_factory=True)
            for name, one in instance.__private_attributes__.items()
        }
        given = named.keys() - listed
        instance.__setstate__(
            {"__dict__": named, "__pydantic_fields_set__": given, "__pydantic_private__": private or None}
        )
    else:
        for name, value in zip(listed, values, strict=True):
            object.__setattr__(instance, name, value)
    return instance


def packed(value: object) -> bytes:
    """One line of JSON, and then the bytes of its arrays."""
    writer = _Writer(whole=True)
    return b"".join([to_json(writer.tree(value)), b"\n", *writer.buffers])


def unpacked(content: bytes) -> Any:
    end, nodes = content.index(b"\n"), list[object]()

    def numbered(node: dict[str, Any]) -> object:
        ((kind, state),) = node.items()
        if kind == "same":
            return nodes[state]
        nodes.append(restored(kind, state))
        return nodes[-1]

    def restored(kind: str, state: Any) -> object:
        if ":" in kind:
            return _instance(_class(kind), state)
        if read := CONTAINERS.get(kind) or FROM_TEXT.get(kind):
            return read(state)
        dtype, shape, kept, start = state
        array = np.frombuffer(content, dtype, int(np.prod(kept)), end + 1 + start).reshape(kept)
        if kind == "array":
            return array.copy() if kept == shape else np.broadcast_to(array.copy(), shape)
        if kind == "frame":
            return pl.read_ipc(io.BytesIO(array.data))
        return array.tobytes() if kind == "bytes" else array[()]

    return json.loads(content[:end], object_hook=numbered)


@cache
def code_digest(module: str) -> str:
    """Changes with any line that the module can run, released or not, and with any library that computes."""
    return hashlib.sha256(repr((source_digest(module), _versions())).encode()).hexdigest()


@cache
def _versions() -> list[str]:
    return [version(name) for name in LIBRARIES]


def digest(step: Callable[..., object], *arguments: object) -> str:
    """Equal only where the same code would run on equal values."""
    writer = _Writer(whole=False)
    total = hashlib.sha256(to_json([step.__module__, step.__qualname__, writer.each(arguments)]))
    for module in sorted({step.__module__, __name__, *writer.modules}):
        total.update(code_digest(module).encode())
    for buffer in writer.buffers:
        total.update(buffer)
    return total.hexdigest()
