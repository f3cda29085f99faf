"""How every task is declared."""

from collections import deque
from collections.abc import Callable
from functools import wraps
from uuid import UUID

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext

# The last task runs to end, which a local server must record before it stops. The API returns 200 at most.
ENDED: deque[UUID] = deque(maxlen=200)


def stage[**P, R](run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    def declare(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def noted(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return function(*args, **kwargs)
            finally:
                if context := TaskRunContext.get():
                    ENDED.append(context.task_run.id)

        # Prefect's own cache and result storage hold pickles, so they stay off whatever its settings say.
        return task(task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)(noted)

    return declare


class Opaque[T]:
    """Prefect searches a task's arguments for futures, field by field. It does not look in here."""

    def __init__(self, value: T) -> None:
        self.value = value
