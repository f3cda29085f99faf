"""Prefect's client, pointed at a local server."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings, temporary_settings

from lossmodel.pipeline.server import LOOPBACK, Server
from lossmodel.pipeline.tasks import ENDED

PATIENCE = 20  # seconds for the server to catch up


def users_server() -> str | None:
    """The API's address, if the environment, a profile or any other of Prefect's settings gives one."""
    return get_current_settings().api.url


@contextmanager
def connected(server: Server) -> Iterator[None]:
    exceptions = os.environ.get("no_proxy", os.environ.get("NO_PROXY"))
    os.environ["no_proxy"] = ",".join(filter(None, [exceptions, LOOPBACK]))  # a proxy would see the password
    settings: dict[Any, Any] = {
        "api.url": f"{server.address}/api",
        "api.auth_string": server.password,
        "client.server_version_check_enabled": False,
    }
    server.wait()
    with temporary_settings(settings):
        try:
            yield
        finally:
            _catch_up()


def _catch_up() -> None:
    """Logs and task states reach the database in the background, and would be lost with the server."""
    APILogWorker.drain_all(timeout=PATIENCE)
    EventsWorker.drain_all(timeout=PATIENCE)
    last = list(ENDED)  # the server records them in order
    ENDED.clear()
    chosen, deadline = TaskRunFilter.model_validate({"id": {"any_": last}}), time.monotonic() + PATIENCE
    with get_client(sync_client=True) as client:
        while last and time.monotonic() < deadline:
            runs = client.read_task_runs(task_run_filter=chosen)
            if sum(bool(run.state and run.state.is_final()) for run in runs) == len(last):
                break
            time.sleep(0.02)
