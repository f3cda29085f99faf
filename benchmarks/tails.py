"""The default fit to a sample, asked for the whole book's 99% VaR and its layer from 99% to 99.8%.

Usage: python -m benchmarks.tails [real|small|simulated|stability] [REPEATS]
"""

import sys

import numpy as np
from scipy import stats

import lossmodel as lm
from benchmarks.books import LARGE, SIMULATED, SMALL, true_figures, whole_book

SIZES = (50, 300, 2000)
FARTHEST = 1e-3  # an estimate below this share of the truth counts as this


def peaks_over_threshold(sample, low, high):
    """The two figures from a maximum-likelihood generalised Pareto fit to the top tenth."""
    threshold = np.quantile(sample, 0.9)
    excess = sample[sample > threshold] - threshold
    shape, _, scale = stats.genpareto.fit(excess, floc=0)
    tail, share, x = (
        stats.genpareto(shape, threshold, scale),
        len(excess) / len(sample),
        np.geomspace(low, high, 200),
    )
    return tail.isf(0.01 / share), np.trapezoid(share * tail.sf(x), x)


def estimates(sample, threshold, low, high):
    fit = lm.fit(sample, threshold=threshold, levels=[0.99], layers=[(low, high - low)])
    return fit.estimate("var", 0.99), fit.estimate("layer", (low, high - low))


def trials(name, size, repeats):
    """(repeats, figures, 3): whether the interval covers, and the log error of ours and of the Pareto fit."""
    amounts, threshold = whole_book(name)
    (low, high, cost), found = true_figures(amounts), []
    for repeat in range(repeats):
        sample = np.random.default_rng([size, repeat]).choice(amounts, size, replace=False)
        each = zip(
            estimates(sample, threshold, low, high),
            peaks_over_threshold(sample, low, high),
            (low, cost),
            strict=True,
        )
        found.append(
            [
                [
                    one.low <= true <= one.high,
                    *np.abs(np.log(np.maximum([one.value / true, plain / true], FARTHEST))),
                ]
                for one, plain, true in each
            ]
        )
    return np.array(found)


def row(label, found):
    covered, ours, plain = found.mean(axis=0).T
    print(f"| {label} | {len(found)} | {covered[0]:.0%} | {covered[1]:.0%} | ", end="")
    print(" | ".join(f"{ratio:.2f}" for ratio in ours / plain) + " |", flush=True)


def coverage(books, sizes, repeats):
    print("| | Samples | VaR covered | Layer covered | VaR error | Layer error |\n" + "|---" * 6 + "|")
    found = {}
    for size in sizes:
        found[size] = [trials(name, size, repeats) for name in books]
        row(f"{size:,} claims", np.concatenate(found[size]))
    row("All", np.concatenate([one for each in found.values() for one in each]))
    for place, name in enumerate(books):
        row(name, np.concatenate([each[place] for each in found.values()]))


def stability(repeats):
    """How often the layer's price lies inside the interval after a fifth more claims."""
    inside, moves = [], []
    for name in LARGE:
        amounts, threshold = whole_book(name)
        low, high, _ = true_figures(amounts)
        for repeat in range(repeats):
            size = (40, 300)[repeat % 2]
            sample = np.random.default_rng([7, repeat]).choice(amounts, size * 6 // 5, replace=False)
            old, new = (estimates(part, threshold, low, high)[1] for part in (sample[:size], sample))
            inside.append([new.low <= price <= new.high for price in (old.value, old.predictive)])
            moves.append(abs(np.log(new.predictive / old.predictive)))
    median, predictive = np.mean(inside, axis=0)
    print(f"Inside the new interval: {median:.0%} of {len(inside)} old medians, {predictive:.0%} of means.")
    print(f"The mean moves by {np.expm1(np.median(moves)):.0%} in the median case.")


if __name__ == "__main__":
    part, repeats = (sys.argv[1:2] or ["real"])[0], int((sys.argv[2:3] or [14])[0])
    if part == "stability":
        stability(repeats)
    else:
        coverage(
            {"real": LARGE, "small": SMALL, "simulated": SIMULATED}[part],
            SIZES[: 2 if part == "small" else 3],
            repeats,
        )
