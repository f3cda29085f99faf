"""The ways in which a run fails, and how much of each may reach Prefect."""

import sys
from pathlib import Path
from traceback import format_exception

from lossmodel.findings import InputError


class RunFailed(Exception):
    """A failure in our own words, which quote no claim. The command exits with 1."""


class GateFailed(RunFailed):
    """The results were written, to `folder`, but are not fit to use."""

    def __init__(self, message: str, folder: Path) -> None:
        super().__init__(message, folder)
        self.message, self.folder = message, folder

    def __str__(self) -> str:
        return self.message


class Refused(InputError):
    """Stands for an `InputError` whose message is on standard error already."""


def withheld(error: Exception) -> Exception:
    """What Prefect may see in place of an error. Text that could quote a cell goes to the terminal."""
    if isinstance(error, RunFailed | Refused):
        return type(error)(*error.args)  # without its cause, which `copy` keeps once Dask is loaded
    if isinstance(error, InputError):
        print(error, file=sys.stderr, flush=True)
        return Refused(
            "Bad config or data. The reason is on the run's standard error; or use `lossmodel check`."
        )
    print(*format_exception(error), sep="", file=sys.stderr, flush=True)
    return RunFailed(f"The run failed with a {type(error).__name__}, which is on its standard error.")
