"""Where each setting was written, so that a message can point at it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lossmodel.findings import InputError

type Keys = tuple[str | int, ...]


class Problem(NamedTuple):
    keys: Keys
    message: str
    line: int | None = None  # where the keys alone do not tell, as for a key given twice


@dataclass(frozen=True)
class Origin:
    """Two configs with the same settings are equal wherever they came from, so nothing here is compared."""

    file: str = field(default="config", compare=False)
    lines: dict[tuple[str, ...], int] = field(default_factory=dict, compare=False)

    def line(self, keys: Keys) -> int | None:
        """The line of a setting, or of the nearest section around it that was written."""
        path = tuple(map(str, keys))
        return next((self.lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.lines), None)

    def refusal(self, problems: Iterable[Problem]) -> InputError:
        located = dict.fromkeys((line or self.line(keys) or 0, keys, text) for keys, text, line in problems)
        messages = []
        for line, keys, text in sorted(located, key=lambda problem: problem[0]):
            place = f"{self.file}, line {line}" if line else self.file
            setting = ".".join(map(str, keys))
            sentence = text if text.endswith((".", "?")) else f"{text}."
            messages.append(": ".join(filter(None, [place, setting, sentence])))
        return InputError("\n".join(messages))
