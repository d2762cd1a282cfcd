"""Opens the tokenizer of the embedder or of an encoder."""

from pathlib import Path
from typing import Any


def open_tokenizer(path: Path, max_tokens: int) -> Any:
    """A `tokenizers.Tokenizer` that cuts at `max_tokens` and never pads. A damaged file is a `ValueError`."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise ValueError(str(error)) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer
