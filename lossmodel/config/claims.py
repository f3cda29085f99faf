"""Where the claims are, how the file spells them, and the terms under which they were seen."""

import codecs
import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from lossmodel.config.base import Section
from lossmodel.config.terms import Maturity, Terms
from lossmodel.config.values import (
    Money,
    Text,
    Texts,
    listed,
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


def _paths(value: object) -> object:
    paths = listed(value)
    assert isinstance(paths, list | tuple)
    return [str(path) if isinstance(path, Path) else path for path in paths]


class ClaimSettings(Terms, Maturity):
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
    event: Text | None = Field(
        None, description="Claims that share a value of this column, in any segment, are one event."
    )
    covariates: dict[Text, Literal["linear", "log", "category"]] = Field(
        {}, max_length=50, description="Columns that scale the loss, each with the way in which it enters."
    )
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
