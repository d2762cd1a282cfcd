"""What goes to a chat model and what comes back, in a form that is neutral between providers."""

from typing import Any

from msgspec import Struct

from handrail.protocol.errors import InputError, ModelError, PassingFault


class ModelRequest(Struct, frozen=True):
    """One call of a model.

    `messages` are history items. `schema` is the JSON Schema that the reply's text must fit. Each of `tools`
    has `name`, `description` and `parameters`. The other fields are the caller's settings, and `None` leaves the
    choice to the model.
    """

    messages: list[dict[str, Any]]
    max_tokens: int
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] = []
    temperature: float | None = None
    seed: int | None = None
    reasoning: str | None = None
    cache: bool | None = None
    provider_settings: dict[str, Any] | None = None


def role_of(message: dict[str, Any]) -> str:
    role = message.get("role")
    if role not in ("system", "user", "assistant", "tool"):
        raise InputError(f"A message's role must be system, user, assistant or tool, not {role!r}.")
    return str(role)


class Reply(Struct, frozen=True, omit_defaults=True):
    """A model's answer to one request.

    Each of `tool_calls` has `id`, `name` and `arguments`. Token counts of `None` are estimated from the text,
    and a `cost` of `None` from the model's price. `model` names the model that really answered. `private`
    holds, by provider, what that provider alone must be sent again, such as thought signatures.
    """

    text: str = ""
    tool_calls: list[dict[str, Any]] = []
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    model: str = ""
    cut_off: bool = False
    blocked: str = ""
    private: dict[str, Any] = {}


class BrokenReply(PassingFault):
    """The provider began a reply and did not finish it. It may bill for that, so the try is charged.

    `reply` is what arrived, if the provider said what it used.
    """

    reply: Reply | None = None  # an error that is revived from a journal has not been through `__init__`

    def __init__(self, message: str, retry_after: float | None = None, reply: Reply | None = None) -> None:
        super().__init__(message, retry_after)
        self.reply = reply


class UnreadableReply(ModelError):
    """The provider served the call, so it is charged, but nothing can be made of what came.

    `reply` is as for a `BrokenReply`.
    """

    reply: Reply | None = None

    def __init__(self, message: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.reply = reply
