"""What went wrong with a request, in Handrail's terms: whether to try again, and whether the try was served."""

from dataclasses import dataclass

from pydantic_ai import exceptions as faults
from pydantic_ai.messages import FilePart, ModelResponse

from handrail.models.hosted.providers import Endpoint
from handrail.models.messages import BrokenReply, Reply, UnreadableReply
from handrail.protocol.errors import ModelError, PassingFault
from handrail.text.failures import clean

_LONGEST_CAUSE = 300
_SECOND_REQUEST = "needed a second request for one call, which is not allowed"
_PASSING = (
    faults.ModelConnectionError,
    faults.ModelRateLimitError,
    faults.ModelServerError,
    faults.ModelUnavailableError,
)
# Finish reasons that Pydantic AI does not know as errors: vLLM's, DeepSeek's, Gemini's and Z.ai's.
_FAILED = {"error", "abort", "insufficient_system_resource", "other", "network_error"}


@dataclass
class Exchange:
    """What has been on the wire for one call."""

    requests: int = 0
    served_as: str = ""
    """The media type of a successful response."""

    @property
    def streamed(self) -> bool:
        return self.served_as == "text/event-stream"

    @property
    def served(self) -> bool:
        return self.streamed or self.served_as == "application/json"


def fault_of(error: Exception, exchange: Exchange, endpoint: Endpoint) -> Exception:
    name = endpoint.name
    if exchange.requests > 1:
        kind = UnreadableReply if exchange.served else ModelError
        return kind(f"{name} {_SECOND_REQUEST}.")
    if isinstance(error, faults.ModelHTTPError):
        fault = _http_fault(error, endpoint)
        if not exchange.streamed:
            return fault
        if isinstance(fault, PassingFault):
            return BrokenReply(str(fault), retry_after=fault.retry_after)
        return UnreadableReply(str(fault))
    cause = _cause(getattr(error, "message", None) or str(error) or repr(error))
    is_refusal = isinstance(error, faults.ModelRequestRejectedError | faults.ModelQuotaExceededError)
    if (exchange.streamed and not is_refusal) or (exchange.served and isinstance(error, _PASSING)):
        return BrokenReply(f"The reply of {name} broke off: {cause}.")
    if isinstance(error, _PASSING):
        return PassingFault(f"{name} could not be reached at {endpoint.host}: {cause}.")
    kind = UnreadableReply if exchange.served else ModelError
    return kind(f"The call of {name} at {endpoint.host} failed: {cause}.")


def why_unfinished(response: ModelResponse, streamed: bool) -> str | None:
    """A provider answers 200 also when generation fails half-way, and a stream may simply stop."""
    said = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason == "error" or str(said).lower() in _FAILED:
        return f"generation failed ({_cause(said or 'error')})"
    # For Chat Completions, "stop" is assumed when nothing is said. There, the usage comes last and shows the end.
    assumed_whole = response.finish_reason == "stop" and not response.usage.output_tokens
    if streamed and not said and (response.finish_reason is None or assumed_whole):
        return "the stream stopped before its end"
    return None


def why_no_answer(response: ModelResponse, reply: Reply) -> str | None:
    """Why a response that came whole holds no answer, where asking again would only pay for the same."""
    if response.state == "suspended":  # Anthropic's `pause_turn`, or OpenAI's background mode
        return _SECOND_REQUEST
    files = [part.content for part in response.parts if isinstance(part, FilePart)]
    if files and not (reply.text.strip() or reply.tool_calls):
        return f"replied with only a file ({_cause(files[0].media_type)}), and Handrail takes text and tool calls"
    return None


def _http_fault(error: faults.ModelHTTPError, endpoint: Endpoint) -> Exception:
    status = error.status_code
    message = f"{endpoint.name} answered {status}: {_cause(error.body)}."
    if status in (401, 403) and endpoint.key_variables:
        message += f" Check {' or '.join(endpoint.key_variables)}."
    passing = status in (408, 409, 429) or status >= 500 or isinstance(error, _PASSING)
    if not passing or isinstance(error, faults.ModelQuotaExceededError):
        return ModelError(message)
    if error.retry_after:
        message += f" It asks for a wait of {error.retry_after:g} s."
    return PassingFault(message, error.retry_after)


def _cause(body: object) -> str:
    """What the server said, as one short line without secrets or control characters."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        match body:
            case {"message": message, "metadata": {"raw": upstream}}:  # OpenRouter's own message says little
                body = f"{message}: {upstream}"
            case _:
                body = inner
    line = " ".join("".join(c if c.isprintable() else " " for c in clean(body or "no reason given")).split())
    return line.rstrip(".") if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}.."
