"""How flows and tasks are declared, so that Prefect learns the shape of a run and none of its data."""

from collections import deque
from collections.abc import Callable
from functools import cache, wraps
from typing import Any
from uuid import UUID

from prefect import Flow, Task, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Failed

from lossmodel.executor import Held, StepFailed
from lossmodel.pipeline.errors import withheld

# The last task runs to end, which a local server must record before it stops. The API returns 200 at most.
ENDED: deque[UUID | None] = deque(maxlen=200)


def discreet_flow[**P, R](name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Prefect would log an error that a flow raises, and pickle it to disk. Its caller still gets one."""

    def declare(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                shown = withheld(error)
            return Failed(message=str(shown), data=shown)

        return flow(name=name, persist_result=False)(guarded)

    return declare


def as_task[T](name: str, work: Callable[[], Held[T]], *inputs: Held[Any]) -> Held[T]:
    """Prefect draws an edge from the task that returned each input. It cannot look inside a `Held`."""
    raised = list[Exception]()

    def guarded() -> Any:
        try:
            return work()
        except Exception as error:
            raised.append(error)
            return Failed(message=error.kind if isinstance(error, StepFailed) else type(error).__name__)

    state = _task(name.partition(" ")[0])(name, guarded, list(inputs), return_state=True)
    ENDED.append(state.state_details.task_run_id)
    if raised:
        raise raised[0]
    return state.result()


@cache
def _task(kind: str) -> Task[..., Any]:
    def stage(name: str, work: Callable[[], Any], inputs: list[Held[Any]]) -> Any:
        return work()

    # Prefect's own cache and result storage hold pickles, so they stay off whatever its settings say.
    return task(name=kind, task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False, retries=0)(
        stage
    )
