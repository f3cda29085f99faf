"""The workflow's cache, as values packed into a folder."""

from collections.abc import Callable
from typing import Any

from lossmodel.executor import Cache
from lossmodel.pipeline.cache import CacheFolder
from lossmodel.pipeline.packing import Unpackable, digest, packed, unpacked


class Store(Cache):
    """A value that cannot be packed, like one that the disk does not take, costs only the next run's time."""

    def __init__(self, folder: CacheFolder) -> None:
        self.folder = folder

    def recall[T](
        self, key: tuple[Any, ...], compute: Callable[[], T], lasting: Callable[[T], bool] = lambda _: True
    ) -> T:
        name = self.name(*key)
        if (value := self.get(name)) is None and lasting(value := compute()):
            self.put(name, value)
        return value

    def name(self, step: Callable[..., object], *arguments: object) -> str | None:
        try:
            return digest(step, *arguments)
        except Unpackable as fault:
            self.folder.fault = str(fault)
            return None

    def get(self, name: str | None) -> Any:
        content = name and self.folder.get(name)
        return unpacked(content) if content else None

    def put(self, name: str | None, value: object) -> None:
        try:
            if name:
                self.folder.put(name, packed(value))
        except Unpackable as fault:
            self.folder.fault = str(fault)
