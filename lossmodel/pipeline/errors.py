"""The ways in which a run fails, other than bad input."""

from pathlib import Path


class RunFailed(Exception):
    """A failure whose message says all that the user needs. The command exits with 1."""


class StepFailed(Exception):
    """The statistics of one fit or one segment raised. The rest of the run goes on."""

    def __init__(self, reason: str, traceback: str) -> None:
        super().__init__(reason, traceback)
        self.reason, self.traceback = reason, traceback

    def __str__(self) -> str:
        return self.traceback


class GateFailed(RunFailed):
    """The results were written, to `folder`, but are not fit to use."""

    def __init__(self, message: str, folder: Path) -> None:
        super().__init__(message, folder)
        self.message, self.folder = message, folder

    def __str__(self) -> str:
        return self.message
