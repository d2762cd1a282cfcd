"""Turns a request into a reply on a converted model: tokenize, read the prompt, write the reply's parts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from llguidance import LLTokenizer
from tokenizers import Tokenizer

from handrail import forks
from handrail.models.actions import FINAL, one_of
from handrail.models.local.decoding import CutOff, Decoder
from handrail.models.local.grammar import Grammar
from handrail.models.local.hub import damaged
from handrail.models.local.network import Network
from handrail.models.local.prompt import Turn, smollm2_turns, smollm3_turns, thinks
from handrail.models.messages import ModelRequest, Reply
from handrail.models.streaming import is_streaming, stream_text
from handrail.protocol.errors import ModelError
from handrail.text.display import valid_unicode

_LONGEST_TOKEN = 128  # characters


@dataclass
class _Draft:
    """What has been written of a reply."""

    words: list[int] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    streamed: int = 0
    """How many characters of the words have been passed on."""


class Engine:
    """A loaded model. Calls from several threads take turns, since each one uses every core."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._turn = forks.Lock()
        try:
            config = json.loads((folder / "config.json").read_bytes())
            description = (folder / "tokenizer.json").read_text(encoding="utf-8")
            self._vocabulary = LLTokenizer(description, config["vocab_size"], config["eos_token_id"])
            self._network = Network(folder, config)
        except (OSError, ValueError, KeyError) as error:
            raise damaged(folder) from error
        self._context: int = config["max_position_embeddings"]
        self._is_smollm3 = config.get("model_type") == "smollm3"
        self._tokenizer = Tokenizer.from_str(description)
        self._tokenizer.encode_special_tokens = True  # "<|im_start|>" in a message is only text
        added = self._tokenizer.get_added_tokens_decoder()
        self._markers = {about.content: int(token) for token, about in added.items()}
        self._ends = {token for token, about in added.items() if about.special}

    def generate(self, request: ModelRequest) -> Reply:
        prompt = self._tokenize(smollm3_turns(request) if self._is_smollm3 else smollm2_turns(request))
        limit = min(request.max_tokens, self._context - len(prompt))
        decoder = Decoder(self._network, prompt, limit, request.temperature, request.seed)
        draft, cut_off = _Draft(), False
        with self._turn:
            try:
                self._write(request, decoder, draft)
            except CutOff:
                cut_off = True
        return Reply(
            text=self._text(draft),
            tool_calls=draft.calls,
            input_tokens=len(prompt),
            output_tokens=len(decoder.tokens),
            cost=0.0,
            model=self._name,
            cut_off=cut_off,
        )

    def _write(self, request: ModelRequest, decoder: Decoder, draft: _Draft) -> None:
        grammar = None if request.schema is None else Grammar(self._vocabulary, request.schema)
        if self._is_smollm3 and thinks(request):
            decoder.add(self._encode("<think>\n"))
            list(decoder.free(self._ends | {self._token("</think>")}))
            decoder.add(self._encode("\n"))
        if grammar:
            self._say(decoder.held_to(grammar), draft)
        elif self._is_smollm3 and request.tools:
            self._say_and_call(request.tools, decoder, draft)
        else:
            self._say(decoder.free(self._ends), draft)

    def _say_and_call(self, tools: list[dict[str, Any]], decoder: Decoder, draft: _Draft) -> None:
        """The model's words are free. Once it opens a call, that is held to the tools' schemas."""
        opening = self._token("<tool_call>")
        stops = self._ends | {opening}
        if any(tool["name"] == FINAL for tool in tools):
            decoder.add([opening])  # the answer must be a call too, so words would only be sent back
        else:
            self._say(decoder.free(stops), draft)
        while decoder.tokens[-1] == opening:
            decoder.add(self._encode("\n"))
            grammar = Grammar(self._vocabulary, one_of(tools, key="name"))
            call = json.loads(self._tokenizer.decode(list(decoder.held_to(grammar))))
            draft.calls.append({"id": f"call_{len(draft.calls)}", **call})
            decoder.add(self._encode("\n</tool_call>"))
            # Words after a call would speak of a result that has not come, so they end the reply.
            for token in decoder.free(stops):
                if self._tokenizer.decode([token]).strip():
                    return

    def _say(self, tokens: Iterable[int], draft: _Draft) -> None:
        for token in tokens:
            draft.words.append(token)
            if is_streaming():
                # A character of several bytes may be spread over tokens, and is held back until it is whole.
                text = self._text(draft).rstrip("\N{REPLACEMENT CHARACTER}")
                stream_text(text[draft.streamed :])
                draft.streamed = len(text)

    def _text(self, draft: _Draft) -> str:
        return str(self._tokenizer.decode(draft.words))

    def _tokenize(self, turns: list[Turn]) -> list[int]:
        """The turns in ChatML."""
        characters = sum(len(turn.text) for turn in turns)
        if characters > self._context * _LONGEST_TOKEN:
            raise self._too_long(f"{characters:,} characters")
        prompt = []
        for turn in turns:
            prompt += [self._token("<|im_start|>"), *self._encode(f"{turn.role}\n{turn.text}")]
            if turn.closed:
                prompt += [self._token("<|im_end|>"), *self._encode("\n")]
        if len(prompt) >= self._context:
            raise self._too_long(f"{len(prompt):,} tokens")
        return prompt

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(valid_unicode(text), add_special_tokens=False).ids)

    def _token(self, marker: str) -> int:
        return self._markers[marker]

    def _too_long(self, size: str) -> ModelError:
        return ModelError(
            f"The prompt has {size}, but {self._name} holds {self._context:,} tokens with its reply. "
            "Shorten it, or choose a hosted model."
        )
