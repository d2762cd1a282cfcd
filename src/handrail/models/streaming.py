"""A reply's text, passed on while it is being written.

A model calls `stream_text` with each raw piece. The `ReplyStream` of that call works out which of the text so far is
meant for a reader, and tells the `Listener` what has been added. When the reply is whole, the stream makes up any
difference. So a model that streams nothing, or a call that is replayed, gives its text as one piece, and what a
listener holds at the end is always the reply's text. Nothing here is recorded.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from handrail.models.actions import FINAL
from handrail.models.loose_json import without_thoughts
from handrail.models.messages import ModelRequest, Reply
from handrail.text.display import valid_unicode

Watch = Callable[[str], object]
"""Gets the raw text of a reply so far."""


class Listener(Protocol):
    """Gets the words that are meant for a reader. It may be called on any thread, and must not block."""

    def text(self, delta: str) -> None: ...

    def reset(self) -> None:
        """Drop the current reply's text so far."""


current_listener: ContextVar[Listener | None] = ContextVar("handrail_listener", default=None)
_current_try: "ContextVar[_Try | None]" = ContextVar("handrail_streamed_try", default=None)

_UNFINISHED_TAG = re.compile(r"\s*(<\w{0,12})?")
_OBJECT = re.compile(r"""\{\s*["']""")
_MAY_BECOME_A_CALL = re.compile(r"(?:<\w*|(?:`{1,3}\w*\s*)?(?:\[\s*)?(?:\{\s*)?)\Z")
_LONGEST_OPENING = 40


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Calls for text that are made inside this block stream to `listener`. A typed answer gives it nothing."""
    token = current_listener.set(listener)
    try:
        yield
    finally:
        current_listener.reset(token)


def stream_text(piece: str) -> None:
    """Pass on the next piece of the reply that this model is writing. If nobody is reading, it does nothing.

    Call it from a model's `generate`, or from the function of a `FunctionModel`, and still return the whole reply.
    """
    if piece and (current := _current_try.get()):
        current.add(piece)


def is_streaming() -> bool:
    """Whether anyone reads what this model passes to `stream_text`."""
    current = _current_try.get()
    return current is not None and current.is_read


class ReplyStream:
    """The text of one reply, over all its tries. Each try is made inside a `with` block of the stream."""

    def __init__(self, request: ModelRequest, watch: Watch | None = None) -> None:
        self._watch = watch
        self._listener = current_listener.get() if request.schema is None else None
        self._has_tools = bool(request.tools)
        self._shown = ""
        self._try: _Try | None = None

    @property
    def began(self) -> bool:
        """Whether the model wrote anything in the latest try."""
        return self._try is not None and self._try.began

    def __enter__(self) -> None:
        self._try = _Try(self._grow if self._watch or self._listener else None)
        # A model may ask other models on the way, and their words are not this reply's.
        self._tokens = _current_try.set(self._try), current_listener.set(None)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        _current_try.reset(self._tokens[0])
        current_listener.reset(self._tokens[1])
        if self._try:
            self._try.close()
        if failure:
            self.show("")

    def end(self, reply: Reply) -> None:
        # The words before a call were passed on with the line break that followed them.
        if not (reply.tool_calls and self._shown.strip() == reply.text.strip()):
            self.show(reply.text)

    def show(self, text: str) -> None:
        """Bring the reader from what it has been shown to `text`."""
        shown, self._shown = self._shown, text
        if text == shown:
            return
        if self._watch:
            self._watch(text)
        if self._listener:
            if not text.startswith(shown):
                self._listener.reset()
                shown = ""
            if text:
                self._listener.text(text[len(shown) :])

    def _grow(self, raw: str) -> None:
        text = without_thoughts(raw)
        if _UNFINISHED_TAG.fullmatch(text):  # it may become the start of a thought
            return
        if self._has_tools:
            text = _words_for_the_reader(text)
        if text.strip():
            self.show(text)


class _Try:
    """Gathers one try's pieces. A model that has timed out may go on writing, so it can be closed."""

    def __init__(self, on_growth: Callable[[str], None] | None) -> None:
        self._on_growth = on_growth
        self._lock = threading.Lock()
        self._raw = ""
        self.began = False

    @property
    def is_read(self) -> bool:
        return self._on_growth is not None

    def add(self, piece: str) -> None:
        self.began = True
        with self._lock:
            if self._on_growth:
                self._raw += valid_unicode(piece)
                self._on_growth(self._raw)

    def close(self) -> None:
        with self._lock:
            self._on_growth = None


def _words_for_the_reader(text: str) -> str:
    """Of a reply that may hold a call: the final answer inside it, or else the words before it."""
    words = text.partition("<tool_call>")[0]
    if opening := _OBJECT.search(words):
        if answer := _answer_so_far(words[opening.start() :]):
            return answer
        words = words[: opening.start()]
    # What comes just before a call, such as a fence or a bracket, is a part of it.
    undecided = _MAY_BECOME_A_CALL.search(words, max(len(words) - _LONGEST_OPENING, 0))
    return words[: undecided.start()] if undecided else words


def _answer_so_far(action_text: str) -> str:
    from pydantic_core import from_json

    try:
        action = from_json(action_text, allow_partial="trailing-strings")
    except ValueError:
        return ""
    match action:
        case {"action": name, "arguments": {"answer": str(answer)}} if name == FINAL:
            return answer
    return ""
