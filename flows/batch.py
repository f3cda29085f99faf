"""Run every config in a folder."""

from pathlib import Path

from prefect import get_run_logger

from lossmodel.config import load_config
from lossmodel.findings import InputError
from lossmodel.pipeline.errors import RunFailed, withheld
from lossmodel.pipeline.run import run_config
from lossmodel.pipeline.tasks import discreet_flow


@discreet_flow("lossmodel-batch")
def run_batch(folder: Path = Path("configs"), out: Path = Path("reports")) -> list[Path]:
    """Run each config in `folder` as a subflow, and fail at the end if any of them did."""
    configs = sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")])
    if not configs:
        raise RunFailed(f"{folder}: holds no .yaml or .yml file. Name the folder of configs.")
    published, failures = [], []
    names: dict[str, Path] = {}
    for config in configs:
        try:
            name = load_config(config).name
            if (first := names.setdefault(name.casefold(), config)) != config:
                # Each would take the other's reports for its own history.
                raise RunFailed(f"is named {name!r}, as {first} is. Give each its own `name`.")
            published.append(run_config(config, out))
        except (InputError, RunFailed) as error:
            failures.append(f"{config.name}: {withheld(error)}")
            get_run_logger().error("%s", failures[-1])
    if failures:
        raise RunFailed("\n".join([f"{len(failures)} of {len(configs)} configs failed.", *failures]))
    return published
