"""A Prefect server for those who have none. It is a thread of this process, so it cannot outlive it."""

import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from threading import Thread
from typing import Any

import uvicorn
from filelock import FileLock
from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings, temporary_settings

from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.tasks import ENDED

LOOPBACK = "127.0.0.1"
PATIENCE = 30  # seconds for the server to catch up, and again to stop
PAGE = 200  # the most task runs that the API returns at once

# One run needs its tasks recorded and nothing else of the server.
TEMPORARY = {
    "server.register_blocks_on_start": False,
    "server.services.event_persister.enabled": False,
    "server.services.triggers.enabled": False,
    "server.events.stream_out_enabled": False,
    "server.logs.stream_out_enabled": False,
    "server.logs.stream_publishing_enabled": False,
    "client.server_version_check_enabled": False,
}


def configured() -> bool:
    """Whether the user has a server, by the environment, a profile or any other of Prefect's ways."""
    return bool(get_current_settings().api.url)


@contextmanager
def server_for_one_run() -> Iterator[None]:
    if configured():
        yield
        return
    with local_server(0, secrets.token_urlsafe(), temporary=True):
        yield


@contextmanager
def local_server(port: int, password: str, *, temporary: bool) -> Iterator[str]:
    """Point Prefect at a new server and yield its address. Unless temporary, it schedules and has a UI."""
    exceptions = os.environ.get("no_proxy", os.environ.get("NO_PROXY"))
    os.environ["no_proxy"] = ",".join(filter(None, [exceptions, LOOPBACK]))  # a proxy would see the password
    with socket.create_server((LOOPBACK, port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        settings: dict[Any, Any] = {
            "api.url": f"{address}/api",
            "api.auth_string": password,
            "server.api.auth_string": password,
            "server.ui.api_url": f"{address}/api",
            "server.analytics_enabled": False,
        }
        with temporary_settings(settings | (TEMPORARY if temporary else {})), _serving(listener, temporary):
            try:
                yield address
            finally:
                _catch_up()


@contextmanager
def _serving(listener: socket.socket, temporary: bool) -> Iterator[None]:
    from prefect.server.api.server import create_app  # a second of imports that a user's own server spares

    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    app = create_app(ephemeral=temporary)
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    )
    thread = Thread(target=copy_context().run, args=[server.run, [listener]], daemon=True)
    with FileLock(home / "lossmodel.lock"):  # two servers that create the database at once ruin it
        thread.start()
        while not server.started:
            thread.join(0.01)
            if not thread.is_alive():
                raise RunFailed(f"Prefect's server did not start. Check that {home} can be written.")
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(PATIENCE)


def _catch_up() -> None:
    """Logs and task states reach the database in the background, and would be lost with the server."""
    APILogWorker.drain_all(timeout=PATIENCE)
    EventsWorker.drain_all(timeout=PATIENCE)
    deadline = time.monotonic() + PATIENCE
    with get_client(sync_client=True) as client:
        while ENDED and time.monotonic() < deadline:
            last = TaskRunFilter.model_validate({"id": {"any_": ENDED[-PAGE:]}})
            runs = client.read_task_runs(task_run_filter=last)
            if sum(bool(run.state and run.state.is_final()) for run in runs) == len(ENDED[-PAGE:]):
                break
            time.sleep(0.02)
    ENDED.clear()
