"""Config values that may be written in more than one way: names, lists of one, years or dates."""

import difflib
import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, PlainValidator, TypeAdapter

from lossmodel.config.base import Number, is_number

FIRST_YEAR, LAST_YEAR = 1900, 2100
_NUMBER = TypeAdapter[float](Number)


def suggestion(found: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_case = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(found.casefold(), by_case, n=1)
    return f" Did you mean {by_case[close[0]]!r}?" if close else ""


def _text(value: object) -> object:
    # YAML reads a column or a label such as 2020 as a number.
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and not value.strip():
        raise ValueError("must not be empty")
    return str(value) if isinstance(value, int | float) else value


def listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _money(value: object) -> object:
    if isinstance(value, str) and "%" in value and is_number(value):
        raise ValueError(f"expected an amount of money, found {value!r}")
    return value


def _column_or_amount(value: object) -> float | str:
    if isinstance(value, str) and not is_number(value):
        if re.fullmatch(r"[\d.,' ]*", value):
            raise ValueError(f"found {value!r}. Name a column, or write a number like 1000000 or 1_000_000")
        return value
    if not isinstance(value, int | float | str):
        raise ValueError("expected the name of a column, or a number")
    amount = _NUMBER.validate_python(_money(value))
    if amount < 0:
        raise ValueError(f"must not be negative, found {amount:g}")
    return amount


def _year_or_date(value: object) -> int | date:
    day = value.date() if isinstance(value, datetime) else value
    if isinstance(day, str) and re.fullmatch(r"\d{4}(-\d\d-\d\d)?", day):
        day = date.fromisoformat(day) if "-" in day else int(day)
    if isinstance(day, int | date) and FIRST_YEAR <= (day if isinstance(day, int) else day.year) <= LAST_YEAR:
        return day
    raise ValueError(f"expected a year like 2024 or a date like 2024-12-31, found {value}")


def _year(value: object) -> int:
    year = _year_or_date(value)
    if isinstance(year, date):
        raise ValueError(f"expected a year like 2024, found {value}")
    return year


def first_day(period: int | date) -> date:
    return date(period, 1, 1) if isinstance(period, int) else period


def last_day(period: int | date) -> date:
    return date(period, 12, 31) if isinstance(period, int) else period


Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | float | bool)]
Texts = Annotated[list[Text], BeforeValidator(listed, json_schema_input_type=Text | list[Text])]
Money = Annotated[Number, BeforeValidator(_money)]
ColumnOrAmount = Annotated[float | str, PlainValidator(_column_or_amount, json_schema_input_type=float | str)]
Year = Annotated[int, BeforeValidator(_year)]
YearOrDate = Annotated[
    int | date,
    PlainValidator(_year_or_date, json_schema_input_type=int | date),
    PlainSerializer(lambda period: period if isinstance(period, int) else period.isoformat()),
]
