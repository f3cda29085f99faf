"""Pydantic's validation errors in the config's own words."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lossmodel.config.origin import Keys, Problem
from lossmodel.config.schema import Config
from lossmodel.config.values import suggestion


def explain(error: ValidationError) -> list[Problem]:
    return [
        Problem(tuple(key for key in detail["loc"] if key != "[key]"), _message(detail))
        for detail in error.errors()
    ]


def _message(detail: ErrorDetails) -> str:
    kind, keys, found = detail["type"], detail["loc"], detail["input"]
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        return _unknown_key(keys)
    if kind == "missing":
        return "is required. Add it"
    if kind == "too_short":
        return f"needs at least {detail['ctx']['min_length']} of its entries filled in"
    if kind == "too_long":
        return "takes at most {max_length} entries, found {actual_length}".format_map(detail["ctx"])
    shown = {dict: "a section", list: "a list", type(None): "nothing"}.get(type(found), f"{found!r:.60}")
    if kind in ("model_type", "dict_type"):
        return f"expected `key: value` lines, indented, found {shown}"
    if kind == "list_type":
        return f"expected a list in square brackets, found {shown}"
    hint = ""
    if kind == "literal_error":
        hint = suggestion(str(found), detail["ctx"]["expected"].split("'")[1::2])
    return f"{detail['msg'].replace('Input should be', 'expected')}, found {shown}.{hint}"


def _unknown_key(keys: Keys) -> str:
    key, known = str(keys[-1]), _keys_under(keys[:-1])
    if hint := suggestion(key, known):
        return f"unknown key.{hint}"
    if key.isdigit():
        return "unknown key. Inside { }, a comma ends a value: write 1_000_000, not 1,000,000"
    for home, place in [((), "at the top level"), *(((name,), f"under {name}") for name in _keys_under(()))]:
        if keys[:1] != ("segments",) and key in _keys_under(home):
            return f"unknown key here. It belongs {place}: check the indentation"
    return f"unknown key. Choose from {', '.join(known)}"


def _keys_under(keys: Keys) -> list[str]:
    """The keys of the section at `keys`; none where the user chooses the names."""
    annotation: Any = Config
    for key in keys:
        holder = next(_holders(annotation), None)
        if get_origin(holder) in (list, dict):
            annotation = get_args(holder)[-1]
        else:
            annotation = _fields(holder).get(str(key))
    return list(_fields(next(_holders(annotation), None)))


def _holders(annotation: Any) -> Iterator[Any]:
    """The sections, lists and mappings inside optional and annotated types."""
    if get_origin(annotation) in (list, dict) or _fields(annotation):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _holders(argument)


def _fields(section: Any) -> dict[str, Any]:
    if isinstance(section, type) and issubclass(section, BaseModel):
        return {field.alias or name: field.annotation for name, field in section.model_fields.items()}
    return {}
