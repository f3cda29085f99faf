"""YAML text to plain data, with the line of every key."""

import re
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from lossmodel.config import limits
from lossmodel.config.origin import Keys, Origin, Problem

_MONEY_KEYS = {"threshold", "deductible", "limit", "limits", "attachment"}
_LABEL_KEYS = {"name", "exclude", "keep", "drop", "negate", "sheet", "open"}


class Document:
    """`data` holds the values, `origin` their lines, and `problems` what YAML alone would let pass."""

    def __init__(self, text: str, file: str) -> None:
        self.origin = Origin(file)
        self.problems: list[Problem] = []
        self._values = 0
        try:
            root = YAML(typ="safe", pure=True).compose(text)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            message = (
                f"not valid YAML: {error.problem or error.context}. Check this line and the one above: "
                "indent with spaces, and put single quotes around text that holds \\ : # * or %"
            )
            raise self.origin.refusal([Problem((), message, mark.line + 1)]) from None
        except (YAMLError, RecursionError, ValueError, AssertionError):
            raise self.origin.refusal([Problem((), "not a YAML file. `lossmodel init` writes one")]) from None
        self.data = {} if root is None else self._value(root, (), 0)
        self.origin.lines[()] = 1

    def _value(self, node: Node, keys: Keys, depth: int) -> Any:
        self._values += 1
        if self._values > limits.MAX_CONFIG_VALUES or depth > limits.MAX_CONFIG_DEPTH:
            message = (
                f"holds more than {limits.MAX_CONFIG_VALUES:,} values or {limits.MAX_CONFIG_DEPTH} levels "
                "once its aliases are expanded. Remove aliases that repeat other aliases"
            )
            raise self.origin.refusal([Problem((), message, node.start_mark.line + 1)])
        if isinstance(node, MappingNode):
            return self._mapping(node, keys, depth + 1)
        if isinstance(node, SequenceNode):
            return self._sequence(node, keys, depth + 1)
        if _MONEY_KEYS & set(keys[-2:]) and re.fullmatch(r"[1-9]\d{0,2}\.\d00", node.value):
            decimal, grouped = float(node.value), node.value.replace(".", "")
            self.problems.append(Problem(keys, f"{node.value} is ambiguous. Write {decimal:g} or {grouped}"))
        return _scalar(node, label=not _LABEL_KEYS.isdisjoint(keys))

    def _mapping(self, node: MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                self.problems.append(Problem(keys, "a key must be plain text. Put it in quotes", line))
            elif str(key.tag).endswith(":merge"):
                for part in value.value if isinstance(value, SequenceNode) else [value]:
                    if isinstance(shared := self._value(part, keys, depth), dict):
                        merged = shared | merged
                    else:
                        self.problems.append(Problem(keys, "<< must point at a section", line))
            elif key.value in own:
                first = self.origin.line((*keys, key.value))
                message = f"is given twice, here and on line {first}. Remove one"
                self.problems.append(Problem((*keys, key.value), message, line))
            else:
                self.origin.lines[(*map(str, keys), key.value)] = line
                own[key.value] = self._value(value, (*keys, key.value), depth)
        return merged | own

    def _sequence(self, node: SequenceNode, keys: Keys, depth: int) -> list[Any]:
        # YAML reads [250,000] as two numbers.
        for left, right in pairwise(node.value):
            touching = right.start_mark.index == left.end_mark.index + 1
            if touching and re.fullmatch(r"\d{1,3},\d{3}", pair := f"{left.value!s:.9},{right.value!s:.9}"):
                message = f"{pair} is ambiguous. Write {pair.replace(',', '_')} or {pair.replace(',', ', ')}"
                if right.value.startswith("0") or (keys[-1:] == ("limits",) and int(left.value) < 100):
                    self.problems.append(Problem(keys, message))
                    break
        for index, item in enumerate(node.value):
            self.origin.lines[(*map(str, keys), str(index))] = item.start_mark.line + 1
        return [self._value(item, (*keys, index), depth) for index, item in enumerate(node.value)]


def _scalar(node: Node, label: bool) -> Any:
    """A number only where that loses nothing: ids and labels such as 007, 1.10 or 12E3 keep their spelling.

    The schema reads such text as a number wherever it expects one.
    """
    kind, text = str(node.tag).rpartition(":")[2], node.value
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "int" and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if kind == "float" and re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    if kind == "float" and not label and re.fullmatch(r"-?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+", text):
        return float(text)
    return text
