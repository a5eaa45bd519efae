"""Running the exchange source's coroutines in a worker thread."""

import asyncio
from collections.abc import Coroutine
from threading import Event
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_TICK_S = 0.1


async def together(*works: Coroutine[Any, Any, None]) -> None:
    """Run all of them. The first error cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work)
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None


def run_to_end(work: Coroutine[Any, Any, _Result]) -> _Result:
    result = run_until(work, Event())
    assert result is not None
    return result


def run_until(work: Coroutine[Any, Any, _Result], stop: Event) -> _Result | None:
    """Run `work` in this thread. None if it was stopped."""
    # asyncio.run would wait at its end for a name look-up that hangs.
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        while not loop.run_until_complete(asyncio.wait([task], timeout=_TICK_S))[0]:
            if stop.is_set():
                return None
        return task.result()
    finally:
        # The work first, which closes its connections in order, and then the tasks that it left behind.
        while tasks := asyncio.all_tasks(loop):
            ending = [task] if task in tasks else tasks
            for each in ending:
                each.cancel()
            loop.run_until_complete(asyncio.gather(*ending, return_exceptions=True))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
