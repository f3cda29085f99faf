"""A table as CSV, with every digit."""

import math
from pathlib import Path

import polars as pl

from lossmodel.ingest.escaping import defuse_formulas
from lossmodel.report.table import Table
from lossmodel.report.wording import Absent

# pandas and R read `inf`, `NaN` and `NA` as numbers, so a column of figures stays one.
_ABSENT: dict[object, float | None] = {
    Absent.INFINITE: math.inf,
    Absent.UNDEFINED: math.nan,
    Absent.NOT_GIVEN: None,
}


def write_csv(table: Table, path: Path) -> None:
    series = []
    for place, column in enumerate(table.columns):
        cells = [row[place] for row in table.rows]
        if column.numeric:
            numbers = pl.Series(column.heading, [_ABSENT.get(cell, cell) for cell in cells], pl.Float64)
            series.append(numbers.cast(pl.Int64) if all(type(cell) is int for cell in cells) else numbers)
        else:
            series.append(pl.Series(column.heading, [str(cell) for cell in cells], pl.String))
    with path.open("wb") as file:
        defuse_formulas(pl.DataFrame(series)).write_csv(file, null_value="NA")
