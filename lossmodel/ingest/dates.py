"""Dates as people and spreadsheets write them. A bare year or month is the span of its days."""

import calendar
import re
from datetime import date, timedelta
from typing import Literal

import polars as pl

from lossmodel.config.values import FIRST_YEAR, LAST_YEAR
from lossmodel.findings import Finding
from lossmodel.ingest.labels import distinct
from lossmodel.ingest.spelling import NO_VALUE
from lossmodel.ingest.table import Table

type Order = Literal["dmy", "mdy", "ymd"]
type Span = tuple[date, date]

_ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
_EXCEL_EPOCH = date(1899, 12, 30)
_1904 = 1462  # days between the two starts of serial dates
# What systems write for no date: zeros, nines, the first or last day that they can hold, or a word.
_PLACEHOLDER = (
    r"[0\W]+|99\W?99\W?99(99)?|(0001|1753|1900)\W?0?1\W?0?[01]|0?[01]\W0?[01]\W(0001|1753|1900)"
    r"|(1899|[29]999)\W?12\W?3[01]|(12\W3[01]|3[01]\W12)\W(1899|[29]999)"
    r"|open|pending|unknown|tba|tbc"
)
_ISO = re.compile(r"([0-9]{4})-([0-9]{2})-([0-9]{2})")
_TWO_YEARS = r"(?:[a-z]{2,3} ?)?([0-9]{4}|[0-9]{2}) ?[-/\u2013] ?([0-9]{4}|[0-9]{2})"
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
    number = int(year)
    if len(year) == 2:
        latest = date.today().year + 1  # no loss lies further ahead
        number = latest - (latest - number) % 100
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


def _with_month_name(word: str, numbers: list[str], order: Order, month_first: bool) -> Span | None:
    months = [n for n, names in enumerate(_MONTHS, start=1) if f" {word}" in f" {names}"]
    if len(word) < 3 or len(months) != 1 or not 1 <= len(numbers) <= 2:
        return None
    (month,) = months
    if len(numbers) == 1:
        # Jul-24 is a month, while 24-Jul may be a day that has lost its year.
        return _span(numbers[0], month) if len(numbers[0]) == 4 or month_first or order == "ymd" else None
    year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) < 4)
    year, day = numbers if year_first else numbers[::-1]
    return _span(year, month, int(day))


def _read(text: str, order: Order, stated: bool) -> Span | None:
    """The span under one order of day, month and year. Most spellings mean the same under all."""
    if iso := _ISO.fullmatch(text):
        return _span(iso[1], int(iso[2]), int(iso[3]))
    if whole := re.fullmatch(r"([0-9]{5})[.,][0-9]+|([0-9]{4,8})(?:[.,]0+)?", text):
        digits = whole[1] or whole[2]
        if stated and order != "ymd" and len(digits) == 8:
            return _read(f"{digits[:2]}/{digits[2:4]}/{digits[4:]}", order, stated)
        return _from_digits(digits)
    if quarter := re.fullmatch(r"([0-9]{4})[- ]?q([1-4])|q([1-4])[- /]?([0-9]{4})", text):
        return _span(quarter[1] or quarter[4], 3 * int(quarter[2] or quarter[3]) - 2, months=3)
    if year := re.fullmatch(r"(?:fy|ay|uy|py|uwy) ?'?([0-9]{4}|[0-9]{2})", text):
        return _span(year[1])
    numbers = re.findall(r"[0-9]+", text)
    words = [
        word for word in re.findall(r"[^\W\d]+", text) if word not in ("st", "nd", "rd", "th", "de", "of")
    ]
    if any(len(number) > 4 for number in numbers):
        return None
    if words:
        return _with_month_name(words[-1], numbers, order if stated else "dmy", text[0].isalpha())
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


def _financial_years(spellings: list[str], order: Order | None) -> dict[str, Span | None]:
    """2015/16 as the year 2015. 2009/10 is a month among months, and so is a lone 2009-10."""
    pairs = {text: found for text in spellings if (found := re.fullmatch(_TWO_YEARS, text))}
    if not all((int(found[2]) - int(found[1])) % 100 == 1 for found in pairs.values()):
        return {}
    months = [text for text in pairs if _read(text, "ymd", False)]
    if len(months) == len(pairs) and (order == "ymd" or (len(months) == 1 and "-" in months[0])):
        return {}
    return {text: _span(found[1]) for text, found in pairs.items()}


class _DateColumn:
    """The readings of a coded column's distinct cells, under the orders that leave fewest unread."""

    def __init__(self, table: Table, cells: pl.Series, needed: pl.Series, order: Order | None) -> None:
        self.table, self.cells, self.needed = table, cells, needed
        texts, self.codes = distinct(cells)
        self.days = texts.str.normalize("NFKC").str.strip_chars().str.replace(_TIME, "").str.to_lowercase()
        spellings = [
            day for day in self.days.unique() if day not in NO_VALUE and not re.fullmatch(_PLACEHOLDER, day)
        ]
        fixed = _financial_years(spellings, order)
        if fixed:
            message = f"{table.title(cells.name)} holds years like 2015/16, which counts as 2015."
            table.findings.append(Finding(code="financial_years", level="note", message=message))
        if table.from_1904:
            serials = [day for day in spellings if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", day)]
            fixed |= {day: _from_digits(str(int(day[:5]) + _1904)) for day in serials}
        orders = (order,) if order else _ORDERS if any(map(_may_vary, spellings)) else _ORDERS[:1]
        readings = {
            each: {day: fixed.get(day) or _read(day, each, order is not None) for day in spellings}
            for each in orders
        }
        unread = {each: list(spans.values()).count(None) for each, spans in readings.items()}
        self.readings = {
            each: spans for each, spans in readings.items() if unread[each] == min(unread.values())
        }
        self.shown = set(self.readings) if len(orders) > 1 and len(self.readings) == 1 else set()

    def _refuse(self, days: list[str], problem: str) -> None:
        if days and len(positions := (self.days.is_in(days).gather(self.codes) & self.needed).arg_true()):
            where = f"{self.cells[positions[0]]!r:.60} in {self.table.title(self.cells.name)}"
            raise self.table.refusal(positions, f"{where} {problem}")

    def spans(self, usual: set[Order]) -> pl.DataFrame:
        best, *rivals = [each for each in self.readings if each in usual] or self.readings
        spans = self.readings[best]
        self._refuse(
            [day for day, span in spans.items() if span is None],
            "is not a date, or not in the order of the others. "
            "Write it like 2024-12-31, or correct claims.date_order.",
        )
        for rival in rivals:
            self._refuse(
                [day for day, span in spans.items() if self.readings[rival][day] != span],
                "could be read two ways, and no other date tells which. "
                f"Set claims.date_order to {best} or {rival} (d is day, m month and y year).",
            )
        ends = [spans.get(day) or (None, None) for day in self.days]
        lookup = pl.DataFrame(ends, schema={"first": pl.Date, "last": pl.Date}, orient="row")
        first = lookup["first"].gather(self.codes)
        last = first if lookup["first"].equals(lookup["last"]) else lookup["last"].gather(self.codes)
        return pl.DataFrame({"first": first, "last": last})


def parse_dates(
    table: Table, columns: dict[str, pl.Series], needed: pl.Series, order: Order | None
) -> dict[str, pl.DataFrame]:
    """The `first` and `last` day of each cell of coded columns. The `needed` rows must be readable.

    A column that does not show its order of day and month follows the others of its file.
    """
    read = {role: _DateColumn(table, cells, needed, order) for role, cells in columns.items()}
    usual = set[Order]().union(*(column.shown for column in read.values()))
    return {role: column.spans(usual) for role, column in read.items()}


def _may_vary(text: str) -> bool:
    return re.match(r"[0-9]{1,2}\W+[0-9]{1,2}\W", text) is not None
