"""What a command sets up around a flow: workers, the display, and a server if the user has none."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from lossmodel.findings import InputError
from lossmodel.pipeline.children import BEFORE_THREADS, collect_rarely, imports_done, stop_within
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import Machine
from lossmodel.pipeline.server import start_server

GRACE = 4  # seconds in which a run that is told to stop may tidy up


@contextmanager
def session(flow_module: str, machine: Machine | None) -> Iterator[None]:
    """The server starts while this process loads the statistics, which its workers then inherit."""
    # Prefect's log still goes to its server. On the console it would repeat ours, with tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    collect_rarely()
    with explained(), ExitStack() as stack:
        # Whether the user has a server is known only once Prefect is loaded, which is a second too late.
        server = stack.enter_context(
            start_server(0, secrets.token_urlsafe(), temporary=True, context=BEFORE_THREADS)
        )
        from lossmodel.pipeline.progress import shown
        from lossmodel.pipeline.workers import open_workers

        if machine:
            import_module("lossmodel.fitting.candidate")  # the slow libraries, but not polars and its threads
            stack.enter_context(open_workers(machine, BEFORE_THREADS))
        stop_within(GRACE)
        stack.enter_context(shown())
        from lossmodel.pipeline.connection import connected, users_server

        import_module(flow_module)
        imports_done()
        if not users_server():
            stack.enter_context(connected(server))
        yield


@contextmanager
def explained() -> Iterator[None]:
    """Around a command's use of Prefect. The flows explain their own failures, so any other is Prefect's."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # which Prefect reads as it is imported
    try:
        yield
    except (InputError, RunFailed):
        raise
    except Exception as error:
        raise RunFailed(
            f"Prefect could not run the flow: {type(error).__name__}: {error}\n"
            "Check PREFECT_API_URL if you set it; otherwise, that PREFECT_HOME (~/.prefect) can be written."
        ) from error
