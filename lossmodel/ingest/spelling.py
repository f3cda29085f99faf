"""Amounts as ledgers write them: 1,234.50, 1.234,50 EUR, (1 234) or 1'234.-"""

import re

import polars as pl

NO_VALUE = ["", "-", "--", "---", ".", "n/a", "n.a.", "na", "#n/a", "nan", "null", "none", "nil", "\\n"]

# Named one by one, because other letters beside a number (CR, MIO, k) change what it means.
CODES = re.findall(
    r"\w+",
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MAD MXN "
    "MYR NGN NOK NZD PEN PHP PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR",
)
_WORDS = "|".join([*CODES, "euros?|kr|z\u0142|K\u010d|Ft|S?Fr|Rs|lei"])
_PREFIX = "(?:US|AU?|CA?|NZ|HK|S|R)?"
CURRENCY = rf"(?i:({_PREFIX}\p{{Sc}}|(?:{_WORDS})\.?))"
_SIGNS = {"\u20ac": "EUR", "EURO": "EUR", "EUROS": "EUR", "\u00a3": "GBP", "US$": "USD", "RMB": "CNY"}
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
            cell.str.replace(CURRENCY, " ").str.strip_chars().str.replace(r"([0-9])[.,]--?$", "${1}"),
            currency=cell.str.extract(CURRENCY),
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


def currency_named(text: str) -> str | None:
    """The currency in a sign, a header or a number format: its code, or a sign that several share."""
    letter = r"[^\W\d_]"
    signs = rf"(?:(?<!{letter}){_PREFIX})?[$\u00a2-\u00a5\u0e3f\u20a0-\u20c0]"
    found = re.search(rf"(?i){signs}|(?<!{letter})(?:{_WORDS})(?!{letter})", text)
    return found and _SIGNS.get(found[0].upper(), found[0].upper())
