"""A tower with reinstatements, side by side with PAL and gemact, for the same error in the net 1-in-200 year.

Usage: python -m benchmarks.capital [PAL'S PYTHON [GEMACT'S PYTHON]]

PAL needs Python 3.13, so install proteusllp-actuarial-library in an environment of its own. Each program runs
in its own process. Times are the processor's, after a first small run, and memory is the peak that a further
run allocates.
"""

import json
import subprocess
import sys
import time
import tracemalloc

import numpy as np

RATE, SHAPE, SCALE, FLOOR = 50, 0.5, 100_000.0, 100_000.0  # Poisson counts of generalised Pareto claims
# Attachment, limit, premium, and the number of reinstatements, each at 100%.
TOWER = [(1e6, 1e6, 500_000, 3), (2e6, 3e6, 500_000, 2), (5e6, 5e6, 200_000, 1), (10e6, 10e6, 100_000, 1)]
LEVEL = 0.995
PAL_YEARS, GEMACT_YEARS, OUR_SEEDS = 1_000_000, 20_000, 20


def quantile_and_error(net: np.ndarray) -> tuple[float, float]:
    """Of independent years: the binomial error of the probability, times the quantile function's slope."""
    low, var, high = np.quantile(net, [LEVEL - 0.001, LEVEL, LEVEL + 0.001])
    return var, np.sqrt(LEVEL * (1 - LEVEL) / len(net)) * (high - low) / 0.002


def pal(years: int, seed: int) -> dict:
    from pal import config, distributions
    from pal.contracts import XoLTower
    from pal.frequency_severity import FrequencySeverityModel

    config.n_sims, config.rng = years, np.random.default_rng(seed)
    claims = FrequencySeverityModel(
        distributions.Poisson(RATE), distributions.GPD(SHAPE, SCALE, FLOOR)
    ).generate()
    attachments, limits, premiums, counts = map(list, zip(*TOWER, strict=True))
    tower = XoLTower(
        limits,
        attachments,
        premiums,
        reinstatement_cost=[[1.0] * count for count in counts],
        aggregate_limit=[limit * (count + 1) for limit, count in zip(limits, counts, strict=True)],
    )
    found = tower.apply(claims)
    net = claims.aggregate() - found.recoveries.aggregate() + found.reinstatement_premium
    var, error = quantile_and_error(np.asarray(net.values))
    summaries = [layer.summary for layer in tower.layers]
    return {
        "var": var,
        "error": error,
        "recoveries": [one["mean"] for one in summaries],
        "errors": [one["std"] / years**0.5 for one in summaries],
    }


def _gemact_model(layers: object, **method: object) -> object:
    import gemact
    import twiggy

    twiggy.emitters.clear()  # its log of every step
    return gemact.LossModel(
        frequency=gemact.Frequency("poisson", {"mu": RATE}),
        severity=gemact.Severity("genpareto", {"c": SHAPE, "scale": SCALE, "loc": FLOOR}),
        policystructure=gemact.PolicyStructure(layers),
        **method,
    )


def gemact(years: int, seed: int) -> dict:
    """Its tower's first layer keeps what the others do not pay. It takes no reinstatement premiums."""
    from gemact import Layer, LayerTower

    layers = [
        Layer(cover=limit, deductible=start, aggr_cover=limit * (count + 1))
        for start, limit, _, count in TOWER
    ]
    tower = LayerTower(Layer(cover=TOWER[0][0], deductible=0), *layers)
    return {
        "var": float(
            _gemact_model(tower, aggr_loss_dist_method="mc", n_sim=years, random_state=seed).ppf(LEVEL)
        )
    }


def gemact_premiums() -> list[float]:
    """Each layer alone, by its FFT."""
    from gemact import Layer

    return [
        _gemact_model(
            Layer(cover=limit, deductible=start, n_reinst=count, reinst_percentage=1.0),
            aggr_loss_dist_method="fft",
            sev_discr_method="massdispersal",
            n_sev_discr_nodes=1 << 10,
            n_aggr_dist_nodes=1 << 15,
        ).pure_premium_dist[0]
        for start, limit, _, count in TOWER
    ]


def lossmodel(years: int, seed: int) -> dict:
    """All that a run does: the FFT, the years, the prices, both views' figures and the year-loss table."""
    from tests.reinsurance.books import book_loss, capital_of, source_of
    from tests.support import severity_of

    claims = severity_of(("pareto", SCALE / SHAPE, 1 / SHAPE), floor=FLOOR)
    tower = [
        {
            "name": str(start),
            "attachment": start,
            "limit": limit,
            "premium": premium,
            "reinstatements": [1] * count,
        }
        for start, limit, premium, count in TOWER
    ]
    found = capital_of(book_loss(source_of(claims, RATE)), [{"tower": tower}], seed=seed, years=years)
    worst = found.figure("net", "annual_var", LEVEL)
    return {
        "var": worst.predictive,
        "error": worst.mc_error,
        "recoveries": [one.expected_recovery for one in found.treaties],
        "premiums": [one.pure_premium for one in found.treaties],
    }


def measured(name: str, years: int, seeds: int) -> dict:
    program = globals()[name]
    program(2000, 0)
    started = time.process_time()
    runs = [program(years, seed) for seed in range(1, seeds + 1)]
    seconds = (time.process_time() - started) / seeds
    tracemalloc.start()
    program(years, 0)
    megabytes = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    found = {key: np.mean([run[key] for run in runs], axis=0).tolist() for key in runs[0]}
    found |= {"premiums": gemact_premiums()} if name == "gemact" else {}
    scatter = float(np.std([run["var"] for run in runs], ddof=seeds > 1))
    return found | {
        "years": years,
        "seconds": seconds,
        "megabytes": megabytes,
        "scatter": scatter,
    }


def in_a_process(python: str, name: str, years: int, seeds: int = 1) -> dict:
    command = [python, "-m", "benchmarks.capital", "--measure", name, str(years), str(seeds)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def main(pal_python: str = sys.executable, gemact_python: str = sys.executable) -> None:
    theirs = in_a_process(pal_python, "pal", PAL_YEARS)
    second = in_a_process(gemact_python, "gemact", GEMACT_YEARS)
    second["error"] = theirs["error"] * (PAL_YEARS / GEMACT_YEARS) ** 0.5  # its years are independent too
    ours = in_a_process(sys.executable, "lossmodel", 320_000, OUR_SEEDS)
    stated, ours["error"] = ours["error"], max(ours["error"], ours["scatter"])
    print("| | Years | Net 1-in-200 year | Its error | Seconds | Seconds for PAL's error | Memory, MB |")
    print("|---|---|---|---|---|---|---|")
    for name, run in {"lossmodel": ours, "PAL": theirs, "gemact": second}.items():
        equal = run["seconds"] * (run["error"] / theirs["error"]) ** 2
        print(
            f"| {name} | {run['years']:,} | {run['var']:,.0f} | {run['error'] / run['var']:.2%} | "
            f"{run['seconds']:.2f} | {equal:.2f} | {run['megabytes']:,.0f} |"
        )
    print(f"\nOur stated error is {stated:,.0f}; over {OUR_SEEDS} seeds the sd is {ours['scatter']:,.0f}.\n")
    print("| Layer | Expected recovery | PAL's | Pure premium | gemact's |\n|---|---|---|---|---|")
    columns = ours["recoveries"], theirs["recoveries"], ours["premiums"], second["premiums"]
    for (start, limit, *_), *row in zip(TOWER, *columns, strict=True):
        print(f"| {limit / 1e6:g}m xs {start / 1e6:g}m | {' | '.join(f'{one:,.0f}' for one in row)} |")
    assert abs(ours["var"] - theirs["var"]) < 4 * np.hypot(ours["error"], theirs["error"]), (
        "PAL's VaR differs"
    )
    assert (np.abs(np.subtract(*columns[:2])) < 4 * np.array(theirs["errors"])).all(), (
        "PAL's recoveries differ"
    )
    assert np.allclose(*columns[2:], rtol=0.005), "gemact's premiums differ"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measured(sys.argv[2], *map(int, sys.argv[3:]))))
    else:
        main(*sys.argv[1:])
