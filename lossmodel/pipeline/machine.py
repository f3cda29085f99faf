"""Settings of the machine rather than of a book. None of them changes a number."""

import re
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lossmodel.findings import InputError


class Machine(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOSSMODEL_", env_ignore_empty=True, frozen=True)

    workers: PositiveInt | None = None  # local processes; without it, one for each core
    dask: str | None = None  # a scheduler's address
    dask_wait: PositiveFloat = 60  # seconds for which a cluster may have no workers
    cache: Path = Field(default_factory=lambda: user_cache_path("lossmodel"))
    cache_size: ByteSize = ByteSize(5 * 10**9)

    @field_validator("dask")
    @classmethod
    def _an_address(cls, address: str | None) -> str | None:
        # Dask takes a minute to give up on a malformed one.
        if address is not None and not re.fullmatch(r"((tcp|tls|ucx|wss?)://)?[^/\s]+:\d{1,5}", address):
            raise ValueError("Write the scheduler's address like tcp://scheduler:8786")
        return address


def this_machine(**given: object) -> Machine:
    """The environment's settings, overridden by those of `given` that are not None."""
    try:
        return Machine(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            name = str(problem["loc"][0])
            source = f"LOSSMODEL_{name.upper()}" if given.get(name) is None else f"--{name}"
            reason = problem["msg"].removeprefix("Value error, ")
            lines.append(f"{source}: found {problem['input']!r}. {reason}.")
        raise InputError("\n".join(lines)) from None
