"""Results made from other results, and readers of the report's files that share no code with it."""

import csv
from html.parser import HTMLParser
from itertools import cycle

import openpyxl

HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "../x",
    "$a^$",
    "Zürich/Nord",
    '"><img src=x onerror=alert(1)>',
    "[pay](https://example.invalid) *now* `x` | {{ 7 * 7 }}",
    "<r>&amp;</r>",
]


def renamed(results, names):
    """A segment for each name, copied from those that there are."""
    segments = [one.model_copy(update={"name": name}) for name, one in zip(names, cycle(results.segments))]
    return results.model_copy(update={"segments": segments})


def with_segment(results, place=0, **fields):
    segments = list(results.segments)
    segments[place] = segments[place].model_copy(update=fields)
    return results.model_copy(update={"segments": segments})


class Page(HTMLParser):
    """`tables` holds, by key, each such table's rows of texts. The headline's key is `grid`."""

    def __init__(self, folder, name="report.html"):
        super().__init__()
        self.tables, self.tags, self.words, self._cell = {}, [], [], None
        self.feed((folder / name).read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags.append((tag, named))
        if tag == "table":
            self._rows = []
            self.tables.setdefault(named.get("data-table", "grid"), []).append(self._rows)
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._cell = []

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._rows[-1].append("|".join(self._cell))
            self._cell = None

    def handle_data(self, data):
        self.words.append(data)
        if self._cell is not None and data.strip():
            self._cell.append(data.strip())

    def records(self, key, place=0):
        """The columns that name a row share one cell on the page, and are told apart here."""
        headings, *rows = self.tables[key][place]
        if key == "grid":
            return [dict(zip(headings, row, strict=False)) for row in rows]
        return [
            dict(zip(headings[0].split("|"), row[0].split("|"), strict=False))
            | dict(zip(headings[1:], row[1:], strict=True))
            for row in rows
        ]


def sheet_tables(folder):
    """Each table of the workbook by its title, as records of cells."""
    tables = {}
    for sheet in openpyxl.load_workbook(folder / "report.xlsx"):
        rows, top = list(sheet.iter_rows()), 0
        while top < len(rows):
            end = next(
                (n for n in range(top + 3, len(rows)) if all(c.value is None for c in rows[n])), len(rows)
            )
            headings = [cell.value for cell in rows[top + 2] if cell.value]
            records = [dict(zip(headings, row, strict=False)) for row in rows[top + 3 : end]]
            tables.setdefault(rows[top][0].value, []).extend(records)
            top = end + 2
    return tables


def csv_records(folder, name="estimates.csv"):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def number(shown):
    return float(shown.split("|")[0].replace(",", "").rstrip("†‡"))


def rounded(value):
    return float(f"{value:.3g}")
