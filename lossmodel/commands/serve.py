"""`lossmodel serve`: scheduled runs."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from lossmodel.config import Config, load_config
from lossmodel.findings import InputError
from lossmodel.pipeline.children import stop_within
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.session import explained

GRACE = 20  # seconds in which to end a run and pause the schedules
Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535), show_default=False)]


def serve(*configs: Path, out: Path = Path("reports"), port: Port = 0) -> None:
    """Run each config on its schedule, until stopped.

    Parameters
    ----------
    configs
        Config files, each with a `schedule`.
    out
        Each report goes in a new folder under OUT/<name>/.
    port
        The local server's port. Without it, a free one.
    """
    if not configs:
        raise InputError("Name the configs to run, like `lossmodel serve motor.yaml`.")
    this_machine()  # a bad setting is refused now, and not at the first run
    served: dict[Path, Config] = {}
    for path in configs:
        config = load_config(path)
        if config.schedule is None:
            raise InputError(f'{path}: has no schedule. Add one like `schedule: {{cron: "0 6 1 * *"}}`.')
        for other, earlier in served.items():
            if earlier.name.casefold() == config.name.casefold():
                raise InputError(
                    f"{path}: is named {config.name!r}, as {other} is. Give each its own `name`."
                )
        served[path.absolute()] = config
    stop_within(GRACE)
    with explained():
        from lossmodel.pipeline.serving import serve_configs

        serve_configs(served, out.absolute(), port)
