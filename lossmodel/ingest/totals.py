"""Total and subtotal rows, which would otherwise be fitted as the largest claims.

No one sign will do: "Total" is also a kind of loss, a claim may lack its date, and 300 may follow 100 and
200. So a row needs two of three: a label, blanks where claims have values, and an amount that adds up.
"""

import numpy as np
import polars as pl

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.findings import Finding
from lossmodel.ingest.amounts import NO_VALUE
from lossmodel.ingest.table import Table, refusal

_WORD = (
    r"(?:(?:grand|sub|sous|overall)[- ]?)?(?:totals?|totale[ns]?|totaux|totaal|totalt)|sum|suma|somme|soma|"
    r"(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|razem|celkem|i alt|итого|всего|"
    r"[合总小總]計|[合总小]计"
)
_LABEL = rf"(?i)^\W*(?:{_WORD})\b|\b(?:{_WORD})\W*$"
_BARE_LABEL = rf"(?i)^\W*(?:{_WORD})\W*$"
_KIND_OF_LOSS = (
    r"(?i)total[- ](?:loss\b|theft|disab|perm|write)|(?:perte|p[eé]rdida|perda|siniestro|robo) total"
)
_LONG_RUN = 5  # a claim is hardly ever the exact sum of so many others
_LABELLED_SLACK = 1e-3  # a labelled total may have been summed before its rows were rounded


def total_rows(table: Table, amounts: pl.Series, filled: pl.DataFrame, money: set[str]) -> pl.Series:
    """The positions of the total rows. `filled` says which cells hold anything; `money` names its columns."""
    present = amounts.is_finite().fill_null(False)
    if not present.all():
        amounts, filled = amounts.filter(present), filled.filter(present)
    values = amounts.to_numpy()
    if len(values) < 2 or not _may_hold_totals(values, filled.drop(money)):
        return pl.Series(dtype=pl.UInt32)

    positions = present.arg_true()
    totals, unproven, doubtful = _classify(values, *_signs(table, present, money))
    if doubtful.any():
        raise table.refusal(
            positions.filter(doubtful),
            "is labelled as a total and has the largest amount, but is not the sum of the other rows. "
            "Delete the row if it is a total, or set claims.total_rows to false if it is a claim.",
        )
    if unproven.any():
        rows = positions.filter(unproven) + table.first_row
        message = refusal(table.name, rows, "set aside as a total, but not the sum of the rows beside it.")
        remedy = "Check that no claims are missing. If it is a claim, set claims.total_rows to false."
        table.findings.append(
            Finding(code="total_differs", level="warning", message=str(message), remedy=remedy)
        )
    return positions.filter(totals)


def _may_hold_totals(values: Floats, filled: pl.DataFrame) -> bool:
    """A quick look that spares a large clean file the search of its text."""
    running = np.cumsum(values)
    if max(values.max(), -values.min()) > abs(running[-1]) / 10:
        return True
    # A first subtotal closes the rows before it, or a last one opens the rows after it.
    reach = 2.01 * np.abs(values[[values.argmin(), values.argmax()]]).max()
    for near, sums in [(running <= reach, running), (running >= running[-1] - reach, None)]:
        ends = np.flatnonzero(near)
        rest = running[ends] - values[ends] if sums is not None else running[-1] - running[ends]
        if np.isclose(values[ends], rest, rtol=_LABELLED_SLACK, atol=0).any():
            return True
    return bool(_hollow(filled, filled.clear(0).select()).any())


def _hollow(filled: pl.DataFrame, labelled: pl.DataFrame) -> Flags:
    """Rows blank in at least half of the cells, their label aside, that most rows fill."""
    usual = [column for column in filled if column.sum() > filled.height / 2]
    gaps = [(~column).to_numpy().astype(np.int16) for column in usual if not column.all()]
    if not gaps:
        return np.zeros(filled.height, dtype=bool)
    labels = sum(labelled[column.name].to_numpy() for column in usual if column.name in labelled.columns)
    return (sum(gaps) > 0) & (2 * sum(gaps) >= len(usual) - labels)  # type: ignore[no-any-return]


def _signs(table: Table, present: pl.Series, money: set[str]) -> tuple[pl.DataFrame, Flags, Flags]:
    """For the rows with an amount: the cells with a label, the bare labels, and the hollow rows."""
    signs = []
    for name, kind in table.cells.collect_schema().items():
        text = pl.col(name).cast(pl.String)
        if name not in money:
            signs.append((~text.str.strip_chars().is_in(NO_VALUE)).alias(f"filled {name}"))
        if kind == pl.String:
            label = text.str.contains(_LABEL) & ~text.str.contains(_KIND_OF_LOSS)
            signs += [label.alias(f"label {name}"), text.str.contains(_BARE_LABEL).alias(f"bare {name}")]
    found = table.select([*signs, pl.nth(0).is_null().alias("height")]).filter(present).fill_null(False)
    filled, labelled, bare = (
        pl.DataFrame(
            [column.alias(column.name.split()[1]) for column in found if column.name.startswith(kind)]
        )
        for kind in ("filled", "label", "bare")
    )
    nothing = np.zeros(found.height, dtype=bool)
    hollow = _hollow(filled, labelled) if filled.width else nothing
    return labelled, np.logical_or.reduce([nothing, *(column.to_numpy() for column in bare)]), hollow


def _classify(values: Floats, labels: pl.DataFrame, bare: Flags, hollow: Flags) -> tuple[Flags, Flags, Flags]:
    """The totals, those of them that do not add up, and the row that cannot be told from a claim."""
    columns = [column.to_numpy() for column in labels if column.any()]
    labelled = np.logical_or.reduce([np.zeros_like(hollow), *columns])
    run = _runs(values, labelled, hollow)
    totals = np.zeros_like(hollow)
    for marked in columns:
        # Where most labels are on ordinary rows, the word describes claims.
        supported = marked & (hollow | (run > 0))
        if 2 * supported.sum() > marked.sum() and (hollow | (run > 1))[supported].any():
            totals |= supported
    totals |= labelled & ((hollow & (run > 1)) | (run >= _LONG_RUN))
    unlabelled = hollow & ~labelled
    summing = unlabelled & (run > 0)
    if summing.any() and run[summing].max() >= (2 if 2 * summing.sum() > unlabelled.sum() else _LONG_RUN):
        totals |= summing

    for end in (-1, 0):
        others = ~totals
        others[end] = False
        closes = np.isclose(values[others].sum(), values[end], rtol=1e-9, atol=0) and values[end] != 0
        if closes and np.count_nonzero(values[others] > 0) >= _LONG_RUN and not _cancels(values[others]):
            totals[end], run[end] = True, others.sum()
    grand = np.isclose(values, values[~totals].sum(), rtol=_LABELLED_SLACK)
    largest = values == values[~totals].max(initial=-np.inf)
    doubtful = bare & largest & ~totals & (np.count_nonzero(bare & ~totals) == 1)
    return totals, totals & (run == 0) & ~grand, doubtful


def _cancels(values: Floats) -> bool:
    """Among reversals, a sum is as small as a claim and may equal one by chance."""
    return bool(values.sum() <= values.max())


def _runs(values: Floats, labelled: Flags, hollow: Flags) -> Ints:
    """For each marked row, how many claims just above or just below it sum to its amount; 0 for no match."""
    marked = labelled | hollow
    above = _runs_above(values, marked, labelled)
    below = _runs_above(values[::-1], marked[::-1], labelled[::-1])[::-1]
    run = above if np.count_nonzero(above) >= np.count_nonzero(below) else below
    # A grand total may stand at the other end from the subtotals, or among the claims of a sorted file.
    claims = run == 0
    rest = values[claims].sum() - values
    grand = marked & claims & np.isclose(values, rest, rtol=np.where(labelled, _LABELLED_SLACK, 1e-9), atol=0)
    return np.where(grand, claims.sum() - 1, run)


def _runs_above(values: Floats, marked: Flags, labelled: Flags) -> Ints:
    run = np.zeros(len(values), dtype=np.int64)
    positions = np.flatnonzero(marked)
    before = (np.cumsum(values) - values)[positions]
    starts = [(0.0, 0)]  # the sum and the count of the claims above each block that is still open
    in_totals, found = 0.0, 0
    slack = np.where(labelled[positions], _LABELLED_SLACK, 1e-7) * np.abs(values[positions])
    for position, amount, raw, tolerance in zip(
        positions.tolist(), values[positions].tolist(), before.tolist(), slack.tolist(), strict=True
    ):
        claims, count = raw - in_totals, position - found
        # The newest block first: a subtotal closes one, a total of subtotals closes several.
        for depth in range(len(starts) - 1, -1, -1):
            start, counted = starts[depth]
            if count > counted and abs(claims - start - amount) <= tolerance:
                run[position] = count - counted
                in_totals, found = in_totals + amount, found + 1
                starts[depth + 1 :] = [(claims, count)]
                break
            if 0 < amount < (claims - start) / 2:
                break
    return run
