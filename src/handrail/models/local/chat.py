"""The chat models that need no key and no server."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from handrail import extras, forks
from handrail.models.base import Model
from handrail.models.local.hub import convert_once
from handrail.models.messages import ModelRequest, Reply
from handrail.protocol.attachments import Attachment
from handrail.protocol.errors import InputError

if TYPE_CHECKING:
    from handrail.models.local.engine import Engine


class _Source(NamedTuple):
    repo: str
    """On huggingface.co."""
    bits: int
    """How many a weight keeps."""
    shards: int = 1


_SOURCES = {
    "local": _Source("HuggingFaceTB/SmolLM2-1.7B-Instruct", bits=4),
    "local:small": _Source("HuggingFaceTB/SmolLM2-360M-Instruct", bits=8),
    "local:large": _Source("HuggingFaceTB/SmolLM3-3B", bits=4, shards=2),
}
_FORMAT_VERSION = 1
_engines: dict[str, Engine] = {}
_loading = {name: forks.Lock() for name in _SOURCES}


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


class LocalModel(Model):
    """The model named `local`, `local:small` or `local:large`.

    It is loaded at its first call, once for the whole process, and is safe to share between threads.
    """

    max_tokens = 512
    price = (0.0, 0.0)

    def __init__(self, name: str = "local") -> None:
        if name not in _SOURCES:
            raise InputError(f"There is no model {name!r}. The local models are {', '.join(_SOURCES)}.")
        self.name = name
        self.small = name != "local:large"
        self.native_tools = not self.small

    def prepare(self) -> None:
        """Download, convert and load the model now, rather than at its first call."""
        self._engine()

    def generate(self, request: ModelRequest) -> Reply:
        return self._engine().generate(request)

    def _takes_attachment(self, attached: Attachment) -> bool:
        return False

    def _engine(self) -> Engine:
        with _loading[self.name]:
            if self.name not in _engines:
                extras.require(extras.FULL, "onnxruntime")
                folder = _converted(*_SOURCES[self.name])
                from handrail.models.local.engine import Engine

                _engines[self.name] = Engine(self.name, folder)
            return _engines[self.name]


def _converted(repo: str, bits: int, shards: int) -> Path:
    def build(folder: Path) -> None:
        from handrail.models.local.llama import convert

        convert(repo, bits, folder, shards)

    return convert_once(f"{repo.rpartition('/')[2]}-{bits}bit", _FORMAT_VERSION, build)
