"""Fits and segments as JSON and plain arrays in one file, which runs no code when it is read."""

import io
from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import BaseModel

from lossmodel.fitting.fit import Fit
from lossmodel.posterior import Chains, Posterior
from lossmodel.results import FitResult
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture

type Group = dict[str, Any]  # arrays and numbers by name


def packed_fit(fit: Fit) -> bytes:
    groups = {}
    if posterior := fit.posterior:
        chains = vars(posterior.chains) if posterior.chains else {}
        groups = {"draws": _parts(posterior.draws), "point": _parts(posterior.point), "chains": chains}
    return _packed(fit.facts, arrays=fit.arrays, **groups)


def unpacked_fit(content: bytes) -> Fit:
    facts, groups = _unpacked(content, FitResult)
    if not groups["draws"]:
        return Fit(facts)
    families = tuple(FAMILIES[family] for family in facts.families)
    draws, point = (Mixture(families, **groups[name]) for name in ("draws", "point"))
    chains = Chains(**groups["chains"]) if groups["chains"] else None
    return Fit(facts, Posterior(draws, point, None, chains), groups["arrays"])


def _parts(severity: Mixture) -> Group:
    return {name: getattr(severity, name) for name in ("parameters", "weights", "floor", "masses")}


def _packed(facts: BaseModel, **groups: Group) -> bytes:
    arrays = {f"{group}/{name}": part for group, parts in groups.items() for name, part in parts.items()}
    text = np.frombuffer(facts.model_dump_json().encode(), dtype=np.uint8)
    np.savez(file := io.BytesIO(), allow_pickle=False, facts=text, **arrays)
    return file.getvalue()


def _unpacked[T: BaseModel](content: bytes, model: type[T]) -> tuple[T, dict[str, Group]]:
    groups: dict[str, Group] = defaultdict(dict)
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        for group, _, name in (key.partition("/") for key in stored if key != "facts"):
            groups[group][name] = stored[f"{group}/{name}"][()]
        return model.model_validate_json(stored["facts"].tobytes()), groups
