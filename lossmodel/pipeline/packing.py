"""Fits and segments as JSON and plain arrays in one file, which runs no code when it is read."""

import io
from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import BaseModel

from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import RiskMeasures
from lossmodel.aggregate.totals import Year
from lossmodel.config.measures import Layer
from lossmodel.fitting.fit import Fit
from lossmodel.portfolio.money import Segment
from lossmodel.portfolio.prices import Outlook
from lossmodel.results import FitResult, SegmentResult
from lossmodel.severity.base import Severity
from lossmodel.severity.families import FAMILIES

type Group = dict[str, Any]  # arrays and numbers by name


class _SegmentFacts(BaseModel):
    result: SegmentResult
    layers: list[Layer]  # of the year


def packed_fit(fit: Fit) -> bytes:
    return _packed(fit.facts, arrays=fit.arrays, severity=_parts(fit.severity), plug_in=_parts(fit.plug_in))


def unpacked_fit(content: bytes) -> Fit:
    facts, groups = _unpacked(content, FitResult)
    severity, plug_in = (
        _severity(facts, groups[name]) if groups[name] else None for name in ("severity", "plug_in")
    )
    return Fit(facts, severity, plug_in, groups["arrays"])


def packed_segment(segment: Segment) -> bytes:
    groups, layers = {}, []
    if outlook := segment.outlook:
        groups = {
            "severity": _parts(outlook.severity),
            "counts": vars(outlook.counts) if outlook.counts else {},
        }
        if year := outlook.year:
            layers = list(year.layer_costs)
            groups["year"] = {"cost": year.cost, "layer_costs": list(year.layer_costs.values())}
            groups["tails"] = {name: part for name, part in vars(year.tails).items() if name != "curves"}
    return _packed(_SegmentFacts(result=segment.result, layers=layers), **groups)


def unpacked_segment(content: bytes) -> Segment:
    facts, groups = _unpacked(content, _SegmentFacts)
    result, year = facts.result, None
    if not groups["severity"]:
        return Segment(result)
    severity = _severity(result.fit(), groups["severity"])
    counts = Counts(**groups["counts"]) if groups["counts"] else None
    if counts and (parts := groups["tails"]):
        tails = RiskMeasures(
            **parts | {"levels": parts["levels"].tolist()}, curves=result.money.annual[0].exceedance
        )
        layer_costs = dict(zip(facts.layers, groups["year"]["layer_costs"], strict=True))
        year = Year(severity, counts, groups["year"]["cost"], layer_costs, tails, result.largest or 0.0)
    return Segment(result, Outlook(severity, counts, year))


def _parts(severity: Severity | None) -> Group:
    names = ("parameters", "weights", "floor", "masses", "probabilities")
    return {name: part for name in names if (part := getattr(severity, name, None)) is not None}


def _severity(fit: FitResult, parts: Group) -> Severity:
    return Severity(tuple(FAMILIES[family] for family in fit.families), **parts)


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
