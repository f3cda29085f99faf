"""Pooled headlines against separate fits, on held-out claims of the French motor book's regions.

Usage: python -m benchmarks.credibility [SPLITS]
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

from lossmodel import analyse, config_from

CAP, LAYER, LEVEL = 20_000, (5000, 45_000), 0.99
COLUMNS = ("Counts", "Loss cost capped at 20,000", "Layer 45,000 xs 5,000", "99% VaR")


def held_out_errors(public: Path, share: float, seed: int) -> dict[str, np.ndarray]:
    """Poisson deviance of the counts, squared errors per unit of exposure, and the VaR's pinball loss.

    Each claim is fitted with probability `share`, like observing that share of every region's exposure.
    """
    claims, table = pl.read_csv(public / "french_motor.csv"), public / "french_motor_exposure.csv"
    fitted = pl.Series(np.random.default_rng(seed).random(claims.height) < share)
    settings = {
        "claims": {"amount": "ClaimAmount", "segment": "Region"},
        "exposure": {"file": str(table), "amount": "Exposure"},
        "measures": {
            "levels": [LEVEL],
            "limits": [CAP],
            "layers": [{"attachment": LAYER[0], "limit": LAYER[1]}],
        },
    }
    exposure, errors, rest = dict(pl.read_csv(table).iter_rows()), {}, (1 - share) / share
    for way, credibility in (("pooled", True), ("separate", False)):
        errors[way] = np.zeros(len(COLUMNS))
        for segment in analyse(
            config_from(settings | {"credibility": credibility}), claims.filter(fitted)
        ).segments:
            if segment.selected:
                held = claims.filter(~fitted, Region=segment.name)["ClaimAmount"].to_numpy()
                figure, size = segment.fit().estimate, exposure[segment.name]
                count, gap = rest * figure("frequency").value, held - figure("var", LEVEL).predictive
                errors[way] += [
                    2 * special.kl_div(len(held), count),
                    (count * figure("limited_mean", CAP).value - held.clip(0, CAP).sum()) ** 2 / size,
                    (rest * figure("annual_layer", LAYER).value - (held - LAYER[0]).clip(0, LAYER[1]).sum())
                    ** 2
                    / size,
                    (gap * (LEVEL - (gap < 0))).sum(),
                ]
    return errors


def main(public: Path, splits: int) -> None:
    print("Held-out error of the pooled figures, as a share of the separate fits':\n")
    print(f"| Claims fitted | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for share in (0.1, 0.5):
        each = [held_out_errors(public, share, seed) for seed in range(splits)]
        ratios = sum(errors["pooled"] for errors in each) / sum(errors["separate"] for errors in each)
        print(f"| {share:.0%} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main(Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"]), int(sys.argv[1]) if sys.argv[1:] else 3)
