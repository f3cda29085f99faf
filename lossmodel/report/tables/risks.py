"""Tables of claim size by risk: relativities, the check of their assumption, and bands of sum insured."""

from lossmodel.formatting import in_full
from lossmodel.report.reading import Reading
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.results.size import Band, Effect, SizeResult

_MEANINGS = {"linear": "change in log size for one more", "log": "% change in size for 1% more"}


def risk_tables(size: SizeResult | None) -> list[Table]:
    return [] if size is None else [_effects(size), _checks(size), _bands(size)]


def _effect_row(effect: Effect) -> list[Cell]:
    bayes, em = Reading.of(effect.bayes), Reading.of(effect.em, bayesian=False)
    remark = "added because it explains claim size" * effect.by_default
    meaning = _MEANINGS[effect.kind] if effect.value is None else effect.value
    return [effect.column, meaning, given(effect.claims), *bayes[1:4], *em[1:4], remark]


def _effects(size: SizeResult) -> Table:
    columns = [
        *(*text("Column", "Value"), Column("Claims", "count")),
        *(Column(heading, "number") for heading in ("Median", "5%", "95%", "EM", "EM, 5%", "EM, 95%")),
        verdict("Remarks"),
    ]
    note = (
        "A value's figure is its size per claim over that of the column's commonest value. Bayes pulls rare "
        "values towards the others, and EM does not."
    )
    note += f" The forecast is for {size.mix.rstrip('.')}." if size.mix else ""
    return Table("effects", "Relativities", columns, list(map(_effect_row, size.effects)), note, names=2)


def _checks(size: SizeResult) -> Table:
    rows: list[list[Cell]] = [
        [
            *(one.column, one.group, one.claims, given(one.spread), one.large, given(one.expected_large)),
            *(one.p_value, "passes" if one.passes else "fails"),
        ]
        for one in size.checks
    ]
    columns = [
        *(*text("Column", "Group"), Column("Claims", "count"), Column("Spread over the book's", "ratio")),
        *(Column("Large claims", "count"), Column("Expected", "score"), Column("Probability", "share")),
        verdict("Verdict"),
    ]
    note = "The model lets a risk factor scale every claim alike. A group that fails has a shape of its own."
    return Table("groups", "Whether only the scale differs", columns, rows, note, names=2).fold(beyond=12)


def band_name(band: Band) -> str:
    return (
        f"{in_full(band.low)} and over"
        if band.high is None
        else f"{in_full(band.low)} to {in_full(band.high)}"
    )


def _bands(size: SizeResult) -> Table:
    rows = [
        [
            *(band_name(band), one.name, band.share, one.quoted, one.low, one.high),
            *(given(band.swiss_re_c), band.swiss_re_name or ""),
        ]
        for band in size.bands
        for one in map(Reading.of, band.estimates)
    ]
    columns = [
        *(*text("Band", "Figure per claim"), Column("Share of claims", "share")),
        *map(Column, ("To quote", "5%", "95%")),
        *(Column("Swiss Re c", "score"), *text("Nearest curve")),
    ]
    return Table("bands", "Cost by band", columns, rows, f"Bands of {size.banded_by}. Ground-up.", names=2)
