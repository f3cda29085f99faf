"""A candidate's fits as one step of the workflow, and the files that hold posteriors."""

import hashlib
import re
import unicodedata

from lossmodel.executor import StepFailed, attempted
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job


def fit_candidate(jobs: list[Job]) -> list[Fit | StepFailed]:
    """One model by each method. They run together because they share their search for modes."""
    fits = list[Fit | StepFailed]()
    for job in jobs:
        try:
            fits.append(attempted(job.run))
        except StepFailed as failure:
            fits.append(failure)
    return fits


def posterior_files(fits: dict[str, Fit]) -> dict[str, bytes]:
    from lossmodel.fitting.posterior_file import posterior_netcdf  # `analyse` need not wait for HDF5

    return {name: posterior_netcdf(fit) for name, fit in fits.items()}


def posterior_name(segment: str, model: str) -> str:
    """Safe on every file system. The digest tells apart names that differ in case or in what is dropped."""
    plain = (
        unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() for name in (segment, model)
    )
    words = [re.sub(r"\W+", "_", name).strip("_")[:30] for name in plain]
    mark = hashlib.sha256(ascii((segment, model)).encode()).hexdigest()[:12]
    return "-".join(["posterior", *filter(None, words), mark]) + ".nc"
