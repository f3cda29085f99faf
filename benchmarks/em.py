"""EM beside mixtools, scikit-learn and studenttmixture, on the same points and to the same likelihood.

Usage: python -m benchmarks.em. mixtools runs if Rscript is on the PATH and has it.
Our time covers sorting, compression and all starts; each peer makes one start.
"""

import shutil
import subprocess
import tempfile
import time

import numpy as np
from sklearn.mixture import GaussianMixture
from studenttmixture import EMStudentMixture
from threadpoolctl import threadpool_limits

from benchmarks.sampling import sample
from lossmodel.claims import Claims
from lossmodel.config.models import Model
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job

MIXTOOLS = """
suppressMessages(library(mixtools)); set.seed(1); x <- scan(commandArgs(TRUE)[1], quiet = TRUE)
invisible(capture.output(seconds <- system.time(fit <- gammamixEM(x, k = 2))[["elapsed"]]))
cat(seconds, format(fit$loglik, digits = 15))
"""


def in_mixtools(x: np.ndarray) -> tuple[float, float] | None:
    if not shutil.which("Rscript"):
        return None
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, x)
        done = subprocess.run(["Rscript", "-e", MIXTOOLS, file.name], capture_output=True, text=True)
    return None if done.returncode else tuple(map(float, done.stdout.split()))


def in_python(estimator):
    def run(x: np.ndarray) -> tuple[float, float]:
        started = time.perf_counter()
        estimator.fit(x[:, None])
        return time.perf_counter() - started, estimator.score(x[:, None]) * len(x)

    return run


def ours(x: np.ndarray, family: str) -> tuple[float, float]:
    claims, model = Claims.of(x, signed=family != "gamma"), Model.of(family, family)
    with threadpool_limits(1):
        fits = [Job("all", "two", "em", model, FitData.of(claims), seed).run().facts for seed in range(5)]
    return float(np.median([fit.seconds for fit in fits])), min(fit.log_likelihood for fit in fits)


def main() -> None:
    rng = np.random.default_rng(1)
    gammas = np.concatenate([rng.gamma(2, 1000, 16_000), rng.gamma(1.5, 8000, 4000)])
    normals = np.concatenate([rng.normal(0, 1, 333_333), rng.normal(1, 0.5, 666_667)])
    students = EMStudentMixture(2, tol=1e-8, max_iter=10_000, fixed_df=False)
    print("| Mixture | Points | Peer | Peer, s | Ours, s | We are ahead by | Our gain in log-likelihood |")
    print("|---" * 7 + "|")
    for family, x, name, peer in (
        ("gamma", gammas, "mixtools", in_mixtools),
        (
            "normal",
            normals,
            "scikit-learn",
            in_python(GaussianMixture(2, tol=1e-8, max_iter=10_000, random_state=1)),
        ),
        ("student_t", sample(1_000_000), "studenttmixture", in_python(students)),
    ):
        if (theirs := peer(x)) is None:
            print(f"| two `{family}` | {len(x):,} | {name} is not installed | | | | |")
            continue
        seconds, log_likelihood = ours(x, family)
        assert log_likelihood > theirs[1] - 0.01, f"{name} found a higher likelihood"
        print(
            f"| two `{family}` | {len(x):,} | {name} | {theirs[0]:.1f} | {seconds:.3f} "
            f"| {theirs[0] / seconds:,.0f} | {log_likelihood - theirs[1]:+.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
