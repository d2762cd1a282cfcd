"""Holds a reply to a JSON Schema, token by token."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from handrail.protocol.errors import ModelError

if TYPE_CHECKING:
    from llguidance._lib import JsonCompileOptions

_OPTIONS: JsonCompileOptions = {
    # One line, with the customary space after a colon or comma. The space rides on the next token or is
    # forced, so it costs no pass of its own; without it the model fills strings with "" and "./".
    "whitespace_flexible": False,
    "key_separator": ": ",
    "item_separator": ", ",
    "coerce_one_of": True,
    "lenient": True,  # what no grammar can enforce, such as uniqueItems, is left to validation
}


class Grammar:
    """The state of one reply: JSON on one line, with fields in the schema's order."""

    def __init__(self, vocabulary: LLTokenizer, schema: dict[str, Any]) -> None:
        source = LLMatcher.grammar_from_json_schema(_closed(schema), overrides=_OPTIONS)
        self._vocabulary = vocabulary
        self.end_token = vocabulary.eos_token
        self._matcher = LLMatcher(vocabulary, source, log_level=0)
        self._check()

    @property
    def finished(self) -> bool:
        return self._matcher.is_stopped()

    def restrict(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """`logits`, with every token that may not come next ruled out."""
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)]
        self._check()
        return np.where(allowed, logits, -np.inf)

    def advance(self, token: int) -> list[int]:
        """Take the model's choice, and give what joins the reply: it, and the tokens that must follow."""
        token = self._with_opening_quote(token)
        self._matcher.consume_token(token)
        forced = [] if self.finished else self._matcher.compute_ff_tokens()
        if forced:
            self._matcher.consume_tokens(forced)
        self._check()
        return [token, *forced]

    def _with_opening_quote(self, token: int) -> int:
        """Swap `[` for `["` where a string comes next, and likewise `{`.

        The model picks a bare bracket meaning to break the line. Denied that, it is at a split of tokens
        that it has never seen, and writes `[""]`.
        """
        text = self._vocabulary.decode_str([token])
        if text.strip() not in ("[", "{"):
            return token
        joined, digit = self._vocabulary.tokenize_str(f'{text}"'), self._vocabulary.tokenize_str("1")
        # Where a digit may follow, this is the inside of a string, or a list that can hold numbers.
        if self._matcher.validate_tokens([token, *digit]) > 1:
            return token
        return joined[0] if len(joined) == 1 and self._matcher.validate_tokens(joined) else token

    def _check(self) -> None:
        if self._matcher.is_error():
            reason = self._matcher.get_error().strip().partition("\n")[0]
            raise ModelError(f"The local model cannot follow this schema: {reason}")


def _closed(schema: Any) -> Any:
    """`schema` without room for fields that it neither names nor asks for. A small model invents them."""
    if isinstance(schema, list):
        return [_closed(option) for option in schema]
    if not isinstance(schema, dict):
        return schema
    if "allOf" in schema or ("properties" in schema and schema.keys() & {"anyOf", "oneOf", "$ref"}):
        return schema  # its fields are spread over several parts
    closed = dict(schema)
    for keyword in schema.keys() & {"properties", "$defs", "definitions"}:
        closed[keyword] = {name: _closed(inner) for name, inner in schema[keyword].items()}
    for keyword in schema.keys() & {"items", "prefixItems", "anyOf", "oneOf", "additionalProperties"}:
        closed[keyword] = _closed(schema[keyword])
    if "properties" in schema and set(schema.get("required", [])) <= schema["properties"].keys():
        closed.setdefault("additionalProperties", False)
    return closed
