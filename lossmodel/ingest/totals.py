"""Total and subtotal rows, which would otherwise be fitted as the largest claims.

One sign is seldom enough: "Total" is also a kind of loss, a claim may lack its date, and 300 may follow
100 and 200. So a row needs two of three: a label, blanks where claims have values, and an amount that adds
up. The exceptions are a first or last row that is exactly the sum of all the others, and rows that each
close a block with its exact sum, from one end of the file to the other.
"""

from dataclasses import dataclass
from itertools import compress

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
_NEVER_A_CLAIM = r"(?i)\b(?:(?:grand|sub|sous)[- ]?total|zwischensumme|gesamtsumme)"
_STATISTIC = (
    r"(?i)^\W*(?:average|avg|mean|median|count|max(?:imum)?|min(?:imum)?|mittelwert|anzahl)"
    r"(?: (?:of )?(?:claims?|loss|amount|severity).*)?\W*$"
)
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
            "has the largest amount and the label or blanks of a total, but is not the others' sum. "
            "Delete the row if it is a total, or set claims.total_rows to false if it is a claim.",
        )
    if unproven.any():
        rows = table.number_of(positions.filter(unproven))
        problem = "set aside as a total, though it does not add up or has no label."
        table.findings.append(
            Finding(
                code="doubtful_total",
                level="warning",
                message=str(refusal(table.name, rows, problem)),
                remedy="Check that no claims are missing. If it is a claim, set claims.total_rows to false.",
            )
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
    certain: Flags  # some cell says subtotal or grand total
    statistic: Flags  # some cell says average, count or the like
    blank_share: Floats


def _signs(table: Table, present: pl.Series, money: set[str]) -> _Signs:
    schema = table.schema
    texts = [pl.col(name) for name, kind in schema.items() if kind == pl.String]
    others = [pl.col(name).cast(pl.String) for name in schema if name not in money]
    words = {"bare": _BARE_LABEL, "certain": _NEVER_A_CLAIM, "statistic": _STATISTIC}
    never = pl.repeat(False, pl.len())
    found = table.select(
        [
            *((~cell.str.strip_chars().is_in(NO_VALUE)).name.prefix("filled ") for cell in others),
            *((cell.str.contains(_LABEL) & ~cell.str.contains(_KIND_OF_LOSS)) for cell in texts),
            *(
                pl.any_horizontal(never, *(cell.str.contains(pattern) for cell in texts)).alias(name)
                for name, pattern in words.items()
            ),
        ]
    )
    found = found.filter(present).fill_null(False)
    labels = found.select(texts)
    filled = pl.DataFrame([found[f"filled {name}"].alias(name) for name in schema if name not in money])
    blank_share = _blank_share(filled, labels, found.height)
    return _Signs(labels, blank_share=blank_share, **{name: found[name].to_numpy() for name in words})


def _classify(values: Floats, signs: _Signs) -> tuple[Flags, Flags, Flags]:
    """The totals, those of them that do not add up, and the row that cannot be told from a claim."""
    labels, bare, hollow = signs.labels, signs.bare, signs.blank_share >= _HOLLOW
    # An average or a count adds up to nothing; it is known by its place, below the last full row.
    statistics = signs.statistic & np.logical_and.accumulate((hollow | bare)[::-1])[::-1]
    values = np.where(statistics, 0.0, values)
    columns = [column.to_numpy() for column in labels if column.any()]
    labelled = np.logical_or.reduce([np.zeros_like(hollow), *columns])
    # Totals even if they do not add up.
    evident = labelled & (signs.certain | (hollow & (bare | (signs.blank_share == 1))))
    run = _runs(values, labelled, hollow, evident)
    totals = evident & signs.certain
    for marked in columns:
        # Where most labels are on ordinary rows, the word describes claims.
        supported = marked & (evident | (run > 0))
        if 2 * supported.sum() > marked.sum() and (hollow | (run > 1))[supported].any():
            totals |= supported
        # Sorting parts subtotals from their claims, but together they still hold each amount once more.
        parted = marked & ~bare & (run == 0)
        if parted.sum() > 1 and np.isclose(values[parted].sum(), values[~marked].sum(), rtol=1e-9, atol=0):
            totals |= marked
            run[marked] = 1
    totals |= labelled & ((hollow & (run > 1)) | (run >= _LONG_RUN))
    unlabelled = hollow & ~labelled
    summing = unlabelled & (run > 0)
    if summing.any() and run[summing].max() >= (2 if 2 * summing.sum() > unlabelled.sum() else _LONG_RUN):
        totals |= summing

    totals[~totals] = _closing_rows(values[~totals])
    for end in (-1, 0):
        if not totals[end] and _sums_all_others(values, end, totals):
            # Where the sum is the only sign, the row counts as unproven, and so is reported.
            totals[end], run[end] = True, hollow[end] or labelled[end]
    largest = values == values[~totals].max(initial=-np.inf)
    suspect = ~totals & (bare | (labelled & hollow))
    doubtful = suspect & largest & (np.count_nonzero(suspect) == 1)
    # A rounded or stale total may have no more to show than its place and a blank id or date.
    claims = np.flatnonzero(~totals & ~statistics)
    for end in claims[[0, -1]] if len(claims) > 2 else ():
        blanks, rest = signs.blank_share[end], values[claims].sum() - values[end]
        if largest[end] and blanks > np.quantile(
            signs.blank_share[claims[claims != end]], 0.95, method="higher"
        ):
            doubtful[end] |= blanks > _HOLLOW or rest / 3 < values[end] < 3 * rest
    return totals | statistics, totals & (run == 0) & ~statistics, doubtful


def _closing_rows(values: Floats) -> Flags:
    """Subtotals with nothing else to show, below their blocks or above, and perhaps their grand total."""
    places = np.arange(len(values))
    for order in (places, places[::-1]) if len(values) > 2 * _LONG_RUN else ():
        thirds = np.isclose(values[order[[-1, 0]]], values.sum() / 3, rtol=1e-9, atol=0)
        for body in (order, *compress((order[:-1], order[1:]), thirds)):
            if len(closing := _block_ends(values[body])) > 1:
                return ~np.isin(places, np.delete(body, closing))
    return np.zeros(len(values), dtype=bool)


def _block_ends(values: Floats) -> list[int]:
    """Empty unless all the values fall into blocks, of which one is long, that each end with their sum."""
    ends, longest, gathered = [len(values) - 1], 0, 0.0
    for place in range(len(values) - 2, -2, -1):
        total, count = values[ends[-1]], ends[-1] - place - 1
        if count and abs(gathered - total) <= 1e-9 * abs(total) and (place < 0 or values[place]):
            ends.append(place)
            longest, gathered = max(longest, count), 0.0
        elif place < 0 or abs(gathered) > 2 * abs(total):
            return []
        else:
            gathered += values[place]
    return ends[:-1] if longest >= _LONG_RUN else []


def _sums_all_others(values: Floats, position: int, totals: Flags) -> bool:
    others = ~totals
    others[position] = False
    claims = values[others]
    # Among reversals, a sum is as small as a claim and may equal one by chance.
    if len(claims) < _LONG_RUN or claims.sum() <= claims.max():
        return False
    return bool(np.isclose(claims.sum(), values[position], rtol=1e-9, atol=0))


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
