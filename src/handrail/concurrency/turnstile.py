"""A lock for plain and async code together."""

import asyncio
import threading
from collections import deque
from contextlib import suppress

from handrail.concurrency.pace import Pace


class Turnstile:
    """Lets one caller through at a time. A coroutine waits without blocking its loop, and any thread may `leave`.

    A free turnstile goes to whoever asks first, and is never handed to a waiter. If it were handed to a coroutine
    whose loop was itself blocked in `enter`, neither would ever go on.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[asyncio.Future[None]] = deque()

    def enter_if_free(self) -> bool:
        return self._lock.acquire(False)

    async def enter(self, pace: Pace) -> None:
        if pace.blocks:
            self._lock.acquire()
            return
        while not self.enter_if_free():
            woken = asyncio.get_running_loop().create_future()
            self._waiting.append(woken)
            if not self._lock.locked():  # it was left just before we joined the queue
                self._wake_next()
            try:
                await woken
            except asyncio.CancelledError:
                self._wake_next()  # the call may have been meant for us
                raise

    def leave(self) -> None:
        self._lock.release()
        if self._waiting:
            self._wake_next()

    def _wake_next(self) -> None:
        with suppress(IndexError):  # nobody waits
            woken = self._waiting.popleft()
            try:
                woken.get_loop().call_soon_threadsafe(self._wake, woken)
            except RuntimeError:  # its loop has closed
                self._wake_next()

    def _wake(self, woken: asyncio.Future[None]) -> None:
        if woken.done():  # its task was cancelled
            self._wake_next()
        else:
            woken.set_result(None)
