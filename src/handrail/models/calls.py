"""Tool calls as models really make them.

A call whose meaning is certain is taken, however it is wrapped. Any other gets a `problem`, which the model is told.
An attempt at a call never passes for an answer.
"""

import re
from typing import Any

from msgspec.structs import replace

from handrail.models.loose_json import decoded, split_json
from handrail.models.messages import Reply
from handrail.models.schemas import text_of
from handrail.protocol.data import MAX_DEPTH, to_json
from handrail.protocol.errors import InputError
from handrail.text.display import valid_unicode

Call = dict[str, Any]

_DEEPEST = MAX_DEPTH - 10  # arguments are stored some levels down, inside a history or a proposal
_NAMED = re.compile(r"""["'](action|name)["']\s*:\s*["']([\w-]+)["']""")
_HAS_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters)["']\s*:""")
NOT_AN_ACTION = "That is not valid JSON for an action."
_NOT_A_CALL = "You wrote a tool call as text, so nothing was done. Call the tool, or answer without it."


def checked_call(call: Any) -> Any:
    """The call as it can be stored: with its arguments decoded, or else with a `problem` in their place."""
    if not isinstance(call, dict):
        return call  # the reply as a whole is refused
    call = dict(call)
    for key in ("id", "name"):
        if isinstance(call.get(key), str):
            call[key] = valid_unicode(call[key])
    if isinstance(call.get("arguments"), str):
        call["arguments"] = decoded(call["arguments"])
    try:
        if _depth(to_json(call.get("arguments"), "arguments")) > _DEEPEST:
            raise InputError(f"The arguments are nested more than {_DEEPEST} deep.")
    except InputError as error:
        # The arguments are no object, so that a reader who overlooks `problem` cannot run the call without them.
        return call | {"arguments": "(unusable)", "problem": valid_unicode(str(error))}
    return call


def with_written_calls(reply: Reply, names: list[str], native: bool) -> Reply:
    """`reply` with the calls that its text spells out. `names` are the tools that the model was offered."""
    blocks, words = split_json(reply.text)
    written = []
    for block in blocks:
        written += block.value if isinstance(block.value, list) else [block.value]
    # A model that was asked for actions may misspell one. From any other, such JSON can be the answer.
    any_name = not native and not words
    calls = [call for value in written if (call := _as_call(value, names, native, any_name))]
    # Beside words, several actions may be alternatives, and a model with tool calls of its own may be quoting one.
    certain = not words or (len(blocks) == 1 and not native)
    if calls and len(calls) == len(written) and certain:
        return replace(reply, text=words, tool_calls=[checked_call(call) for call in calls])
    if calls or _is_attempt(reply.text, names, native, is_json=bool(blocks)):
        problem = _NOT_A_CALL if native else NOT_AN_ACTION
        return replace(reply, text="", tool_calls=[{"name": "", "arguments": {}, "problem": problem}])
    return reply


def _as_call(value: Any, names: list[str], native: bool, any_name: bool) -> Call | None:
    if not isinstance(value, dict):
        return None
    name = text_of(value.get("action", value.get("name")))
    asked_for = "action" in value and not native
    has_arguments = "arguments" in value or "parameters" in value
    if (asked_for and any_name) or (name in names and (asked_for or has_arguments)):
        return {"name": name, "arguments": value.get("arguments", value.get("parameters")) or {}}
    return None


def _is_attempt(text: str, names: list[str], native: bool, is_json: bool) -> bool:
    """Whether `text` tries to make a call, though not in a way that can be taken."""
    if text.lstrip().startswith("<tool_call>"):
        return True
    if not native and not is_json and text.lstrip("`json \n").startswith("{") and '"action"' in text:
        return True
    has_arguments = bool(_HAS_ARGUMENTS.search(text))
    for key, name in _NAMED.findall(text):
        asked_for = key == "action" and not native
        if (name in names and (asked_for or has_arguments)) or (asked_for and has_arguments):
            return True
    return False


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
