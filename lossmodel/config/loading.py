"""A config from a file or a dict, with every error reported at once."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lossmodel.config import limits
from lossmodel.config.conflicts import conflicts
from lossmodel.config.document import Document
from lossmodel.config.encoding import decode
from lossmodel.config.explain import explain
from lossmodel.config.origin import Origin, Problem
from lossmodel.config.schema import Config
from lossmodel.findings import InputError


def load_config(path: str | Path) -> Config:
    """Read a YAML file. Paths in it are relative to its folder."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(limits.MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Name a config file; `lossmodel init` writes one."
        ) from None
    if len(content) > limits.MAX_CONFIG_BYTES:
        raise InputError(
            f"{path}: a config may hold up to {limits.MAX_CONFIG_BYTES // 2**20} MB. "
            "If this is the claims file, `lossmodel init FILE` writes a config for it."
        )
    try:
        document = Document(decode(content), str(path))
    except UnicodeError:
        raise InputError(f"{path}: cannot be read as text. Save it as UTF-8.") from None
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}, line 1: a config is made of `key: value` lines. "
            "If this is the claims file, `lossmodel init FILE` writes a config for it."
        )
    settings = {"name": path.stem.strip(". ")} | document.data
    claims = settings.get("claims")
    if isinstance(claims, dict) and claims.get("file", []) == [] and "database" not in claims:
        document.problems.append(Problem(("claims", "file"), "is required. Add the path of the claims file"))
    return _validate(settings, path.parent, document.origin, document.problems)


def config_from(settings: Mapping[str, Any], folder: str | Path = ".") -> Config:
    """A config from a dict with a config file's keys. With a data frame, leave out `claims.file`."""
    return _validate(dict(settings), Path(folder), Origin(), [])


def _validate(settings: dict[str, Any], folder: Path, origin: Origin, problems: list[Problem]) -> Config:
    try:
        config = Config.model_validate(settings, context={"folder": folder})
    except ValidationError as error:
        invalid = explain(error)
        raise origin.refusal(problems + invalid + _conflicts_in_the_rest(settings, invalid)) from None
    if problems := problems + conflicts(config):
        raise origin.refusal(problems)
    return config.written_at(origin)


def _conflicts_in_the_rest(settings: dict[str, Any], invalid: list[Problem]) -> list[Problem]:
    """Conflicts among the valid settings, so that mending one error does not uncover another."""
    rest = copy.deepcopy(settings)
    removed = set()
    for keys, *_ in invalid:
        if not keys:  # the config as a whole is at fault
            return []
        in_claims = keys[0] == "claims" and len(keys) > 1
        (rest["claims"] if in_claims else rest).pop(str(keys[in_claims]), None)
        removed.add(".".join(map(str, keys[: in_claims + 1])))
    stand_in = {} if "lines" in rest.get("claims", {}) else {"amount": "amount"}
    try:
        config = Config.model_validate(rest | {"claims": stand_in | rest.get("claims", {})})
    except ValidationError:
        return []
    # A conflict that names a removed setting may be no more than its absence.
    return [found for found in conflicts(config) if not any(key in found.message for key in removed)]
