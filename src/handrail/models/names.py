"""Models by name."""

import os

from handrail.models.base import Model


def load_model(name: str | None = None) -> Model:
    """`local`, `local:small` or `provider:name`. By default, `HANDRAIL_MODEL` or `local`.

    Nothing is loaded, and no key is needed, until the model is used.
    """
    name = (name or os.environ.get("HANDRAIL_MODEL") or "local").strip()
    if name.partition(":")[0] == "local":
        from handrail.models.local.chat import LocalModel

        return LocalModel(name)
    from handrail.models.hosted import HostedModel

    return HostedModel(name)
