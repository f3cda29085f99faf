"""Where every row and every unit of money of the claim files went."""

from pydantic import BaseModel

# In the order in which they are tried: a row gets the first that applies.
REASONS = {
    "header": "Repeated headers",
    "total": "Total and subtotal rows",
    "duplicate": "Repeated rows",
    "filtered": "Filtered out",
    "excluded": "Excluded by id",
    "empty": "No amount",
    "after_valuation": "After the valuation date",
    "superseded": "Earlier snapshots",
    "no_date": "No date",
    "out_of_window": "Outside the experience window",
    "nil": "Nil",
    "negative": "Negative",
    "at_deductible": "Equal to the deductible",
    "below_threshold": "Below the threshold",
    "merged": "Further transactions of the claims used",
}


class Exclusion(BaseModel, frozen=True):
    reason: str
    rows: int
    amount: float


class Reconciliation(BaseModel, frozen=True):
    """`rows` is `used` plus all of `set_aside`; `file_total` is `total` plus all of `set_aside_amounts`.

    Amounts are as in the file. Blank rows, and those down to the header, are not counted.
    """

    rows: int
    used: int
    total: float
    set_aside: dict[str, int] = {}
    set_aside_amounts: dict[str, float] = {}  # no entry where the rows hold no money of their own
    file_total: float
    exclusions: list[Exclusion] = []
    censored: int = 0
    modelled_total: float  # the claims used, ground-up, developed and trended
    segments: dict[str, int] = {}  # claims used in each
    control_total: float | None = None
    rows_of_lines: int | None = None  # with `claims.lines`, the file's rows; `rows` then counts their amounts

    def lines(self) -> list[tuple[str, int, float | None]]:
        """Label, rows and amount: what was read, what was set aside, and what is left."""
        read = f"Amounts read from {self.rows_of_lines:,} rows" if self.rows_of_lines else "Rows read"
        lines: list[tuple[str, int, float | None]] = [(read, self.rows, self.file_total)]
        for reason, rows in self.set_aside.items():
            if reason == "excluded":
                lines += [
                    (f"Excluded: {group.reason}", group.rows, group.amount) for group in self.exclusions
                ]
            else:
                lines.append((REASONS[reason], rows, self.set_aside_amounts.get(reason)))
        lines.append(("Claims used", self.used, self.total))
        if self.censored:
            lines.append(("Of which censored at their limit", self.censored, None))
        if self.modelled_total != self.total:
            lines.append(("As modelled: ground-up, developed and trended", self.used, self.modelled_total))
        return lines
