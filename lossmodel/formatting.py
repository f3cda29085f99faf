"""Numbers in words, the same in findings, reports and the terminal."""

import math
from functools import lru_cache


@lru_cache(maxsize=4096)
def _written_out(scientific: str) -> str:
    return f"{float(scientific):,.{max(2 - int(scientific.partition('e')[2]), 0)}f}"


def three_figures(number: float) -> str:
    """A parameter or a diagnostic, which takes an exponent where it is too long to write out."""
    if not math.isfinite(number):
        return "does not exist" if math.isnan(number) else "infinite"
    if number == 0:
        return "0"
    return _written_out(f"{number:.2e}") if 1e-6 <= abs(number) < 1e15 else f"{number:.2e}"


def rounded(number: float) -> float:
    """As `amount` shows it."""
    return float(f"{number:.3g}")


def amount(number: float) -> str:
    """An estimated amount of money, to three significant figures and never with an exponent."""
    if 1e-6 <= abs(number) < 1e15:
        return _written_out(f"{number:.2e}")
    if 0 < abs(number) < 1e-6:
        return "<0.000001" if number > 0 else "0"
    if 1e15 <= abs(number) < math.inf:
        return ">999 trillion" if number > 0 else "<-999 trillion"
    return three_figures(number)


def in_full(number: float) -> str:
    """An amount that names something, such as a limit, which rounding would turn into another."""
    return f"{number:,.15g}" if abs(number) >= 1e12 else f"{number:,.12g}"


def nominal(number: float) -> str:
    """In full if someone chose it, and rounded if it came from the claims or a trend."""
    return in_full(number) if number in (round(number), float(f"{number:.6g}")) else amount(number)


def percent(share: float) -> str:
    """Neither a small probability nor a large one is rounded to a certainty."""
    if 0 < share < 0.01:
        return "<0.0001%" if share < 1e-6 else f"{100 * share:.2g}%"
    if abs(share) >= 1e4:
        return ">1,000,000%" if share > 0 else "<-1,000,000%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:z,.1%}"


def change(share: float) -> str:
    """A relative change with its sign. One that rounds to nothing has none."""
    if abs(share) >= 1e4:
        return percent(share)
    return f"{share:+,.1%}" if abs(share) >= 0.0005 else "0.0%"


def level(probability: float) -> str:
    return f"{100 * probability:.10g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 3) -> str:
    """As in "a, b and c", or "a, b, c and 4 more"."""
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
