"""Child processes that cannot outlive their parent, and a parent that stops when it is told to."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any

# A fork starts with its parent's modules loaded, but can hang if the parent has threads at work.
SPAWN: Any = multiprocessing.get_context("spawn")
BEFORE_THREADS: Any = multiprocessing.get_context("fork") if sys.platform == "linux" else SPAWN
STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]
UNINTERRUPTED = Lock()  # a child that holds it ends only once it lets go

type Lifeline = tuple[Connection, Connection]


@contextmanager
def lifeline() -> Iterator[Lifeline]:
    """Children that are given it end when this block does, or when the parent dies."""
    watched, held = multiprocessing.Pipe(duplex=False)
    with watched, held:
        try:
            yield watched, held
        finally:
            held.send_bytes(b"")  # closing is not enough while a later fork holds a copy


def become_child(line: Lifeline) -> None:
    """Call first in a new process."""
    # These come to the whole group. The parent needs its server to record how the run ended.
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    watched, held = line
    held.close()
    Thread(target=_end_with, args=[watched], daemon=True).start()
    os.dup2(2, 1)  # standard output is for the results
    collect_rarely()


def _end_with(watched: Connection) -> None:
    with suppress(OSError):
        watched.poll(None)
    with UNINTERRUPTED:
        os._exit(0)


def stop_within(seconds: float) -> None:
    """From now on a signal to stop unwinds this process, and ends it outright if that takes too long."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    # Prefect puts its own handlers in place of these, but Python still writes each signal's number here.
    received, written = socket.socketpair()
    written.setblocking(False)
    signal.set_wakeup_fd(written.detach())

    def watch() -> None:
        while (number := received.recv(1)[0]) not in STOPS:
            pass
        time.sleep(seconds)
        os._exit(128 + number)

    Thread(target=watch, daemon=True).start()


def collect_rarely() -> None:
    """Imports make many objects and no garbage. At the default, searching them takes a fifth of the time."""
    gc.set_threshold(200_000)


def imports_done() -> None:
    """Spare every later collection, and the exit, a search through the modules."""
    gc.freeze()
    gc.set_threshold(10_000)
