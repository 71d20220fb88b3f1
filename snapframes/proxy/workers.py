"""The threads that do all that blocks, so that one conversation's pass holds up no other's stream."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")

# They share one interpreter lock with the loop that serves every stream, so more would only slow that.
_COUNT = 6


class Workers(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(_COUNT, "snapframes")

    async def run(self, work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
        return await asyncio.wrap_future(self.submit(work, *arguments))
