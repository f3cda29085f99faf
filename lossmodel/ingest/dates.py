"""Dates as people and spreadsheets write them. A bare year or month is the span of its days."""

import calendar
import re
from datetime import date, timedelta
from typing import Literal

import polars as pl

from lossmodel.config.values import FIRST_YEAR, LAST_YEAR
from lossmodel.ingest.labels import distinct
from lossmodel.ingest.spelling import NO_VALUE
from lossmodel.ingest.table import Table

type Order = Literal["dmy", "mdy", "ymd"]
type Span = tuple[date, date]

_ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
_EXCEL_EPOCH = date(1899, 12, 30)
_SERIALS = range(10_000, 73_416)  # 1927 to 2100, clear of bare years
_TIME = r"(?i)[t :,]+\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d|[-+]\d\d)?$"
# In English, German, French, Spanish, Italian, Portuguese and Dutch. Any three or more first letters will do.
_MONTHS = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
]


def _span(year: str, month: int | None = None, day: int | None = None, months: int = 1) -> Span | None:
    if len(year) not in (2, 4):
        return None
    number = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 69 else 1900)  # as in POSIX
    if not FIRST_YEAR <= number <= LAST_YEAR:
        return None
    try:
        if month is None:
            return date(number, 1, 1), date(number, 12, 31)
        if day is None:
            end = month + months - 1
            return date(number, month, 1), date(number, end, calendar.monthrange(number, end)[1])
        return date(number, month, day), date(number, month, day)
    except ValueError:
        return None


def _from_digits(digits: str) -> Span | None:
    if len(digits) == 5 and int(digits) in _SERIALS:
        day = _EXCEL_EPOCH + timedelta(days=int(digits))
        return day, day
    if len(digits) in (4, 6, 8):
        return _span(digits[:4], *(int(digits[start : start + 2]) for start in range(4, len(digits), 2)))
    return None


def _with_month_name(word: str, numbers: list[str], order: Order) -> Span | None:
    months = [n for n, names in enumerate(_MONTHS, start=1) if f" {word}" in f" {names}"]
    if len(word) < 3 or len(months) != 1 or not 1 <= len(numbers) <= 2:
        return None
    (month,) = months
    if len(numbers) == 1:
        return _span(numbers[0], month) if len(numbers[0]) == 4 else None
    year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) < 4)
    year, day = numbers if year_first else numbers[::-1]
    return _span(year, month, int(day))


def _read(text: str, order: Order, stated: bool) -> Span | None:
    """The span under one order of day, month and year. Most spellings mean the same under all."""
    if whole := re.fullmatch(r"([0-9]{5})[.,][0-9]+|([0-9]{4,8})(?:[.,]0+)?", text):
        digits = whole[1] or whole[2]
        if stated and order != "ymd" and len(digits) == 8:
            return _read(f"{digits[:2]}/{digits[2:4]}/{digits[4:]}", order, stated)
        return _from_digits(digits)
    if quarter := re.fullmatch(r"([0-9]{4})[- ]?q([1-4])|q([1-4])[- /]?([0-9]{4})", text):
        return _span(quarter[1] or quarter[4], 3 * int(quarter[2] or quarter[3]) - 2, months=3)
    numbers = re.findall(r"[0-9]+", text)
    words = [
        word for word in re.findall(r"[^\W\d]+", text) if word not in ("st", "nd", "rd", "th", "de", "of")
    ]
    if any(len(number) > 4 for number in numbers):
        return None
    if words:
        return _with_month_name(words[-1], numbers, order if stated else "dmy")
    if len(numbers) == 2:
        year, month = sorted(numbers, key=len, reverse=True)
        return _span(year, int(month)) if len(year) == 4 and re.search("[-/]", text) else None
    if len(numbers) != 3:
        return None
    if len(numbers[0]) == 4:
        order = "ymd"
    elif order == "ymd" and not stated and "-" not in text:
        return None  # a two-digit year comes first only with dashes
    parts = dict(zip(order, numbers, strict=True))
    return _span(parts["y"], int(parts["m"]), int(parts["d"]))


def parse_dates(table: Table, cells: pl.Series, needed: pl.Series, order: Order | None) -> pl.DataFrame:
    """The `first` and `last` day of each cell of a coded column. The `needed` rows must be readable."""
    texts, codes = distinct(cells)
    days = texts.str.normalize("NFKC").str.strip_chars().str.replace(_TIME, "").str.to_lowercase()
    spellings = [day for day in days.unique() if day not in NO_VALUE]
    orders = (order,) if order else _ORDERS if any(map(_may_vary, spellings)) else _ORDERS[:1]
    readings = {each: {day: _read(day, each, order is not None) for day in spellings} for each in orders}
    unread = {each: [day for day, span in spans.items() if span is None] for each, spans in readings.items()}
    fewest = min(map(len, unread.values()))
    best, *rivals = [each for each in readings if len(unread[each]) == fewest]
    spans = readings[best]

    def rows_with(chosen: list[str]) -> pl.Series:
        return (days.is_in(chosen).gather(codes) & needed).arg_true()

    column = table.title(cells.name)
    if unread[best] and len(positions := rows_with(unread[best])):
        raise table.refusal(
            positions,
            f"{cells[positions[0]]!r:.60} in {column} is not a date, or not in the order of the others. "
            "Write it like 2024-12-31, or correct claims.date_order.",
        )
    for rival in rivals:
        if len(positions := rows_with([day for day in spellings if readings[rival][day] != spans[day]])):
            raise table.refusal(
                positions,
                f"{cells[positions[0]]!r} in {column} could be read two ways, and no other date tells "
                f"which. Set claims.date_order to {best} or {rival} (d is day, m month and y year).",
            )
    ends = [spans.get(day) or (None, None) for day in days]
    lookup = pl.DataFrame(ends, schema={"first": pl.Date, "last": pl.Date}, orient="row")
    first = lookup["first"].gather(codes)
    last = first if lookup["first"].equals(lookup["last"]) else lookup["last"].gather(codes)
    return pl.DataFrame({"first": first, "last": last})


def _may_vary(text: str) -> bool:
    return re.match(r"[0-9]{1,2}\W+[0-9]{1,2}\W", text) is not None
