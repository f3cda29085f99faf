"""Years of one source of claims, by inversion of its tables."""

import numpy as np
from numpy.typing import NDArray

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel, part

STRATIFIED_CLAIMS = 3  # the largest of each year take their uniforms from the caller


@part
def _uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """SplitMix64 (Steele, Lea and Flood, 2014), so that each year has a stream of its own."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, (float((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) * 2.0**-52


@part
def _crossing(table: NDArray[np.float32], row: int, value: float) -> tuple[int, float]:
    """The last column at which a falling row exceeds the value, and how far on it reaches the value."""
    low, width = 0, table.shape[1] - 1
    while width > 1:
        half = width // 2
        low += half if table[row, low + half] > value else 0
        width -= half
    start, end = float(table[row, low]), float(table[row, low + 1])
    return low, 0.0 if value >= start else 1.0 if value <= end else (start - value) / (start - end)


@part
def _total(table: tuple[Floats, Floats, NDArray[np.float32]], row: int, uniform: float) -> float:
    origins, offsets, survival = table
    low, share = _crossing(survival, row, uniform)
    return origins[row] + offsets[low] + share * (offsets[low + 1] - offsets[low])


@kernel
def draw_years(
    large: tuple[Floats, Floats, NDArray[np.float32]],
    contagion: Floats,
    alone: tuple[Floats, Floats, NDArray[np.float32]],
    beside: tuple[Floats, Floats, NDArray[np.float32]],
    rows: Ints,
    uniforms: Floats,
    seeds: NDArray[np.uint64],
    small: Floats,
    counts: Ints,
    amounts: Floats,
) -> None:
    """Fill in each year's small total, its number of large claims and, as far as they fit, their amounts.

    Claims come largest first. Let t be the expected number above an amount and c the contagion. Negative
    binomial claims then arrive as a birth process in the time log(1 + c t) / c, at the rate 1 + c k after k.
    """
    knots, log_ratios, log_rates = large
    filled = 0
    for year in range(len(rows)):
        row, state = rows[year], seeds[year]
        total, c, time, count = _total(alone, row, uniforms[0, year]), contagion[row], 0.0, 0
        while True:
            state, uniform = _uniform(state)
            if count < STRATIFIED_CLAIMS:
                uniform = uniforms[1 + count, year]
            time -= np.log1p(-uniform) / (1 + c * count)
            log_rate = np.log(np.expm1(c * time) / c if c > 0 else time)
            if log_rate >= log_rates[row, 0]:
                break
            if filled < len(amounts):
                low, share = _crossing(log_rates, row, log_rate)
                amounts[filled] = knots[low] * np.exp(share * log_ratios[low])
            filled += 1
            count += 1
            if c > 0:
                state, uniform = _uniform(state)
                total += _total(beside, row, uniform)
        small[year], counts[year] = total, count
