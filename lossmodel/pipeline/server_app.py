"""The inside of the local server's process."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, nullcontext

import uvicorn
from filelock import FileLock
from prefect.settings import get_current_settings, temporary_settings

from lossmodel.pipeline.children import UNINTERRUPTED, imports_done


def serve_api(listener: socket.socket, temporary: bool, on_start: Callable[[], None]) -> None:
    if get_current_settings().api.url:
        return  # the user has a server, whose database this one must not touch
    # By default Prefect copies its UI into its own package, which may be read-only.
    with temporary_settings(
        set_defaults={"server.ui.static_directory": str(get_current_settings().home / "ui")}
    ):
        asyncio.run(_serve(listener, temporary, on_start))


async def _serve(listener: socket.socket, temporary: bool, on_start: Callable[[], None]) -> None:
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, access_log=False))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        # Starting migrates the database, which two servers at once or a sudden end would ruin.
        with FileLock(home / "lossmodel.lock"), UNINTERRUPTED:
            await stack.enter_async_context(app.router.lifespan_context(app))
        on_start()
        imports_done()
        # uvicorn would stop at Ctrl-C, before the interrupted run is recorded.
        server.capture_signals = nullcontext  # type: ignore[assignment]
        await server.serve([listener])
