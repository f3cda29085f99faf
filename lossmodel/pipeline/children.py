"""Child processes that cannot outlive their parent."""

import gc
import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread

SPAWN = multiprocessing.get_context("spawn")  # a fork of a process with threads can hang
UNINTERRUPTED = Lock()  # a child that holds it ends only once it lets go


def become_child(lifeline: Connection) -> None:
    """Call first in a new process. It ends once the parent closes its end of the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with, args=[lifeline], daemon=True).start()
    os.dup2(2, 1)  # standard output is for the results
    collect_rarely()


def collect_rarely() -> None:
    """Imports make many objects and no garbage. At the default, searching them takes a fifth of the time."""
    gc.set_threshold(200_000)


def imports_done() -> None:
    """Spare every later collection, and the exit, a search through the modules."""
    gc.freeze()
    gc.set_threshold(10_000)


def _end_with(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    with UNINTERRUPTED:
        os._exit(0)
