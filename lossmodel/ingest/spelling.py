"""Amounts as ledgers write them: 1,234.50, 1.234,50 EUR, (1 234) or 1'234.-"""

import polars as pl

NO_VALUE = ["", "-", "--", "---", ".", "n/a", "n.a.", "na", "#n/a", "nan", "null", "none", "nil", "\\n"]

# Named one by one, because other letters beside a number (CR, MIO, k) change what it means.
_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MAD MXN "
    "MYR NGN NOK NZD PEN PHP PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR "
    "euros? kr z\u0142 K\u010d Ft S?Fr Rs lei"
)
_CURRENCY = rf"(?i)((?:US|AU?|CA?|NZ|HK|S|R)?\p{{Sc}}|(?:{_CODES.replace(' ', '|')})\.?)"
_SIGNS = {"\u20ac": "EUR", "EURO": "EUR", "EUROS": "EUR", "\u00a3": "GBP", "$": "USD", "US$": "USD"}
_DIGITS = r"[0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][-+]?[0-9]+)?"


def _value(digits: pl.Expr, decimal: str, thousands: str) -> pl.Expr:
    """The number if `decimal` is the decimal mark, or null where the digits are not grouped to suit it."""
    plain = rf"\d*(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    fits = digits.str.contains(rf"(?-u)^(?:{plain}|(?:{grouped}|{lakhs})(?:[{decimal}]\d*)?)$")
    bare = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
    return pl.when(fits).then(bare.cast(pl.Float64, strict=False))


def read_both_ways(text: pl.Series) -> pl.DataFrame:
    """Each cell's value under either decimal mark, its currency, and its bare text."""
    cell = pl.col("cell")
    sign = pl.when(cell.str.contains(r"^[-(]|-$")).then(-1.0).otherwise(1.0)
    signed = rf"^(?:[-+]? *{_DIGITS}|{_DIGITS} *-|\( *{_DIGITS} *\))$"
    digits = pl.when(cell.str.contains(signed)).then(cell.str.strip_chars("()+- "))
    dashes = ["\u2212", "\u2013", "\u2014"]
    return (
        text.rename("cell")
        .to_frame()
        .lazy()
        .select(cell.str.normalize("NFKC").str.replace_many([*dashes, "\u2019", "\0"], [*"---'", ""]))
        .select(
            cell.str.replace(_CURRENCY, " ").str.strip_chars().str.replace(r"([0-9])[.,]--?$", "${1}"),
            currency=cell.str.extract(_CURRENCY),
        )
        .with_columns(digits=digits, sign=sign)
        .select(
            "cell",
            "currency",
            point=_value(pl.col("digits"), ".", ",") * pl.col("sign"),
            comma=_value(pl.col("digits"), ",", ".") * pl.col("sign"),
        )
        .collect(engine="streaming")
    )


def share_of_numbers(text: pl.Series) -> float:
    """Of the cells that hold anything, the share that some decimal mark makes a number."""
    filled = read_both_ways(text).filter(~pl.col("cell").str.to_lowercase().is_in(NO_VALUE))
    return filled.select(pl.coalesce("point", "comma").is_not_null().mean()).item() or 0.0


def currencies_in(readings: pl.DataFrame) -> set[str]:
    marks = readings.filter(pl.coalesce("point", "comma").is_not_null())["currency"].drop_nulls().unique()
    return set(marks.str.to_uppercase().str.strip_chars(".").replace(_SIGNS))
