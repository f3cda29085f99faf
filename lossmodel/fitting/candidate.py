"""A candidate's fits as one step of the workflow."""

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
