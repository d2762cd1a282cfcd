"""What is found out about a write before it is proposed, by an agent or by an edit. It may be slow, or refuse."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from handrail.concurrency.pace import Pace
from handrail.journal.base import ThreadKey
from handrail.protocol.proposals import content_digest
from handrail.protocol.state import Run
from handrail.runtime import proposals
from handrail.runtime.other_runs import repeated_by
from handrail.runtime.run_log import RunLog
from handrail.runtime.tools import Tool, as_part_of_a_tool


class Vetted(NamedTuple):
    preview: str = ""
    repeats: str | None = None
    """The id of an identical write in another run of the thread."""


def needs_vetting(run: Run, tool: Tool) -> bool:
    return tool.writes and bool(tool.check or tool.preview or run.thread)


async def vet(pace: Pace, log: RunLog, tool: Tool, arguments: Mapping[str, Any]) -> Vetted:
    """Raises `WriteRefused` if the tool's check does, or if the same write is already waiting in the thread."""
    run, repeats = log.run, None
    if run.thread:
        thread = ThreadKey(run.app, run.thread.message.id)
        content = content_digest(proposals.plan_write(tool, arguments))
        repeats = await repeated_by(pace, log.journal, thread, content, apart_from=run.id)
    with as_part_of_a_tool():
        await proposals.run_check(pace, tool, arguments, run.metadata)
        return Vetted(await proposals.preview_of(pace, tool, arguments, run.metadata), repeats)
