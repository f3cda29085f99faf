"""What a command sets up around a flow: workers, the display, and a server if the user has none."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lossmodel.findings import InputError
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import Machine
from lossmodel.pipeline.progress import shown
from lossmodel.pipeline.workers import open_workers


@contextmanager
def session(machine: Machine | None) -> Iterator[None]:
    """Import flows inside it, so that the workers load PyMC meanwhile. Without a machine, none start."""
    # Prefect's log still goes to its server. On the console it would repeat ours, with tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    gc.set_threshold(200_000)  # at the default, collections take a fifth of the time of the imports
    try:
        with ExitStack() as stack:
            stack.enter_context(shown())
            if machine:
                stack.enter_context(open_workers(machine))
            from lossmodel.pipeline.server import server_for_one_run

            stack.enter_context(server_for_one_run())
            yield
    except (InputError, RunFailed):
        raise
    except Exception as error:  # the flows explain their own failures, so this is one of Prefect's
        raise RunFailed(
            f"Prefect could not run the flow: {error}\n"
            "Check PREFECT_API_URL if you set it; otherwise, that PREFECT_HOME (~/.prefect) can be written."
        ) from error
    finally:
        gc.freeze()  # spares the exit a search through every module's objects
