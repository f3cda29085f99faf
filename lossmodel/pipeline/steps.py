"""What a worker does. Values come in and go out, so it needs no claim file, report folder or server."""

import copyreg
from collections.abc import Callable
from functools import cache
from traceback import format_exc

import numpy as np
from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config.models import Model
from lossmodel.findings import InputError
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job
from lossmodel.pipeline.digests import code_digest
from lossmodel.pipeline.errors import RunFailed, StepFailed
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.families.family import Family


def _family(name: str) -> Family:
    return FAMILIES[name]


copyreg.pickle(Family, lambda family: (_family, (family.name,)))  # between processes, one travels by name


@cache
def one_thread() -> None:
    """There is a worker for each core already. Only libraries that are loaded by now are held to it."""
    import scipy.linalg  # noqa: F401

    threadpool_limits(1)


def warm_up() -> None:
    """Load PyMC and the kernels by using them on a few claims."""
    one_thread()
    claims = Claims.of(np.exp(np.random.default_rng(0).normal(size=40)))
    job = Job("warm-up", "lognormal", "bayes", Model.of("lognormal"), FitData.of(claims), seed=0)
    job.run()


def on_worker[T](code: str, step: Callable[..., T], *arguments: object) -> T:
    if code != code_digest():
        raise RunFailed(
            "A worker has other versions of lossmodel, numba, NumPy, PyMC, PyTensor or SciPy than this run. "
            "If one has just changed, run again. On a cluster, install the same ones and restart the workers."
        )
    one_thread()
    return attempted(step, *arguments)


def attempted[T](step: Callable[..., T], *arguments: object) -> T:
    """Tell a failure of the statistics from one of the machine, which must not decide between models."""
    try:
        return step(*arguments)
    except (InputError, MemoryError, OSError, ImportError):
        raise
    except Exception as error:
        raise StepFailed(f"{type(error).__name__}: {error}", format_exc()) from None
