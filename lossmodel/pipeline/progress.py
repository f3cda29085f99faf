"""A run's progress: in its Prefect log, and on standard error where a command asks for it."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

_DISPLAY: ContextVar[Progress | None] = ContextVar("display", default=None)
_SUMMARY: ContextVar[list[str] | None] = ContextVar("summary", default=None)


def printable(text: str) -> str:
    """A name from a claim file must not move the cursor or forge a log line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def say(text: str, level: int = logging.INFO) -> None:
    from prefect import get_run_logger  # the display starts before Prefect is loaded

    get_run_logger().log(level, text := printable(text))
    if (display := _DISPLAY.get()) is None:
        return
    if display.disable:
        # In one write, so that the lines of two threads cannot mix.
        sys.stderr.write(f"{datetime.now().astimezone().isoformat(timespec='seconds')} {text}\n")
    else:
        display.console.print(Text(text), soft_wrap=True)


def warn(text: str) -> None:
    say(text, logging.WARNING)


@contextmanager
def shown() -> Iterator[None]:
    """A terminal gets a spinner and a clock under the lines; a log file gets each line with its time."""
    console = Console(stderr=True)
    columns = SpinnerColumn("line"), TextColumn("Running"), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_interactive
    ) as display:
        display.add_task("")
        token = _DISPLAY.set(display)
        try:
            yield
        finally:
            _DISPLAY.reset(token)


@contextmanager
def summary_kept() -> Iterator[list[str]]:
    """The lines that a flow leaves for its command, which need not then read a large book's results again."""
    token = _SUMMARY.set(lines := list[str]())
    try:
        yield lines
    finally:
        _SUMMARY.reset(token)


def leave_summary(lines: list[str]) -> None:
    if (kept := _SUMMARY.get()) is not None:
        kept.extend(lines)


def show_outcome(lines: list[str], document: Path | None = None) -> None:
    """With a document, standard output holds that alone."""
    stream = sys.stderr if document else sys.stdout
    print("\n".join(map(printable, lines)), file=stream, flush=True)
    if document:
        sys.stdout.buffer.write(document.read_bytes() + b"\n")
