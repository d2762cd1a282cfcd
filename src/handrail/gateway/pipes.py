"""Lines over file descriptors, on the event loop and with no thread."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator

_CHUNK = 1 << 16


async def lines_of(descriptor: int) -> AsyncIterator[bytes]:
    """Each line that is not blank, until the other end closes."""
    os.set_blocking(descriptor, False)
    unfinished = bytearray()
    while chunk := await _read(descriptor):
        unfinished += chunk
        if b"\n" in chunk:
            *lines, rest = bytes(unfinished).split(b"\n")
            unfinished = bytearray(rest)
            for line in lines:
                if line.strip():
                    yield line
    if unfinished.strip():
        yield bytes(unfinished)


async def _read(descriptor: int) -> bytes:
    loop = asyncio.get_running_loop()
    while True:
        try:
            return os.read(descriptor, _CHUNK)
        except BlockingIOError:
            readable = asyncio.Event()
            loop.add_reader(descriptor, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(descriptor)
        except ConnectionError:  # some clients give a socket in place of a pipe
            return b""


class LineWriter:
    """Writes whole lines in order. A caller that is cancelled cannot leave half of one."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor, self._loop = descriptor, asyncio.get_running_loop()
        self._queue: deque[tuple[memoryview, asyncio.Future[bool]]] = deque()
        self._is_open, self._is_watched = True, False

    async def write(self, line: bytes) -> bool:
        """Whether the other end was there to take all of it."""
        if not self._is_open:
            return False
        taken: asyncio.Future[bool] = self._loop.create_future()
        self._queue.append((memoryview(line + b"\n"), taken))
        self._flush()
        return await asyncio.shield(taken)

    def stop(self) -> None:
        """Write no more. The descriptor is left for its owner to close."""
        self._is_open = False
        self._watch(False)
        while self._queue:
            self._queue.popleft()[1].set_result(False)

    def _flush(self) -> None:
        try:
            while self._queue:
                rest, taken = self._queue[0]
                if rest := rest[os.write(self._descriptor, rest) :]:
                    self._queue[0] = rest, taken
                else:
                    self._queue.popleft()
                    taken.set_result(True)
        except BlockingIOError:
            self._watch(True)
        except OSError:
            self.stop()
        else:
            self._watch(False)

    def _watch(self, wanted: bool) -> None:
        if wanted and not self._is_watched:
            self._loop.add_writer(self._descriptor, self._flush)
        elif self._is_watched and not wanted:
            self._loop.remove_writer(self._descriptor)
        self._is_watched = wanted
