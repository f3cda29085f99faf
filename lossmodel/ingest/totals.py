"""Total and subtotal rows, which would otherwise be fitted as the largest claims.

One sign is seldom enough: "Total" is also a kind of loss, a claim may lack its date, and 300 may follow 100 and
200. So a row needs two of three: a label, blanks where claims have values, and an amount that adds up.
The exception is a first or last row that is exactly the sum of all the others.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.findings import Finding
from lossmodel.ingest.spelling import NO_VALUE
from lossmodel.ingest.table import Table, refusal

_WORD = (
    r"(?:(?:grand|sub|sous|overall)[- ]?)?(?:totals?|totale[ns]?|totaux|totaal|totalt)|sum|suma|somme|soma|"
    r"(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|razem|celkem|i alt|итого|всего|"
    r"[合总小總]計|[合总小]计"
)
_LABEL = rf"(?i)^\W*(?:{_WORD})\b|\b(?:{_WORD})\W*$"
_BARE_LABEL = rf"(?i)^\W*(?:{_WORD})\W*$"
_KIND_OF_LOSS = (
    r"(?i)total[- ](?:loss\b|theft|disab|perm|write|collapse|destr|damage\b)|"
    r"(?:perte|p[eé]rdida|perda|siniestro|robo) total"
)
_STATISTIC = r"(?i)^\W*(?:average|avg|mean|median|count|max(?:imum)?|min(?:imum)?|mittelwert|anzahl)\b"
_HOLLOW = 0.5  # the share of blank cells from which a row does not look like a claim
_BLOCK = 2**16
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
    signs = _signs(table, present, money)
    totals, unproven, doubtful = _classify(values, signs)
    if doubtful.any():
        raise table.refusal(
            positions.filter(doubtful),
            "is labelled as a total and has the largest amount, but is not the sum of the other rows. "
            "Delete the row if it is a total, or set claims.total_rows to false if it is a claim.",
        )
    if unproven.any():
        rows = positions.filter(unproven) + table.first_row
        message = refusal(
            table.name, rows, "set aside as a total, though it does not add up or has no label."
        )
        remedy = (
            "Check the row, and that no claims are missing. If it is a claim, set claims.total_rows to false."
        )
        table.findings.append(
            Finding(code="doubtful_total", level="warning", message=str(message), remedy=remedy)
        )
    return positions.filter(totals)


def _may_hold_totals(values: Floats, filled: pl.DataFrame) -> bool:
    """A quick look that spares a large clean file the search of its text."""
    largest = max(values.max(), -values.min())
    return bool(
        largest > abs(values.sum()) / 10
        or _some_row_sums_the_first(values, largest)
        or _some_row_sums_the_first(values[::-1], largest)
        or _blank_share(filled, pl.DataFrame(), len(values)).max() >= _HOLLOW
    )


def _some_row_sums_the_first(values: Floats, largest: float) -> bool:
    carried = 0.0
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        running = carried + np.cumsum(block)
        if (np.abs(running - 2 * block) < _LABELLED_SLACK * np.abs(block)).any():
            return True
        carried = running[-1]
        if abs(carried) > 2 * largest:
            break
    return False


def _blank_share(filled: pl.DataFrame, labels: pl.DataFrame, height: int) -> Floats:
    """Of the cells that most rows fill, a row's label aside, the share that it leaves blank."""
    usual = [column for column in filled if column.sum() > height / 2]
    if all(column.all() for column in usual):
        return np.broadcast_to(0.0, height)
    gaps = pl.sum_horizontal(pl.lit(~column) for column in usual)
    labelled = pl.sum_horizontal(0, *(labels[cells.name] for cells in usual if cells.name in labels.columns))
    return pl.select((gaps / (len(usual) - labelled)).fill_nan(0)).to_series().to_numpy()


@dataclass(frozen=True)
class _Signs:
    """What the text of the rows with an amount shows."""

    labels: pl.DataFrame  # cells that begin or end with a word for total
    bare: Flags  # some cell is that word alone
    statistic: Flags  # some cell begins with average, count or the like
    blank_share: Floats


def _signs(table: Table, present: pl.Series, money: set[str]) -> _Signs:
    schema = table.cells.collect_schema()
    texts = [pl.col(name) for name, kind in schema.items() if kind == pl.String]
    others = [pl.col(name).cast(pl.String) for name in schema if name not in money]
    never = pl.repeat(False, pl.len())
    found = table.select(
        [
            *((~cell.str.strip_chars().is_in(NO_VALUE)).name.prefix("filled ") for cell in others),
            *((cell.str.contains(_LABEL) & ~cell.str.contains(_KIND_OF_LOSS)) for cell in texts),
            pl.any_horizontal(never, *(cell.str.contains(_BARE_LABEL) for cell in texts)).alias("bare"),
            pl.any_horizontal(never, *(cell.str.contains(_STATISTIC) for cell in texts)).alias("statistic"),
        ]
    )
    found = found.filter(present).fill_null(False)
    labels = found.select(texts)
    filled = pl.DataFrame([found[f"filled {name}"].alias(name) for name in schema if name not in money])
    blank_share = _blank_share(filled, labels, found.height)
    return _Signs(labels, found["bare"].to_numpy(), found["statistic"].to_numpy(), blank_share)


def _classify(values: Floats, signs: _Signs) -> tuple[Flags, Flags, Flags]:
    """The totals, those of them that do not add up, and the row that cannot be told from a claim."""
    labels, bare, hollow = signs.labels, signs.bare, signs.blank_share >= _HOLLOW
    # An average or a count adds up to nothing; it is known by its place, below the last full row.
    statistics = signs.statistic & np.logical_and.accumulate((hollow | bare)[::-1])[::-1]
    values = np.where(statistics, 0.0, values)
    columns = [column.to_numpy() for column in labels if column.any()]
    labelled = np.logical_or.reduce([np.zeros_like(hollow), *columns])
    evident = labelled & hollow & (bare | (signs.blank_share == 1))  # a total even if it does not add up
    run = _runs(values, labelled, hollow, evident)
    totals = np.zeros_like(hollow)
    for marked in columns:
        # Where most labels are on ordinary rows, the word describes claims.
        supported = marked & (evident | (run > 0))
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
        if (
            closes
            and not totals[end]
            and np.count_nonzero(values[others] > 0) >= _LONG_RUN
            and not _cancels(values[others])
        ):
            # The sum is the only sign, so a row that has no other is reported.
            totals[end], run[end] = True, run[end] or (others.sum() if hollow[end] or labelled[end] else 0)
    largest = values == values[~totals].max(initial=-np.inf)
    suspect = ~totals & (bare | (labelled & hollow))
    doubtful = suspect & largest & (np.count_nonzero(suspect) == 1)
    return totals | statistics, totals & (run == 0) & ~statistics, doubtful


def _cancels(values: Floats) -> bool:
    """Among reversals, a sum is as small as a claim and may equal one by chance."""
    return bool(values.sum() <= values.max())


def _runs(values: Floats, labelled: Flags, hollow: Flags, evident: Flags) -> Ints:
    """For each marked row, how many claims just above or just below it sum to its amount; 0 for no match."""
    marked = labelled | hollow
    above = _runs_above(values, marked, labelled, evident)
    below = _runs_above(values[::-1], marked[::-1], labelled[::-1], evident[::-1])[::-1]
    run = above if np.count_nonzero(above) >= np.count_nonzero(below) else below
    # A grand total may stand at the other end from the subtotals, or among the claims of a sorted file.
    claims = (run == 0) & ~evident
    rest = values[claims].sum() - values * claims
    slack = np.where(labelled, _LABELLED_SLACK, 1e-9)
    grand = marked & (run == 0) & np.isclose(values, rest, rtol=slack, atol=0)
    return np.where(grand, claims.sum() - claims, run)


def _runs_above(values: Floats, marked: Flags, labelled: Flags, evident: Flags) -> Ints:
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
                starts[depth + 1 :] = [(claims, count)]
                break
            if 0 < amount < (claims - start) / 2:
                break
        if run[position] or evident[position]:
            in_totals, found = in_totals + amount, found + 1
    return run
