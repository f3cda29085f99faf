"""What a worker does. Values come in and go out, so it needs no claim file, report folder or server."""

from collections.abc import Callable
from functools import cache

from threadpoolctl import threadpool_limits

import lossmodel.workflow
from lossmodel.executor import attempted
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.packing import code_digest

CODE = code_digest(lossmodel.workflow.__name__)  # as it was when this process loaded it


@cache
def _one_thread() -> None:
    """There is a worker for each core already. Only libraries that are loaded by now are held to it."""
    import scipy.linalg  # noqa: F401

    threadpool_limits(1)


def on_worker[T](code: str, step: Callable[..., T], *arguments: object) -> T:
    if code != CODE:
        raise RunFailed(
            "A worker has other versions of lossmodel or its numerical libraries than this run. "
            "If one has just changed, run again. On a cluster, install the same ones and restart the workers."
        )
    _one_thread()
    return attempted(step, *arguments)
