"""This run against the last good one."""

import math
from typing import Any

from ruamel.yaml import YAML

from lossmodel.report.headline import Line, lines
from lossmodel.report.reading import Reading
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import Absent, counted, figure_name, listed, period, three_figures, with_terms
from lossmodel.results import Results
from lossmodel.results.changes import Changes, Move, Switch

NOISE = 3.0  # standard errors; at two, one of a report's twenty figures would cry wolf on every rerun


def with_changes(results: Results, previous: Results | None) -> Results:
    if previous is None:
        return results.model_copy(update={"changes": None})
    earlier = {_identity(line): line for line in lines(previous)}
    moves = [move for line in lines(results) for move in _moves(line, earlier.get(_identity(line)))]
    changes = Changes(
        since=previous.run.created,
        claims_before=previous.claims.used,
        data_changed=sorted(previous.run.sources.values()) != sorted(results.run.sources.values()),
        config=_switches(_settings(previous), _settings(results)),
        versions=_switches(previous.run.versions, results.run.versions),
        models=_switches(_models(previous), _models(results)),
        moves=moves,
    )
    return results.model_copy(update={"changes": changes})


def _identity(line: Line) -> tuple[bool, str]:
    return line.segment is None, line.name  # a segment may be named like a total


def _moves(line: Line, earlier: Line | None) -> list[Move]:
    before = {(one.key, one.terms): one for one in earlier.figures.values()} if earlier else {}
    return [_move(line, then, now) for now in line.distinct if (then := before.get((now.key, now.terms)))]


def _move(line: Line, then: Reading, now: Reading) -> Move:
    old, new = then.estimate, now.estimate
    noise = (
        None
        if old.mc_error is None or new.mc_error is None
        else NOISE * math.hypot(old.mc_error, new.mc_error)
    )
    beyond: bool | None
    if old.value is None or new.value is None or old.value == new.value:
        beyond = old.value != new.value
    else:
        beyond = None if noise is None else abs(new.value - old.value) > noise
    return Move(
        name=line.name,
        total=line.segment is None,
        quantity=new.quantity,
        at=new.at,
        terms=now.terms,
        before=old.value,
        after=new.value,
        noise=noise,
        beyond_noise=beyond,
    )


def _models(results: Results) -> dict[str, str]:
    return {segment.name: segment.selected or "no fit" for segment in results.segments}


def _settings(results: Results) -> dict[str, str]:
    def flat(node: Any, path: str) -> dict[str, str]:
        if isinstance(node, list) and all(isinstance(item, dict) for item in node):
            node = dict(enumerate(node))
        if not isinstance(node, dict):
            return {path.removeprefix("."): str(node)}
        return {
            name: value for key, part in node.items() for name, value in flat(part, f"{path}.{key}").items()
        }

    return flat(YAML(typ="safe", pure=True).load(results.run.config), "")


def _switches(before: dict[str, str], after: dict[str, str]) -> list[Switch]:
    return [
        Switch(name=name, before=before.get(name), after=after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _name(move: Move) -> str:
    return with_terms(figure_name(move.quantity, move.at), move.terms)


def _relative(move: Move) -> Cell:
    if not move.before or move.after is None:
        return 0.0 if move.before == move.after else Absent.NOT_GIVEN
    return (move.after - move.before) / abs(move.before)


def causes(results: Results) -> list[str]:
    """A sentence each on data, config and version, and on the models if they switched."""
    if (changes := results.changes) is None:
        return []
    data = f"changed ({changes.claims_before:,} claims then, {results.claims.used:,} now)"
    config = f"changed ({listed([one.name for one in changes.config])})"
    versions = f"changed ({listed([one.name for one in changes.versions])})"
    sentences = [
        f"Data {data if changes.data_changed else 'unchanged'}.",
        f"Config {config if changes.config else 'unchanged'}.",
        f"Versions {versions if changes.versions else 'unchanged'}.",
    ]
    groups = {
        "New segments": [one.name for one in changes.models if one.before is None],
        "Segments gone": [one.name for one in changes.models if one.after is None],
        "Another model selected": [one.name for one in changes.models if one.before and one.after],
    }
    return sentences + [f"{what}: {listed(names)}." for what, names in groups.items() if names]


def outcome(changes: Changes) -> str:
    if not changes.moves:
        return "No headline figure is in both runs."
    if all(move.before == move.after for move in changes.moves):
        return "No headline figure moved."
    beyond = sum(move.beyond_noise is True for move in changes.moves)
    unknown = sum(move.beyond_noise is None for move in changes.moves)
    doubt = f" For {unknown:,} the noise is not known." if unknown else ""
    figures = counted(len(changes.moves), "headline figure")
    return f"{beyond or 'None'} of {figures} moved by more than Monte Carlo noise.{doubt}"


def largest_moves(changes: Changes, most: int) -> list[str]:
    """Those that noise does not explain: the totals, and then the largest."""

    def size(move: Move) -> float:
        return math.inf if isinstance(change := _relative(move), str) else abs(change)

    def sentence(move: Move) -> str:
        before, after = (
            three_figures(Absent.INFINITE if x is None else x) for x in (move.before, move.after)
        )
        share = "" if isinstance(change := _relative(move), str) else f" ({change:+,.1%})"
        return f"{move.name}: {_name(move)}, {period(move.quantity)}, median {before} to {after}{share}"

    real = [move for move in changes.moves if move.beyond_noise is not False]
    return [sentence(move) for move in sorted(real, key=lambda move: (not move.total, -size(move)))[:most]]


def change_tables(changes: Changes | None) -> list[Table]:
    if changes is None:
        return []
    verdicts = {True: "beyond noise", False: "within noise", None: "noise not known"}
    moves = [
        [
            *(move.name, _name(move), period(move.quantity)),
            *(given(move.before, Absent.INFINITE), given(move.after, Absent.INFINITE)),
            *(_relative(move), given(move.noise), verdicts[move.beyond_noise]),
        ]
        for move in changes.moves
    ]
    columns = [
        *text("Segment", "Figure", "Period"),
        *(Column("Median then"), Column("Median now"), Column("Change", "change"), Column("Noise")),
        verdict("Verdict"),
    ]
    note = f"Noise is {NOISE:g} Monte Carlo standard errors of the difference between the two runs' medians."
    groups = {"config": changes.config, "version": changes.versions, "model": changes.models}
    switches = [
        [what, one.name, one.before or "absent", one.after or "absent"]
        for what, group in groups.items()
        for one in group
    ]
    sides = [Column("Then", "prose"), Column("Now", "prose")]
    return [
        Table("moves", "Figures then and now", columns, moves, note).fold(beyond=30),
        Table("switches", "Settings then and now", [*text("Kind", "Name"), *sides], switches),
    ]
