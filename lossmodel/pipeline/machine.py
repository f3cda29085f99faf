"""Settings of the machine rather than of a book. None of them changes a number."""

from pathlib import Path

from platformdirs import user_cache_path
from pydantic import ByteSize, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from lossmodel.findings import InputError


class Machine(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOSSMODEL_", env_ignore_empty=True, frozen=True)

    workers: PositiveInt | None = None  # local processes; without it, one for each core
    dask: str | None = None  # a scheduler's address
    cache: Path = Field(default_factory=lambda: user_cache_path("lossmodel"))
    cache_size: ByteSize = ByteSize(5 * 10**9)


def this_machine(**given: object) -> Machine:
    """The environment's settings, overridden by those of `given` that are not None."""
    try:
        return Machine(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            name = str(problem["loc"][0])
            source = f"LOSSMODEL_{name.upper()}" if given.get(name) is None else f"--{name}"
            lines.append(f"{source}: found {problem['input']!r}. {problem['msg']}.")
        raise InputError("\n".join(lines)) from None
