"""Where the workflow's steps run, and what is remembered of them. These plain forms serve `analyse`."""

import logging
from collections.abc import Callable, Sequence
from traceback import format_exc
from typing import Any, Literal

from lossmodel.findings import InputError

# Which posteriors go in files. With "memory" none does, and they stay with their segment.
type Storing = Literal["memory", "none", "weighted", "all"]


class StepFailed(Exception):
    """A step raised through a fault of ours. `kind` may be shown anywhere; `traceback` may quote data."""

    def __init__(self, kind: str, traceback: str) -> None:
        super().__init__(kind, traceback)
        self.kind, self.traceback = kind, traceback


def attempted[T](step: Callable[..., T], *arguments: object) -> T:
    """Bad input and faults of the machine stop the run, since they must not decide between models."""
    try:
        return step(*arguments)
    except (InputError, MemoryError, OSError, ImportError):
        raise
    except Exception as error:
        raise StepFailed(type(error).__name__, format_exc()) from None


class Held[T]:
    """What a stage made. An executor may keep it out of memory until it is asked for."""

    def __init__(self, load: Callable[[], T]) -> None:
        self.load = load

    @staticmethod
    def of[U](value: U) -> "Held[U]":
        return Held(lambda: value)


class Loaded[T](Sequence[T]):
    """Each value is loaded whenever it is looked at, so a loop holds one at a time."""

    def __init__(self, held: Sequence[Held[T]]) -> None:
        self.held = held

    def __len__(self) -> int:
        return len(self.held)

    def __getitem__(self, place: Any) -> Any:
        return Loaded(self.held[place]) if isinstance(place, slice) else self.held[place].load()


class Executor:
    """Does everything in this process, one thing after another, and writes nothing."""

    storing: Storing = "memory"

    def compute[T](self, step: Callable[..., T], *arguments: object) -> T:
        """A step is a function of its arguments alone, so it may run on another machine."""
        return attempted(step, *arguments)

    def side_by_side[S, T](self, function: Callable[[S], T], items: Sequence[S]) -> list[T]:
        return [function(item) for item in items]

    def stage[T](self, name: str, work: Callable[[], T], *inputs: Held[Any], aside: bool = False) -> Held[T]:
        """A named part of the run, which reads `inputs`. Its value may be set `aside`, out of memory."""
        return Held.of(work())

    def attach(self, files: dict[str, bytes]) -> None:
        """Put files in the run's folder."""

    def progress(self, text: str) -> None:
        pass

    def fault(self, place: str, failure: StepFailed) -> None:
        logging.getLogger(__name__).error("%s\n%s", place, failure.traceback)


class Cache:
    """Remembers nothing."""

    def recall[T](
        self, key: tuple[Any, ...], compute: Callable[[], T], lasting: Callable[[T], bool] = lambda _: True
    ) -> T:
        """`key` is a step and its arguments. A value that is not `lasting` is computed again next time."""
        return compute()
