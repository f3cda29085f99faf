"""Where the claims are, how the file spells them, and the terms under which they were seen."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from lossmodel.config.base import Section
from lossmodel.config.source import FILE_KINDS, Reading, beside_the_config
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


class ClaimSettings(Terms, Maturity, Reading):
    """The claim files and what their rows mean. Column names match in any letter case and spacing."""

    file: Annotated[list[Text], BeforeValidator(_paths, json_schema_input_type=str | list[str])] = Field(
        [],
        description=f"Required, unless there is a `database` or a data frame. {FILE_KINDS}, "
        "a pattern such as `claims_*.csv`, or a list of them, relative to the config file.",
    )
    lines: Texts = Field(
        [],
        description="In place of `amount`: a column of amounts for each line of business. "
        "Each column is a segment, each row one event, and a zero is no claim.",
    )
    amount: Texts = Field(
        [],
        validate_default=True,
        description="Required, unless there are `lines`. The column of amounts, or several to add up.",
    )
    subtract: Texts = Field([], description="Columns to take off the amount, such as recoveries.")
    negate: dict[Text, Texts] = Field(
        {}, description="Rows with one of these values, by column, count with the opposite sign."
    )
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
    duplicates: Literal["drop", "keep"] | None = Field(
        None, description="What to do with rows that repeat; required when exports seem to overlap."
    )
    one_currency: bool = Field(
        False, description="True if the amounts are in one currency, though the file names several."
    )
    total_rows: bool = Field(True, description="False for a file that is known to hold no total rows.")
    match_case: bool = Field(False, description="True when labels such as `a1` and `A1` are different.")

    @field_validator("file")
    @classmethod
    def _beside_the_config(cls, files: list[str], info: ValidationInfo) -> list[str]:
        return [beside_the_config(file, info) for file in files]

    @field_validator("amount")
    @classmethod
    def _or_lines(cls, amount: list[str], info: ValidationInfo) -> list[str]:
        if not amount and info.data.get("lines") == []:
            raise ValueError("is required. Add it")
        return amount

    @field_validator("amount", "lines", "subtract", "segment")
    @classmethod
    def _each_once(cls, columns: list[str]) -> list[str]:
        if len({column.strip().casefold() for column in columns}) < len(columns):
            raise ValueError("names the same column twice. Remove one")
        return columns

    @property
    def summed(self) -> list[str]:
        """The columns that make up a row's amount."""
        return [*(self.lines or self.amount), *self.subtract]
