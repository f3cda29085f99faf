"""Run every config in a folder."""

from pathlib import Path

from lossmodel.config import load_config
from lossmodel.findings import InputError
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.run import run_config

# After lossmodel, which turns Prefect's analytics off.
from prefect import flow, get_run_logger  # isort: skip


@flow(name="lossmodel-batch", persist_result=False)
def run_batch(folder: Path = Path("configs"), out: Path = Path("reports")) -> list[Path]:
    """Run each config in `folder` as a subflow, and fail at the end if any of them did."""
    configs = sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")])
    if not configs:
        raise InputError(f"{folder}: holds no .yaml or .yml file. Name the folder of configs.")
    published, failures = [], []
    names: dict[str, Path] = {}
    for config in configs:
        try:
            name = load_config(config).name
            if (first := names.setdefault(name.casefold(), config)) != config:
                # Each would take the other's reports for its own history.
                raise InputError(f"{config}: is named {name!r}, as {first} is. Give each its own `name`.")
            published.append(run_config(config, out))
        except Exception as error:
            get_run_logger().error("%s", error)
            failures.append(f"{config.name}: {error}")
    if failures:
        raise RunFailed("\n".join([f"{len(failures)} of {len(configs)} configs failed.", *failures]))
    return published
