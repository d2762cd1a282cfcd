"""The process of a local server."""

import asyncio
import logging
import os
import signal
import subprocess
import time
from contextlib import suppress

from handrail.gateway.pipes import lines_of
from handrail.gateway.settings import ServerSettings
from handrail.text.display import clipped

logger = logging.getLogger("handrail.gateway")
_PATIENCE = 1.0
"""Seconds that a server is given to end by itself, and again after it has been told to."""


class Child:
    """Making one starts it, or raises `OSError`."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._process = subprocess.Popen(
            settings.command,
            cwd=settings.folder,
            env=settings.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C must not end it in the middle of a write
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._pipes = self._process.stdin, self._process.stdout, self._process.stderr
        self.input, self.output, self._errors = (pipe.fileno() for pipe in self._pipes)
        self.last_words = ""

    async def relay_errors(self) -> None:
        """What it logs may hold its secrets, so that does not go straight to our standard error."""
        async for line in lines_of(self._errors):
            text = self._settings.secrets.hide(line.decode(errors="replace"))
            self.last_words = clipped(text.strip(), 300)
            logger.info("[%s] %s", self._settings.name, text.rstrip())

    async def ended(self, seconds: float = float("inf"), every: float = 0.02) -> bool:
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            await asyncio.sleep(every)
        return self._process.returncode is not None

    async def stop(self) -> None:
        """Close its input, which asks it to end, and then insist. Its own children go with it."""
        self._pipes[0].close()
        for insistence in (signal.SIGTERM, signal.SIGKILL):
            await self.ended(_PATIENCE)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, insistence)
        await self.ended(_PATIENCE)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()


def start_early(servers: list[ServerSettings]) -> dict[str, Child]:
    """Start the local servers. One that cannot be started is tried again, and reported, when it is connected to."""
    children = {}
    for settings in servers:
        if settings.command:
            with suppress(OSError, ValueError):
                children[settings.name] = Child(settings)
    return children
