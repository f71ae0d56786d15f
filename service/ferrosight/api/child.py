"""Run heavy work in a child process of low priority, one job at a time."""

import os
import sys
from collections.abc import Callable
from typing import Any

import anyio
from anyio import to_process

MOST_MINUTES = 30
_turn = anyio.CapacityLimiter(1)


async def in_child[ResultT](work: Callable[..., ResultT], *arguments: Any) -> ResultT:
    """The child stays for a few minutes, for the next job. It is ended if the request is, or the service."""
    from fastapi import HTTPException  # the child loads this module too

    try:
        with anyio.fail_after(60 * MOST_MINUTES):
            return await to_process.run_sync(_humbly, work, *arguments, cancellable=True, limiter=_turn)
    except TimeoutError:
        raise HTTPException(503, f"it was not done in {MOST_MINUTES} minutes; use the command line") from None
    except anyio.BrokenWorkerProcess:
        raise HTTPException(503, "the process that did the work has ended, perhaps for lack of memory") from None


def _humbly[ResultT](work: Callable[..., ResultT], *arguments: Any) -> ResultT:
    if sys.platform != "win32":
        os.nice(19)
    return work(*arguments)
