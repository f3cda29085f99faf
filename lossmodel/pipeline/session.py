"""What a command sets up around a flow: workers, the display, and a server if the user has none."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from lossmodel.findings import InputError
from lossmodel.pipeline.children import collect_rarely, imports_done
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import Machine
from lossmodel.pipeline.progress import shown
from lossmodel.pipeline.server import start_server
from lossmodel.pipeline.workers import open_workers


@contextmanager
def session(flow_module: str, machine: Machine | None) -> Iterator[None]:
    """The server, the workers and the flow's module load side by side. Without a machine, no workers do."""
    # Prefect's log still goes to its server. On the console it would repeat ours, with tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    collect_rarely()
    with explained(), ExitStack() as stack:
        # Whether the user has a server is known only once Prefect is loaded, which is a second too late.
        serving = stack.enter_context(ExitStack())
        server = serving.enter_context(start_server(0, secrets.token_urlsafe(), temporary=True))
        stack.enter_context(shown())
        if machine:
            stack.enter_context(open_workers(machine))
        from lossmodel.pipeline.connection import connected, users_server

        if users_server():
            serving.close()
        import_module(flow_module)
        if not users_server():
            stack.enter_context(connected(server))
        imports_done()
        yield


@contextmanager
def explained() -> Iterator[None]:
    """The flows explain their own failures, so any other is Prefect's."""
    try:
        yield
    except (InputError, RunFailed):
        raise
    except Exception as error:
        raise RunFailed(
            f"Prefect could not run the flow: {type(error).__name__}: {error}\n"
            "Check PREFECT_API_URL if you set it; otherwise, that PREFECT_HOME (~/.prefect) can be written."
        ) from error
