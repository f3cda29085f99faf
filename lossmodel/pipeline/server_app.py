"""The inside of the local server's process."""

import asyncio
import os
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import uvicorn
from filelock import FileLock
from prefect.settings import get_current_settings, temporary_settings

from lossmodel.pipeline.children import UNINTERRUPTED, imports_done

DATABASE = "lossmodel.db"  # not prefect.db, which another install of Prefect would migrate to its own version


def serve_api(listener: socket.socket, temporary: bool, on_start: Callable[[], None]) -> None:
    if get_current_settings().api.url:
        return  # the user has a server
    # uvicorn leaves signals alone outside the main thread. It would stop before the run's end is recorded.
    ThreadPoolExecutor(1).submit(_in_own_home, listener, temporary, on_start).result()


def _in_own_home(listener: socket.socket, temporary: bool, on_start: Callable[[], None]) -> None:
    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = f"sqlite+aiosqlite:///{home / DATABASE}"
    os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = database  # for whatever reads its settings anew
    own: dict[Any, Any] = {"server.database.connection_url": database}
    # By default Prefect copies its UI into its own package, which may be read-only.
    with temporary_settings(own, set_defaults={"server.ui.static_directory": str(home / "lossmodel-ui")}):
        asyncio.run(_serve(listener, temporary, home, on_start))


async def _serve(listener: socket.socket, temporary: bool, home: Path, on_start: Callable[[], None]) -> None:
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, access_log=False))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    async with AsyncExitStack() as stack:
        # Starting migrates the database, which two servers at once or a sudden end would ruin.
        with FileLock(home / "lossmodel.lock"), UNINTERRUPTED:
            await stack.enter_async_context(app.router.lifespan_context(app))
        on_start()
        imports_done()
        await server.serve([listener])
