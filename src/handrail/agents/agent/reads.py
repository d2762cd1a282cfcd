"""Running the reads of one reply, several at a time if the agent allows it."""

from collections import deque
from typing import Any, NamedTuple

from handrail.concurrency.pace import Pace
from handrail.protocol.data import digest_of, to_json
from handrail.runtime.tools import ENDS_THE_TURN, Tool
from handrail.text.failures import describe


class Read(NamedTuple):
    tool: Tool
    arguments: dict[str, Any]


async def read_all(pace: Pace, reads: list[Read], at_once: int) -> list[Any]:
    """Their results, in the order of the reads."""
    if at_once == 1 or len(reads) < 2:
        return [await _read(pace, read) for read in reads]
    return await _SideBySide(reads).run(pace, at_once)


class _SideBySide:
    """Workers take reads from a queue. Each read reserves its own call, so the budget holds as for any other.

    The journal tells identical calls apart only by the order in which they were made. So identical reads go to
    one worker, which makes them in turn, and after a crash each gets back its own result.
    """

    def __init__(self, reads: list[Read]) -> None:
        self._reads = reads
        self._results: list[Any] = [None] * len(reads)
        identical: dict[str, list[int]] = {}
        for position, (tool, arguments) in enumerate(reads):
            with_defaults = tool.signature.validate_supplied(arguments)[1]
            identical.setdefault(digest_of([tool.name, with_defaults]), []).append(position)
        self._queue = deque(identical.values())

    async def run(self, pace: Pace, at_once: int) -> list[Any]:
        workers = [pace.start(pace.as_function(self._work)) for _ in range(min(at_once, len(self._queue)))]
        try:
            # Even if one fails, all are awaited: a read that was paid for must be recorded before the turn ends.
            for worker in workers:
                await pace.wait(worker, None)
        finally:  # there is something left to stop only if the turn itself was interrupted
            self._queue.clear()
            for worker in workers:
                worker.interrupt()
        for worker in workers:
            worker.result()
        return self._results

    async def _work(self, pace: Pace) -> None:
        try:
            while positions := self._next():
                for position in positions:
                    self._results[position] = await _read(pace, self._reads[position])
        finally:  # after a failure, no further read begins
            self._queue.clear()

    def _next(self) -> list[int]:
        try:
            return self._queue.popleft()
        except IndexError:  # looking first would race with the other workers
            return []


async def _read(pace: Pace, read: Read) -> Any:
    """A tool's failure is news for the model. The run's own limits end the turn."""
    try:
        return to_json(await read.tool._use(pace, read.arguments), f"The result of {read.tool.name}")
    except ENDS_THE_TURN:
        raise
    except Exception as error:
        return f"Error: {describe(error)}"
