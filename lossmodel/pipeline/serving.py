"""Configs as Prefect deployments, which this process runs on their schedules."""

import asyncio
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from filelock import FileLock
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.deployments.runner import EntrypointType
from prefect.logging import get_logger
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import get_current_settings

from lossmodel.config import Config, load_config
from lossmodel.config.schedule import Schedule
from lossmodel.findings import InputError
from lossmodel.pipeline.connection import connected, users_server
from lossmodel.pipeline.progress import show_outcome
from lossmodel.pipeline.run import run_config
from lossmodel.pipeline.server import start_server

LOOK_EVERY = 5  # seconds, for a run that is due and for an edited schedule


def serve_configs(configs: dict[Path, Config], out: Path, port: int) -> None:
    with ExitStack() as stack:
        if address := users_server():
            show_outcome([f"Prefect server: {address}"])
        else:
            stack.enter_context(_own_server(port))
        asyncio.run(_serve(configs, out))


@contextmanager
def _own_server(port: int) -> Iterator[None]:
    password, source = _password()
    with ExitStack() as stack:
        try:
            server = stack.enter_context(start_server(port, password, temporary=False))
        except OSError as error:
            raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}. Name another port.") from None
        stack.enter_context(connected(server))
        # In a run's process, Prefect lets the environment override the settings.
        os.environ.update(PREFECT_API_URL=f"{server.address}/api", PREFECT_API_AUTH_STRING=password)
        show_outcome([f"Prefect UI: {server.address}", f"Its password is in {source}"])
        yield


def _password() -> tuple[str, str]:
    """With where it is kept. Whoever can reach an open server can have this process run their code."""
    settings = get_current_settings()
    if settings.server.api.auth_string:
        return settings.server.api.auth_string.get_secret_value(), "PREFECT_SERVER_API_AUTH_STRING"
    path = settings.home / "lossmodel-password"
    with FileLock(settings.home / "lossmodel.lock"):
        path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(f"lossmodel:{secrets.token_urlsafe()}\n")
        return path.read_text().strip(), str(path)


async def _serve(configs: dict[Path, Config], out: Path) -> None:
    runner = Runner("lossmodel", query_seconds=LOOK_EVERY, limit=1)  # a run takes every core
    for path, config in configs.items():
        await _skip_overdue(await _deploy(runner, config.name, path, out, config.schedule))
    async with asyncio.TaskGroup() as group:
        followers = [
            group.create_task(_follow(runner, path, config, out)) for path, config in configs.items()
        ]
        await runner.start()
        for follower in followers:
            follower.cancel()


async def _deploy(runner: Runner, name: str, path: Path, out: Path, schedule: Schedule | None) -> UUID:
    lines = []
    if schedule:
        lines = [Cron(cron, schedule.timezone, day_or) for cron, day_or in schedule.spelt_out()]
    deployment = await runner.aadd_flow(
        run_config,
        name=name.translate(str.maketrans("%&", "__")),  # Prefect refuses them
        schedules=lines,
        parameters={"config": str(path), "out": str(out)},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    show_outcome([f"{name}: {f'{schedule.cron} ({schedule.timezone})' if schedule else 'no schedule'}"])
    return deployment


async def _skip_overdue(deployment: UUID) -> None:
    """After an unclean stop the schedule was never paused, and its missed runs would all start now."""
    overdue = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment]},
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "tags": {"all_": ["auto-scheduled"]},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    async with get_client() as client:
        while runs := await client.read_flow_runs(flow_run_filter=overdue):
            for run in runs:
                await client.delete_flow_run(run.id)


async def _follow(runner: Runner, path: Path, config: Config, out: Path) -> None:
    """Each run reads its config afresh, but the server must be told of a new schedule."""
    schedule = config.schedule
    while True:
        await asyncio.sleep(LOOK_EVERY)
        try:
            if (edited := load_config(path).schedule) != schedule:
                await _deploy(runner, config.name, path, out, edited)
                schedule = edited
        except InputError:
            pass  # the old schedule stays, and its next run fails with this message
        except Exception as error:
            get_logger("runner").warning("The new schedule of %s is not in force yet: %s", path, error)
