"""Where the claims are, how the file spells them, and the terms under which they were seen."""

import codecs
import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from lossmodel.config.base import Number, Positive, Section
from lossmodel.config.values import (
    ColumnOrAmount,
    Money,
    Text,
    Texts,
    Year,
    YearOrDate,
    first_day,
    last_day,
    listed,
)


class Experience(Section):
    """The observation window. Claims outside it are set aside."""

    start: YearOrDate = Field(alias="from", description="The first year or day, included.")
    end: YearOrDate = Field(alias="to", description="The last year or day, included.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if first_day(self.start) > last_day(self.end):
            raise ValueError(f"from ({self.start}) is after to ({self.end}). Swap them")
        return self


class Trend(Section):
    """Inflation. It moves each claim's amount, threshold, deductible and limit together."""

    to: YearOrDate = Field(description="The date whose money the results are in. A year means its middle.")
    rate: Number | None = Field(None, description="A yearly rate, such as `4%`.")
    index: dict[Year, Positive] | None = Field(
        None, description="Instead of a rate, an index for each year of loss and for the year of `to`."
    )

    @field_validator("rate")
    @classmethod
    def _a_fraction(cls, rate: float | None) -> float | None:
        if rate is not None and not -0.5 < rate < 1:
            raise ValueError(f"must lie between -50% and 100%, found {rate:g}. Did you mean {rate:g}%?")
        return rate

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.rate is None) == (self.index is None):
            raise ValueError("give either rate or index")
        if self.index is not None and first_day(self.to).year not in self.index:
            raise ValueError(f"add {first_day(self.to).year}, the year of `to`, to the index")
        return self


class Development(Section):
    """Factors that take open claims to their ultimate amount. They never carry a claim past its limit."""

    status: Text = Field(description="The column that tells open claims from closed ones.")
    open: Texts = Field(min_length=1, description="Its values that mean open.")
    factors: dict[Year, Positive] = Field(
        min_length=1, description="A factor for each year of loss. Years before the first have factor 1."
    )


class Exclusion(Section):
    """Claims left out on purpose."""

    ids: Texts = Field(min_length=1, description="Values of the `id` column.")
    reason: Text = Field(description="Why. It is shown in the reconciliation.")


class Control(Section):
    """Figures from the ledger. The run stops unless the claims agree with them."""

    total: Money | None = Field(None, description="The sum of the amounts.")
    rows: int | None = Field(None, ge=0, description="The number of rows, or of claims with `of: used`.")
    of: Literal["file", "used"] = Field(
        "file", description="`file`: every row but totals and repeated headers. `used`: the claims fitted."
    )
    tolerance: Money = Field(0.005, description="The largest difference in `total` that passes.")

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.total is None and self.rows is None:
            raise ValueError("give total, rows or both")
        return self


class Terms(Section):
    """The settings under `claims` that a segment may have for itself."""

    threshold: Money | None = Field(
        None, description="Model ground-up losses at or above this. Smaller ones are set aside and counted."
    )
    deductible: ColumnOrAmount | None = Field(None, description="A column or a number. An empty cell is 0.")
    basis: Literal["ground_up", "payment"] | None = Field(
        None,
        description="Required with a deductible. `ground_up`: the amount is the whole loss. "
        "`payment`: it is what is left after the deductible.",
    )
    limit: ColumnOrAmount | None = Field(
        None,
        description="A column or a number: the most that the amount can show, on the same basis. "
        "A claim that reaches it is censored. An empty cell is no limit.",
    )
    trend: Trend | None = Field(None, description="Inflation, by a yearly rate or an index.")
    development: Development | None = Field(None, description="Development factors for open claims.")


def _paths(value: object) -> object:
    paths = listed(value)
    assert isinstance(paths, list | tuple)
    return [str(path) if isinstance(path, Path) else path for path in paths]


class ClaimSettings(Terms):
    """The claim files and what their rows mean. Column names match in any letter case and spacing."""

    file: Annotated[list[Text], BeforeValidator(_paths, json_schema_input_type=str | list[str])] = Field(
        [],
        description="Required, unless a data frame is passed from Python. A CSV, TSV, Excel or Parquet file, "
        "a pattern such as `claims_*.csv`, or a list of them, relative to the config file.",
    )
    amount: Texts = Field(min_length=1, description="The column of amounts, or several columns to add up.")
    date: Text | None = Field(None, description="The column of loss dates or years.")
    segment: Texts = Field(
        [], description="Columns whose values each get their own fit. Without any, one segment named `all`."
    )
    signed: bool = Field(False, description="True for data that may be zero or negative.")
    id: Text | None = Field(None, description="The column that identifies a claim.")
    rows: Literal["claims", "snapshots", "transactions"] | None = Field(
        None,
        description="What the rows are; required when ids repeat. `claims`: each is its own claim. "
        "`snapshots`: the latest of each id counts. `transactions`: those of an id are summed.",
    )
    as_of: Text | None = Field(None, description="The column that dates each snapshot or transaction.")
    valuation: YearOrDate | None = Field(None, description="Rows whose `as_of` is later are set aside.")
    keep: dict[Text, Texts] = Field({}, description="Use only rows with one of these values, by column.")
    drop: dict[Text, Texts] = Field({}, description="Set aside rows with one of these values, by column.")
    exclude: list[Exclusion] = Field([], description="Claims to leave out, by id, with the reason.")
    control: Control | None = Field(None, description="A control total or row count.")
    sheet: Text | None = Field(None, description="The worksheet; required when several hold the columns.")
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark; required when every amount could be read both ways."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="The order of day, month and year; required when every date could be read two ways."
    )
    delimiter: Literal[",", ";", "\t", "|"] | None = Field(
        None, description="What separates the cells of a text file. Detected when not given."
    )
    encoding: str | None = Field(
        None, description="The encoding of a text file, such as `cp1250`. Detected when not given."
    )
    total_rows: bool = Field(True, description="False for a file that is known to hold no total rows.")
    match_case: bool = Field(False, description="True when labels such as `a1` and `A1` are different.")

    @field_validator("file")
    @classmethod
    def _beside_the_config(cls, files: list[str], info: ValidationInfo) -> list[str]:
        # Unlike pathlib, os.path leaves a name such as ~claims.csv alone.
        folder = (info.context or {}).get("folder", Path())
        return [str((folder / os.path.expanduser(file)).resolve()) for file in files]  # noqa: PTH111

    @field_validator("amount", "segment")
    @classmethod
    def _each_once(cls, columns: list[str]) -> list[str]:
        if len({column.strip().casefold() for column in columns}) < len(columns):
            raise ValueError("names the same column twice. Remove one")
        return columns

    @field_validator("decimal", mode="before")
    @classmethod
    def _mark_by_name(cls, mark: object) -> object:
        return "point" if mark == "." else "comma" if mark == "," else mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "text".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252") from None
        return encoding and codecs.lookup(encoding).name
