"""Every error that Handrail raises. Each message says what happened and, where it can, what to do next."""


class HandrailError(Exception):
    """The base of all of Handrail's errors."""


class InputError(HandrailError, ValueError):
    """A value, file or setting given to Handrail is not usable. Nothing was changed."""


class NotFound(InputError, LookupError):
    """No run, proposal, question or write has that id."""


class DecisionError(InputError):
    """A decision was not taken: it came second, came late, or named a digest that is not the proposal's."""


class Unrecordable(InputError):
    """A value could be written to the journal, but not read back. It was not written."""


class StoreError(HandrailError):
    """A journal or another stored file cannot be read or written."""


class BudgetExceeded(HandrailError):
    """The run's budget has no room for this call, so it was not made."""


class Revoked(HandrailError):
    """The turn timed out or ended, or its run was cancelled, so it may make no further call."""


class RunStopped(HandrailError):
    """A guard has stopped the run. No failure policy applies, and no other agent goes on."""


class PassingFault(HandrailError):
    """A fault that may clear by itself, so the call is worth trying again, after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelError(HandrailError):
    """A model is unavailable, or gave no usable reply."""


class ToolError(InputError):
    """A tool was used wrongly: by an agent that does not have it, or with arguments that do not fit."""


class WriteRefused(HandrailError):
    """Raised by a write tool when the destination certainly did not take the write."""


class WriteAnsweredInError(HandrailError):
    """The destination answered a write with an error that proves nothing, and whoever wanted it gets `answer`.

    The write stays `unknown` and is never sent again, but its run ends, and waits for nobody.
    """

    def __init__(self, message: str, answer: object) -> None:
        super().__init__(message)
        self.answer = answer


class WriteNotSent(WriteRefused):
    """Raised by a write tool when the write never left, as when no connection could be made."""
