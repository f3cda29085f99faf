"""The comparison with the last good run, in words and tables."""

import math

from lossmodel.formatting import amount, change, counted, in_full, listed, rounded
from lossmodel.report.bridge import ORDER
from lossmodel.report.headline import Headlines
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import Absent, relative, shown, with_terms
from lossmodel.results.changes import Cause, Changes, Move
from lossmodel.results.names import figure_name, in_sentence, period
from lossmodel.results.quoting import NOISE

LABELS: dict[Cause, str] = {
    "claims": "New claims",
    "exposure": "Exposure",
    "trend": "Trend",
    "opinions": "Opinions",
    "terms": "Policy terms",
    "settings": "Settings",
    "programme": "Programme",
    "weights": "Model weights",
    "version": "Version",
    "noise": "Noise",
}


def _name(move: Move) -> str:
    return with_terms(figure_name(move.quantity, move.at), move.terms)


def _ends(move: Move) -> list[Cell]:
    return [given(move.before, Absent.INFINITE), given(move.after, Absent.INFINITE)]


def _few(changed: list[str], most: int = 2) -> str:
    return "; ".join(changed[:most]) + f"; {len(changed) - most:,} more" * (len(changed) > most)


def _sharing(cause: Cause, changes: Changes) -> list[Cause]:
    """Claims, settings and the method cannot be told apart without a refit, so they share one step."""
    if cause not in ("claims", "settings"):
        return [cause]
    method = any(one.startswith(("lossmodel", "the last run")) for one in changes.causes.get("version", []))
    others: list[Cause] = ["settings", "version"] if method else ["settings"]
    return [cause, *(one for one in others if one != cause and one in changes.causes)]


def _label(cause: Cause, changes: Changes) -> tuple[str, str]:
    """A step's name, and what changed."""
    causes = _sharing(cause, changes)
    each = [changes.causes.get(one, []) for one in causes]
    words = [one for own in each for one in own[:1]] + [one for own in each for one in own[1:]]
    return listed([LABELS[one].lower() for one in causes]).capitalize(), _few(words, max(len(causes), 2))


def rounded_steps(move: Move) -> dict[Cause, float]:
    """To the last figure shown of the move's ends. The largest step takes up the rounding, so they add up."""
    if not move.bridge or move.before is None or move.after is None:
        return {}
    before, after = (rounded(end) for end in (move.before, move.after))
    digits = 2 - math.floor(math.log10(min(abs(end) for end in (before, after) if end)))
    steps = {step.cause: round(step.amount, digits) for step in move.bridge}
    largest = max(move.bridge, key=lambda step: abs(step.amount)).cause
    steps[largest] = round(steps[largest] + after - before - sum(steps.values()), digits)
    return steps


def _signed(size: float) -> str:
    return "+" * (size > 0) + in_full(size + 0.0)


def bridged(changes: Changes, headlines: Headlines) -> list[Move]:
    """The moves of the first screen's figures."""
    wanted = {
        (line.segment is None, line.name, one.quantity)
        for line in headlines.signed_off
        for one in line.leading.values()
    }
    return [move for move in changes.moves if (move.total, move.name, move.quantity) in wanted]


def bridge_table(changes: Changes, moves: list[Move], exact: bool = False) -> Table:
    """A column for each move. Unless `exact`, the steps are rounded and signed, as text."""
    steps = [
        {one.cause: one.amount for one in move.bridge} if exact else rounded_steps(move) for move in moves
    ]

    def cell(move: Move, size: float) -> Cell:
        if move.before is None or move.after is None:
            return Absent.NOT_GIVEN
        return size if exact else _signed(size)

    causes = [cause for cause in ORDER if any(cause in one for one in steps)]
    rows: list[list[Cell]] = [
        ["Last good run", f"{changes.since:%Y-%m-%d %H:%M %Z}", *(_ends(move)[0] for move in moves)],
        *(
            [
                *_label(cause, changes),
                *(cell(move, one.get(cause, 0.0)) for move, one in zip(moves, steps, strict=True)),
            ]
            for cause in causes
        ),
        ["This run", "", *(_ends(move)[1] for move in moves)],
    ]
    views = [move.name.rpartition(", ")[2] if move.total and ", " in move.name else "" for move in moves]
    headings = [with_terms(_name(move), view) for move, view in zip(moves, views, strict=True)]
    columns = [*text("Step"), Column("What changed", "prose"), *map(Column, headings)]
    noise = [amount(move.noise) for move in moves if move.noise]
    note = (
        f"Another seed alone could move these by up to {listed(noise, 4)}."
        if len(noise) == len(moves)
        else ""
    )
    each = period(moves[0].quantity) if moves else ""
    return Table("bridge", f"Why the figures moved, {each}", columns, rows if causes else [], note, names=2)


def bridge_in_words(changes: Changes, move: Move) -> str:
    steps = []
    for cause, size in rounded_steps(move).items():
        label, words = _label(cause, changes)
        steps.append(f"{label.lower()} {_signed(size)}" + f" ({words})" * bool(words))
    before, after = map(shown, _ends(move))  # type: ignore[arg-type]
    return f"{_name(move)}, from {before} to {after}: {', '.join(steps)}." if steps else ""


def what_changed(changes: Changes, moves: list[Move]) -> str:
    """All that the bridge of these moves does not name."""
    named = {one for move in moves for step in move.bridge for one in _sharing(step.cause, changes)}
    words = [
        one for cause in ORDER if cause not in named for one in changes.causes.get(cause, [])
    ] + changes.other
    if words:
        return f"{'Also changed' if named else 'Changed'}: {_few(words, 4)}."
    if changes.causes or changes.other:
        return ""
    # Results written before there was a bridge name only the settings.
    words = ["the data"] * changes.data_changed + [one.name for one in (*changes.config, *changes.versions)]
    return f"Changed: {_few(words, 4)}." if words else "The data, the config and the versions are unchanged."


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


def largest_moves(changes: Changes, besides: list[Move], most: int) -> list[str]:
    """Those that noise does not explain: figures whose terms changed, and then the largest in money."""

    def size(move: Move) -> float:
        return math.inf if move.before is None or move.after is None else abs(move.after - move.before)

    def sentence(move: Move) -> str:
        before, after = map(shown, _ends(move))  # type: ignore[arg-type]
        share = "" if isinstance(moved := relative(move.before, move.after), str) else f" ({change(moved)})"
        name = in_sentence(_name(move))
        return f"{move.name}: {name}, from {before} to {after} {period(move.quantity)}{share}"

    real = [move for move in changes.moves if move.beyond_noise is not False and move not in besides]
    return [sentence(move) for move in sorted(real, key=lambda move: (not move.was, -size(move)))[:most]]


def change_tables(changes: Changes | None) -> list[Table]:
    if changes is None:
        return []
    verdicts = {True: "beyond noise", False: "within noise", None: "noise not known"}
    moves = [
        [
            *(move.name, _name(move), period(move.quantity), *_ends(move), relative(move.before, move.after)),
            *(given(move.noise), verdicts[move.beyond_noise], move.was or ""),
        ]
        for move in sorted(changes.moves, key=lambda move: not move.total)
    ]
    columns = [
        *text("Segment", "Figure", "Period"),
        *(Column("Then"), Column("Now"), Column("Change", "change"), Column("Noise")),
        *(verdict("Verdict"), Column("Terms then", "prose")),
    ]
    note = f"Noise is {NOISE:g} Monte Carlo standard errors of the difference between the two runs."
    groups = {"config": changes.config, "version": changes.versions, "heaviest model": changes.models}
    switches = [
        [one.name, what, one.before or "absent", one.after or "absent"]
        for what, group in groups.items()
        for one in group
    ]
    sides = [Column("Then", "prose"), Column("Now", "prose")]
    return [
        Table("moves", "Figures then and now", columns, moves, note, names=3).fold(beyond=30),
        Table("switches", "Settings then and now", [*text("Name", "Kind"), *sides], switches, names=2).fold(
            beyond=30
        ),
    ]
