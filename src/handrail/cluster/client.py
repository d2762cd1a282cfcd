"""Handing runs to the workers. The command line always imports this, so `temporalio` is imported late."""

from __future__ import annotations

import logging
import re
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from handrail import forks
from handrail.concurrency.pace import Blocking, finish
from handrail.extras import require
from handrail.journal import open_journal
from handrail.protocol.errors import HandrailError, InputError
from handrail.protocol.interfaces import Dispatcher, RemoteDispatcher
from handrail.runtime.coordinator import Coordinator
from handrail.text import failures, secrets

if TYPE_CHECKING:
    from temporalio.client import Client
    from temporalio.runtime import Runtime

HAND_OVER_SECONDS = 3.0

_ADDRESS = re.compile(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


class Temporal:
    """One Temporal server, connected to on first use."""

    def __init__(self, address: str, **options: Any) -> None:
        require("temporal", "temporalio")
        if not _ADDRESS.fullmatch(address):
            raise InputError(f"Temporal's address must be HOST:PORT, not {secrets.redact(address)!r}.")
        self._address = address
        self._options: dict[str, Any] = _settings() | options | {"target_host": address}
        # The client and its runtime have threads of their own, which do not survive a fork.
        self._connected: forks.PerProcess[list[Client]] = forks.PerProcess(list)
        if key := self._options.get("api_key"):
            secrets.remember(key)

    def dispatcher(self, app: Coordinator) -> Dispatcher:
        check_shared(app)
        return RemoteDispatcher(partial(self._hand_over, app.name))

    def _hand_over(self, app: str, run_id: str) -> None:
        """The run is already recorded, so a failure only delays it until the workers' sweep."""
        import_module("temporalio.client")  # slow, and must not count against the time-out
        try:
            finish(Blocking().call(partial(self.start, app, run_id), HAND_OVER_SECONDS))
        except Exception as error:
            logging.getLogger("handrail").warning(
                "Run %s is recorded, and a worker will find it, but handing it over failed: %s",
                run_id,
                failures.describe(error),
            )

    async def start(self, app: str, run_id: str) -> None:
        """Start the run's workflow. One that is already open may have missed the news, so it is told."""
        from handrail.cluster.workflow import SIGNAL, TASK_TIMEOUT, WORKFLOW, queue_of, workflow_of

        client = await self.connect()
        await client.start_workflow(
            WORKFLOW,
            run_id,
            id=workflow_of(app, run_id),
            task_queue=queue_of(app),
            start_signal=SIGNAL,
            task_timeout=TASK_TIMEOUT,
            rpc_timeout=timedelta(seconds=HAND_OVER_SECONDS),
        )

    async def has_workflow(self, app: str, run_id: str) -> bool:
        from temporalio.client import WorkflowExecutionStatus
        from temporalio.service import RPCError, RPCStatusCode

        from handrail.cluster.workflow import workflow_of

        handle = (await self.connect()).get_workflow_handle(workflow_of(app, run_id))
        try:
            found = await handle.describe(rpc_timeout=timedelta(seconds=HAND_OVER_SECONDS))
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise
            return False
        return found.status is WorkflowExecutionStatus.RUNNING

    async def connect(self) -> Client:
        from temporalio.client import Client

        connected = self._connected.get()
        if not connected:
            try:
                connected.append(await Client.connect(**{"runtime": _runtime.get(), **self._options}))
            except (RuntimeError, ValueError) as error:
                raise HandrailError(f"Cannot reach Temporal at {self._address}: {_cause(error)}.") from None
        return connected[0]


def check_shared(app: Coordinator) -> None:
    if not open_journal(app.store).durable:
        raise InputError(f"Coordinator {app.name!r} has no store, so workers could not see its runs.")


def _settings() -> dict[str, Any]:
    from temporalio.envconfig import ClientConfig

    try:
        return dict(ClientConfig.load_client_connect_config())
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"The TEMPORAL_* settings cannot be used: {failures.clean(error)}.") from None


def _new_runtime() -> Runtime:
    """The default one prints each retry on standard output, which is for results."""
    from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

    forwarding = LogForwardingConfig(
        logging.getLogger("handrail.temporal"), append_log_fields_to_message=False
    )
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig("ERROR", forwarding)))


_runtime = forks.PerProcess(_new_runtime)


def _cause(error: Exception) -> str:
    """The client reports a nest of Rust values, whose last quoted text is the cause."""
    quoted = re.findall(r'"([^"]+)"', str(error))
    return failures.clean(quoted[-1] if quoted else error)
