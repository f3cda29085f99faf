"""The two-Student-t model as anyone would write it, on every row. As a script, it fits a CSV file in PyMC."""

import sys
from statistics import NormalDist

import numpy as np
import pymc as pm

CENTRES, CENTRE_SD = (160, 170), 2
RANGES = {"scale": (1, 6), "df": (3, 8)}  # each holds 90% of a lognormal prior
LOG_PRIORS = {
    name: (np.log(ends).mean(), np.ptp(np.log(ends)) / (2 * NormalDist().inv_cdf(0.95)))
    for name, ends in RANGES.items()
}

STAN = f"""
data {{ int n; vector[n] x; }}
parameters {{ vector<offset=165>[2] location; vector<lower=0>[2] scale; vector<lower=0>[2] df; }}
model {{
  location ~ normal({list(CENTRES)}', {CENTRE_SD});
  scale ~ lognormal({LOG_PRIORS["scale"][0]}, {LOG_PRIORS["scale"][1]});
  df ~ lognormal({LOG_PRIORS["df"][0]}, {LOG_PRIORS["df"][1]});
  for (i in 1:n)
    target += log_mix(0.5, student_t_lpdf(x[i] | df[1], location[1], scale[1]),
                           student_t_lpdf(x[i] | df[2], location[2], scale[2]));
}}
"""


def sample_in_pymc(x: np.ndarray):
    """Four chains of 1,000 draws after warm-up, by the default sampler on both cores."""
    with pm.Model():
        components = [
            pm.StudentT.dist(
                mu=pm.Normal(f"components.{k}.location", centre, CENTRE_SD),
                sigma=pm.LogNormal(f"components.{k}.scale", *LOG_PRIORS["scale"]),
                nu=pm.LogNormal(f"components.{k}.df", *LOG_PRIORS["df"]),
            )
            for k, centre in enumerate(CENTRES)
        ]
        pm.Mixture("x", [0.5, 0.5], components, observed=x)
        return pm.sample(chains=4, cores=2, random_seed=1, quiet=True, compute_convergence_checks=False)


if __name__ == "__main__":
    sample_in_pymc(np.loadtxt(sys.argv[1], skiprows=1))
