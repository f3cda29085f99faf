"""A Prefect server on loopback, for those who have none. It starts before its parent has loaded Prefect."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from lossmodel.pipeline.children import SPAWN, Lifeline, become_child, lifeline
from lossmodel.pipeline.errors import RunFailed

LOOPBACK = "127.0.0.1"

# One run needs its tasks recorded, and nothing else of a server.
NOT_FOR_ONE_RUN = (
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED",
)


@dataclass(frozen=True)
class Server:
    address: str
    password: str
    _news: Connection

    def wait(self) -> None:
        try:
            fault = self._news.recv_bytes().decode()
        except EOFError:
            fault = "its process died"
        if fault:
            raise RunFailed(
                f"Prefect's server did not start: {fault}\nCheck that the folder PREFECT_HOME "
                "(~/.prefect by default) can be written and has space, or name another."
            )


@contextmanager
def start_server(port: int, password: str, *, temporary: bool, context: Any = SPAWN) -> Iterator[Server]:
    """Returns at once; port 0 takes a free one. Unless it is temporary, it schedules runs and has a UI."""
    with ExitStack() as joining, lifeline() as line:
        news, sender = context.Pipe(duplex=False)
        with socket.create_server((LOOPBACK, port)) as listener, sender:
            address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            settings = {
                "PREFECT_SERVER_API_AUTH_STRING": password,
                "PREFECT_SERVER_UI_API_URL": f"{address}/api",
                "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
                "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",  # in a file that installs share
            } | dict.fromkeys(NOT_FOR_ONE_RUN if temporary else (), "false")
            process = context.Process(target=_serve, args=(line, sender, listener, settings, temporary))
            process.start()
            joining.callback(process.join)
        yield Server(address, password, joining.enter_context(news))


def _serve(
    line: Lifeline, news: Connection, listener: socket.socket, settings: dict[str, str], temporary: bool
) -> None:
    become_child(line)
    os.environ.update(settings)
    try:
        from lossmodel.pipeline.server_app import serve_api

        serve_api(listener, temporary, on_start=lambda: news.send_bytes(b""))
    except Exception as error:
        news.send_bytes(f"{type(error).__name__}: {error}".splitlines()[0].encode(errors="replace"))
