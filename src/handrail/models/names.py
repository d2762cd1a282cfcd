"""Models by name."""

import os

from handrail.models.base import Model
from handrail.protocol.errors import InputError


def load_model(name: str | None = None) -> Model:
    """`local` or `local:small`. By default, `HANDRAIL_MODEL` or `local`. Nothing is loaded until it is used."""
    name = (name or os.environ.get("HANDRAIL_MODEL") or "local").strip()
    if name in ("local", "local:small"):
        from handrail.models.local.chat import LocalModel

        return LocalModel(name)
    raise InputError(f"There is no model named {name!r}. Use local or local:small.")
