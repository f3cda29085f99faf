"""How two runs' configs differ: setting by setting, and in words."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from ruamel.yaml import YAML

from lossmodel.config import Config
from lossmodel.formatting import in_full
from lossmodel.results.changes import Cause, Switch

type Path = tuple[str | int, ...]

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# By the start of a setting's path. Those under None move neither the expected loss nor the 1-in-200 year.
_CAUSES: dict[Cause | None, tuple[str, ...]] = {
    None: ("name", "currency", "schedule", "study", "baselines", "measures"),
    "noise": ("seed",),
    "opinions": ("opinions",),
    "trend": ("claims.trend", "forecast.year"),
    "exposure": ("exposure",),
    "terms": ("forecast.deductible", "forecast.limit", "forecast.profile"),
    "programme": ("programme",),
    "claims": (
        "experience",
        *(f"claims.{key}" for key in ("file", "sheet", "query", "valuation", "control")),
    ),
}
_PLAINLY: dict[Path, str] = {
    ("experience", "from"): "first year",
    ("experience", "to"): "last year",
    ("claims", "trend", "to"): "date of the trend",
    ("select",): "pinned model",
}


@lru_cache(maxsize=4)
def _parsed(config: str) -> dict[str, Any]:
    return YAML(typ="safe", pure=True).load(config)


def stated_threshold(config: str, segment: str) -> float | None:
    """As the config has it, before any trend."""
    settings = _parsed(config)
    own = settings.get("segments", {}).get(segment, {}).get("claims", {})
    return (settings["claims"] | own).get("threshold")


def _parts(node: Any) -> dict[Any, Any] | None:
    if isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        return dict(enumerate(node))
    return node if isinstance(node, dict) else None


def _flat(node: Any, path: Path = ()) -> dict[Path, Any]:
    if (parts := _parts(node)) is None:
        return {path: node}
    return {name: leaf for key, part in parts.items() for name, leaf in _flat(part, (*path, key)).items()}


@cache
def _defaults() -> dict[Path, Any]:
    return _flat(_parsed(Config.model_validate({"claims": {"amount": "amount"}}).as_yaml()))


def _differences(before: Any, after: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each at the highest level at which it starts, so that an added section is one difference."""
    old, new = _parts(before), _parts(after)
    if old and new and path[-1:] != ("opinions",):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif _stated(before, path) != _stated(after, path):
        yield path, before, after


def _stated(node: Any, path: Path) -> dict[Path, Any]:
    """Without defaults, which an earlier version may not have had. No reinstatements is a term of its own."""
    return {
        name: leaf
        for name, leaf in _flat(node, path).items()
        if leaf not in (None, _defaults().get(name)) and (leaf != [] or "reinstatements" in name)
    }


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))


def config_switches(before: str, after: str) -> list[Switch]:
    found = []
    for path, old, new in _differences(_parsed(before), _parsed(after)):
        then, now = _flat(old, path), _flat(new, path)
        for name in then | now:
            sides = [None if (leaf := side.get(name)) is None else str(leaf) for side in (then, now)]
            if sides[0] != sides[1]:
                found.append(Switch(name=_dotted(name), before=sides[0], after=sides[1]))
    return found


def config_changes(before: str, after: str) -> dict[Cause | None, list[str]]:
    """What changed, in words, by the step of the bridge that it belongs to."""
    found: dict[Cause | None, list[str]] = {}
    differences = list(_differences(_parsed(before), _parsed(after)))
    while differences:
        path, old, new = differences.pop(0)
        if path[0] == "segments" and (len(path) < 3 or path[2:] == ("claims",)):
            # A segment's first override is told by what it holds.
            old, new = old or {}, new or {}
            differences[:0] = [((*path, key), old.get(key), new.get(key)) for key in old | new]
            continue
        own, place = (path[2:], f" in {path[1]}") if path[0] == "segments" else (path, "")
        words = _opinions(old or [], new or []) if own == ("opinions",) else [_in_words(own, old, new)]
        found.setdefault(_cause(own, old, new), []).extend(one + place for one in words)
    return found


def _cause(path: Path, old: Any, new: Any) -> Cause | None:
    if path[0] == "models" and "priors" in path:
        return "opinions"
    dotted = _dotted(path) + "."
    return next(
        (cause for cause, keys in _CAUSES.items() if dotted.startswith(tuple(f"{key}." for key in keys))),
        "settings",
    )


def _opinions(old: list[dict], new: list[dict]) -> list[str]:
    def only(side: list[dict], other: list[dict]) -> Counter:
        return Counter((one.get("who"), one["quantity"], one.get("at")) for one in side if one not in other)

    gone, come = only(old, new), only(new, old)
    counts = {
        "added": (come - gone).total(),
        "revised": (come & gone).total(),
        "removed": (gone - come).total(),
    }
    return [
        f"{_NUMBERS[count] if count < len(_NUMBERS) else count} opinion{'s' * (count > 1)} {verb}"
        for verb, count in counts.items()
        if count
    ]


def _in_words(path: Path, old: Any, new: Any) -> str:
    words: list[str] = []
    for key in path[1:] if path[0] in ("claims", "measures") and len(path) > 1 else path:
        if isinstance(key, int):
            words[-1] = f"{words[-1].removesuffix('s')} {key + 1}"
        else:
            words.append(key.replace("_", " "))
    name = _PLAINLY.get(path, " ".join(words))
    if new is None or (not new and _parts(old)):
        return f"{name} removed"
    if isinstance(new, dict | list):
        return f"{name} {'changed' if old else 'added'}"
    if path[-1] == "query":
        return "query changed"
    now = _value(path, new)
    return f"{name} set to {now}" if old is None else f"{name} from {_value(path, old)} to {now}"


def _value(path: Path, value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{100 * value:g}%" if path[-1] in ("rate", "share", "probability") else in_full(value)
