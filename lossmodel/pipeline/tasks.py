"""How every task is declared."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun

ENDED: list[UUID] = []  # the task runs of this process that a temporary server must record before it stops


def _note_end(task: Task, task_run: TaskRun, state: Any) -> None:
    ENDED.append(task_run.id)


def stage[**P, R](run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Prefect's own cache and result storage hold pickles, so they stay off whatever its settings say."""
    return task(
        task_run_name=run_name,
        cache_policy=NO_CACHE,
        persist_result=False,
        on_completion=[_note_end],
        on_failure=[_note_end],
    )


class Opaque[T]:
    """Prefect searches a task's arguments for futures, field by field. It does not look in here."""

    def __init__(self, value: T) -> None:
        self.value = value
