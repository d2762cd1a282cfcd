"""`handrail worker`: drive an app's runs for a cluster."""

import asyncio
import logging
import signal
import time
from typing import TYPE_CHECKING, Annotated

import typer

from handrail import InputError, otel
from handrail.cli.notify import NotifyOption, notifying
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import warn
from handrail.cluster.client import Temporal

if TYPE_CHECKING:
    from handrail.cluster.worker import Worker

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_MOST_RUNS = 10_000
_LONGEST_GRACE = 24 * 3600


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(worker))


def worker(
    session: Session,
    concurrency: Annotated[int, typer.Option(metavar="RUNS", help="How many runs to drive at once.")] = 20,
    grace: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            help="How long its runs may go on after SIGTERM. A second signal ends it at once.",
        ),
    ] = 20,
    notify: NotifyOption = None,
) -> None:
    """Drive the runs of --app from Temporal's queue, until stopped."""
    if not 1 <= concurrency <= _MOST_RUNS:
        raise InputError(f"--concurrency must be from 1 to {_MOST_RUNS}, not {concurrency}.")
    if not 0 <= grace <= _LONGEST_GRACE:
        raise InputError(f"--grace must be from 0 to {_LONGEST_GRACE} seconds, not {grace:g}.")
    own = session.required_app()
    if session.temporal is None:
        raise InputError("Name the Temporal server with --temporal HOST:PORT, or in HANDRAIL_TEMPORAL.")
    temporal = Temporal(session.temporal)  # first, because it explains a missing extra
    from handrail.cluster.worker import Worker

    if not session.debug:
        log = logging.getLogger("handrail")
        log.setLevel(logging.INFO)
        log.addHandler(_Lines())
        log.propagate = False
    app = otel.from_environment(own.using(store=session.journal))
    with notifying(session.journal, notify, app.name):
        asyncio.run(_until_signalled(Worker(temporal, app, concurrency=concurrency, grace=grace)))


async def _until_signalled(worker: "Worker") -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def drain() -> None:
        stop.set()
        for number in _STOP_SIGNALS:  # a second signal ends the process at once
            signal.signal(number, signal.SIG_DFL)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, drain)
    await worker.run(stop)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.getMessage()}")
