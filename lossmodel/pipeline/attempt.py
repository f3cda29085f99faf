"""What the run and the study share: reading their input, and leaving a trace when they fail."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from traceback import format_exc

from lossmodel.config import Config
from lossmodel.executor import Held, StepFailed
from lossmodel.findings import InputError
from lossmodel.formatting import counted
from lossmodel.ingest import Book, read_book
from lossmodel.pipeline.errors import GateFailed, RunFailed
from lossmodel.pipeline.folders import Draft, new_draft
from lossmodel.pipeline.history import ERROR
from lossmodel.pipeline.progress import say
from lossmodel.pipeline.tasks import as_task

CONFIG = "config.yaml"


@contextmanager
def attempt(config: Config, out: Path) -> Iterator[Draft]:
    """A run folder to fill. Any failure but bad input leaves as `RunFailed`, with a folder on why."""
    home = out.absolute() / config.name
    try:
        with new_draft(home) as draft:
            (draft.path / CONFIG).write_text(config.as_yaml(), encoding="utf-8")
            yield draft
    except (InputError, GateFailed):
        raise
    except Exception as error:
        message = _explained(error, home)
        with suppress(OSError), new_draft(home) as draft:  # the disk may be what failed
            text = error.traceback if isinstance(error, StepFailed) else format_exc()
            (draft.path / ERROR).write_text(text, encoding="utf-8", errors="backslashreplace")
            (draft.path / CONFIG).write_text(config.as_yaml(), encoding="utf-8")
            message += f"\nDetails: {draft.publish('failed', message) / ERROR}"
        raise RunFailed(message) from error


def _explained(error: Exception, home: Path) -> str:
    if isinstance(error, RunFailed):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{error.filename or home}: {error.strerror}. Check the folder's free space and permissions, "
            "or name another with --out. Earlier reports are untouched."
        )
    kind = error.kind if isinstance(error, StepFailed) else type(error).__name__
    return f"The run failed through a fault in lossmodel or a library ({kind})."


def read_claims(config: Config) -> Held[Book]:
    def read() -> Held[Book]:
        book = read_book(config)
        say(f"{config.name}: {book.reconciliation.used:,} claims in {counted(len(book.segments), 'segment')}")
        return Held.of(book)

    return as_task("read claims", read)
