"""Models by name."""

from handrail.models.base import Model
from handrail.models.hosted import HostedModel
from handrail.models.local.chat import LocalModel, is_local
from handrail.models.settings import model_name


def load_model(name: str | None = None) -> Model:
    """`local`, `local:small`, `local:large` or `provider:name`. By default, `HANDRAIL_MODEL` or `local`.

    Nothing is loaded, and no key is needed, until the model is used.
    """
    name = model_name(name)
    return LocalModel(name) if is_local(name) else HostedModel(name)
